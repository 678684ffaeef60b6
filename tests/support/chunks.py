"""Pieces of an upstream's event stream, for tests that stage an exact one."""

from callwright.testing import Chunks

DONE = b"data: [DONE]\n\n"


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def fragment(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def finish(reason="stop", **fields):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], **fields}


def whole_stream(*steps, reason="stop"):
    return Chunks(*steps, finish(reason), DONE)


def in_pieces(text, size=3, field="content"):
    return [delta(**{field: text[at : at + size]}) for at in range(0, len(text), size)]
