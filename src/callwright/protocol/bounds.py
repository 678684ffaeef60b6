"""Refuses JSON that is too deep or too finely divided, before decoding it costs time or memory."""

from array import array
from itertools import accumulate

from callwright.errors import InvalidRequest

_SLICE_BYTES = 1 << 18
_UP, _DOWN = b"\x01", b"\xff"  # As signed bytes, the steps that brackets make in depth.
_STEPS = bytes.maketrans(b"[{]}", _UP * 2 + _DOWN * 2)
_PLAIN = bytes(set(range(256)) - set(b'[{]}",'))
_NEVER_MATTERS = _PLAIN.translate(None, b"\\/bfnrtu")  # Escapes decide which quotes count.


def check_bounds(json: bytes, max_depth: int, max_values: int) -> None:
    # Each step is slower for a byte than the one before, so each first leaves less to the next.
    json = json.translate(None, _NEVER_MATTERS)
    if len(json) <= max_values and json.count(b"[") + json.count(b"{") <= max_depth:
        return
    json = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    depth = values = in_string = 0
    for start in range(0, len(json), _SLICE_BYTES):
        marks = json[start : start + _SLICE_BYTES].translate(_STEPS, _PLAIN)
        pieces = marks.replace(b'""', b"").split(b'"')
        structure = b"".join(pieces[in_string::2])
        in_string = (in_string + len(pieces) - 1) % 2
        opened = structure.count(_UP)
        values += opened + structure.count(b",")
        if values > max_values:
            message = f"The request has more than {max_values} JSON values."
            raise InvalidRequest(message, code="request_too_large", status=413)
        steps = structure.replace(b",", b"")
        if depth + opened > max_depth and depth + max(accumulate(array("b", steps))) > max_depth:
            raise InvalidRequest(f"The request's JSON is nested more than {max_depth} levels deep.")
        depth += 2 * opened - len(steps)
