"""Refuses JSON that is too deep or too finely divided, before decoding it costs time or memory."""

from array import array
from collections.abc import Iterator
from itertools import accumulate

from callwright.concurrency.offload import expect
from callwright.errors import InvalidRequest
from callwright.protocol.decoding import SECONDS_PER_BYTE

_SLICE_BYTES = 1 << 18
_UP, _DOWN = b"\x01", b"\xff"  # As signed bytes, the steps that brackets make in depth.
_STEPS = bytes.maketrans(b"[{]}", _UP * 2 + _DOWN * 2)
_PLAIN = bytes(set(range(256)) - set(b'[{]}",'))


def check_bounds(json: bytes, max_depth: int, max_values: int) -> None:
    is_short = len(json) <= min(max_values, _SLICE_BYTES // 8)
    if is_short and json.count(b"[") + json.count(b"{") <= max_depth:
        return
    expect(len(json) * SECONDS_PER_BYTE)
    depth = values = 0
    for structure in _structure_of(json):
        opened = structure.count(_UP)
        values += opened + structure.count(b",")
        if values > max_values:
            message = f"The request has more than {max_values} JSON values."
            raise InvalidRequest(message, code="request_too_large", status=413)
        steps = structure.replace(b",", b"")
        if depth + opened > max_depth and depth + max(accumulate(array("b", steps))) > max_depth:
            raise InvalidRequest(f"The request's JSON is nested more than {max_depth} levels deep.")
        depth += 2 * opened - len(steps)


def _structure_of(json: bytes) -> Iterator[bytes]:
    """The brackets, as steps, and the commas that stand outside strings, slice by slice."""
    in_string, open_escape = 0, b""
    for start in range(0, len(json), _SLICE_BYTES):
        text = open_escape + json[start : start + _SLICE_BYTES]
        if b"\\" in text:  # Blanks of the same length, which takes half the time of cutting.
            text = text.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
        open_escape = b"\\" * text.endswith(b"\\")
        pieces = text.translate(_STEPS, _PLAIN).replace(b'""', b"").split(b'"')
        yield b"".join(pieces[in_string::2])
        in_string = (in_string + len(pieces) - 1) % 2
