"""Turns half a surrogate pair in JSON into U+FFFD, where a decoder would refuse it all.

JavaScript writes one whenever it cuts a text in the middle of an emoji.
"""

import codecs
import re

# The MCP SDK's stdio transport lets us at the bytes only through the name of an encoding.
ENCODING = "callwright_mended_json"

# Only an odd number of backslashes starts an escape.
_ESCAPE = re.compile(
    r"""\\(?<!\\\\) (?P<escaped>(?:\\\\)*+) (?: ud[89ab]\w\w\\ud[c-f]\w\w
    | (?P<cut> (?:ud[89ab]\w\w\\?)? (?:u\w{0,3})? \Z)
    | (?P<half> ud[89a-f]\w\w))""",
    re.VERBOSE | re.IGNORECASE,
)


class MendingDecoder(codecs.IncrementalDecoder):
    """Reads UTF-8 in pieces, and holds back only an escape that the next piece may complete."""

    def __init__(self, errors: str = "replace") -> None:
        super().__init__(errors)
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors)
        self._held = ""

    def decode(self, input: bytes, final: bool = False) -> str:  # type: ignore[override]
        text, self._held = self._held + self._utf8.decode(input, final), ""
        return _ESCAPE.sub(_mend if final else self._mend_or_hold, text)

    def _mend_or_hold(self, escape: re.Match[str]) -> str:
        if escape["cut"] is None:
            return _mend(escape)
        self._held = "\\" + escape["cut"]
        return escape["escaped"]


def mended(json: str) -> str:
    return _ESCAPE.sub(_mend, json)


def mended_bytes(json: bytes) -> bytes:
    return mended(json.decode("latin-1")).encode("latin-1")


def _mend(escape: re.Match[str]) -> str:
    return escape["escaped"] + r"\ufffd" if escape["half"] else escape[0]


_UTF8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF8.encode, _UTF8.decode, incrementaldecoder=MendingDecoder)
codecs.register({ENCODING: _CODEC}.get)
