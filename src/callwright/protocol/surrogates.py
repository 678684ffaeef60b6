"""Turns half a surrogate pair in JSON into U+FFFD, where a decoder would refuse it all.

JavaScript writes one whenever it cuts a text in the middle of an emoji.
"""

import codecs
import re

_FIRST, _SECOND = r"\\u[dD][89abAB]\w\w", r"\\u[dD][c-fC-F]\w\w"
_HALF = re.compile(rf"{_FIRST}(?!{_SECOND})|{_SECOND}(?<!{_FIRST}{_SECOND})")
_UNFINISHED = re.compile(rf"(?:{_FIRST})?(?:\\(?:u\w{{0,3}})?)?\Z")
_LONGEST_UNFINISHED = 11
# An escaped backslash starts no escape. It is hidden as a character that no decoded text has.
_BACKSLASH, _HIDDEN = "\\\\", "\udc00"


class MendingDecoder(codecs.IncrementalDecoder):
    """Reads UTF-8 in pieces, and holds back only an escape that the next piece may complete."""

    def __init__(self, errors: str = "replace") -> None:
        super().__init__(errors)
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors)
        self._held = ""

    def decode(self, input: bytes, final: bool = False) -> str:  # type: ignore[override]
        text = (self._held + self._utf8.decode(input, final)).replace(_BACKSLASH, _HIDDEN)
        tail = None if final else _UNFINISHED.search(text, max(0, len(text) - _LONGEST_UNFINISHED))
        self._held = tail[0] if tail else ""
        return mended(text.removesuffix(self._held))


def mended(json: str) -> str:
    return _HALF.sub(r"\\ufffd", json.replace(_BACKSLASH, _HIDDEN)).replace(_HIDDEN, _BACKSLASH)


def mended_bytes(json: bytes) -> bytes:
    return mended(json.decode("latin-1")).encode("latin-1")
