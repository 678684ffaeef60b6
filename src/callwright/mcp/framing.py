"""What a server sends, on its way to the SDK: valid Unicode, bounded, and without large results.

The SDK parses on the event loop, and a result of megabytes would hold it for seconds. So such a
message is parked, and the SDK gets a result with only a ticket for it.
"""

import codecs
import io
import re
import secrets
import threading
from collections.abc import Iterator
from functools import partial

import msgspec
from cachetools import TTLCache
from msgspec import Raw, Struct

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.surrogates import MendingDecoder

_LARGE = 64 * 1024
_TICKET = f"parked-{secrets.token_hex(16)}-"
_ENCODING = "callwright_lines_"
_PARSE_ERROR = -32700
_EDGE = 200
_ID, _VERSION = r'"id"\s*:\s*(\d+)\s*', r'"jsonrpc"\s*:\s*"2\.0"\s*'
_FIRST_ID = re.compile(rf"\s*\{{\s*(?:{_VERSION},\s*)?{_ID},")
_LAST_ID = re.compile(rf"{_ID}(?:,\s*{_VERSION})?\}}\s*\Z")

# A call takes its own at once. The bounds are for answers that nobody waits for.
_parked: TTLCache[str, str] = TTLCache(2**30, 10, getsizeof=len)
_parking = threading.Lock()


class _Result(Struct, rename="camel", omit_defaults=True):
    content: Raw = Raw()
    structured_content: Raw = Raw()
    result_type: str | None = None


class _Answer(Struct):
    id: int | str
    result: _Result


def lightened(message: str) -> str:
    if len(message) < _LARGE:
        return message
    try:
        answer = msgspec.json.decode(message, type=_Answer)
    except DECODE_FAULTS:
        return message
    if not (answer.result.content or answer.result.structured_content):
        return message
    ticket = _TICKET + secrets.token_hex(16)
    with _parking:
        _parked[ticket] = message
    content = Raw(encode([{"type": "text", "text": ticket}]))
    result = _Result(content, result_type=answer.result.result_type)
    return encode({"jsonrpc": "2.0", "id": answer.id, "result": result})


def claim(text: str) -> str | None:
    """The parked message, if this text is a ticket. Raises `KeyError` if it has expired."""
    if not text.startswith(_TICKET):
        return None
    with _parking:
        return _parked.pop(text)


class _Lines:
    """Whole lines. Of one that is too long only the two ends are kept."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._pieces: list[str] = []
        self.size = 0  # Of the line so far.

    def feed(self, text: str) -> Iterator[tuple[str, bool]]:
        """Each line that this text completes, and whether it is too long."""
        *ends, rest = text.split("\n")
        for end in ends:
            self._add(end)
            line, size, self._pieces, self.size = "".join(self._pieces), self.size, [], 0
            yield line, size > self._max_bytes
        self._add(rest)

    def _add(self, piece: str) -> None:
        self._pieces.append(piece)
        self.size += len(piece)
        if self.size > self._max_bytes:
            head, tail = "".join(self._pieces[:2])[:_EDGE], "".join(self._pieces[-2:])[-_EDGE:]
            self._pieces = [head, tail]


class Events:
    """Server-sent events, each passed on when it is whole."""

    def __init__(self, max_bytes: int) -> None:
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._lines = _Lines(max_bytes)
        self._data: list[str] = []
        self._size, self._max_bytes = 0, max_bytes

    def feed(self, text: str, *, final: bool = False) -> str:
        """Raises `OverflowError` once an event is too large."""
        passed = []
        for line, is_cut in self._lines.feed(self._newlines.decode(text, final)):
            if is_cut or self._size > self._max_bytes:
                raise OverflowError
            if line.startswith("data:"):
                self._data.append(line[5:].removeprefix(" "))
                self._size += len(line)
                continue
            if self._data and not line:
                passed.append("data: " + lightened("\n".join(self._data)).replace("\n", "\ndata: "))
                self._data, self._size = [], 0
            passed.append(line)
        if self._size + self._lines.size > self._max_bytes:
            raise OverflowError
        return "".join([f"{line}\n" for line in passed])


class _LineDecoder(MendingDecoder):
    """A local server's standard output, which has a message on each line."""

    def __init__(self, max_bytes: int, errors: str = "replace") -> None:
        super().__init__(errors)
        self._lines, self._max_bytes = _Lines(max_bytes), max_bytes

    def decode(self, input: bytes, final: bool = False) -> str:  # type: ignore[override]
        lines = self._lines.feed(super().decode(input, final))
        return "".join([f"{self._refusal(one) if cut else lightened(one)}\n" for one, cut in lines])

    def _refusal(self, ends: str) -> str:
        found = _FIRST_ID.match(ends) or _LAST_ID.search(ends)
        error = {"code": _PARSE_ERROR, "message": f"the answer is over {self._max_bytes} bytes"}
        return encode({"jsonrpc": "2.0", "id": int(found[1]) if found else None, "error": error})


def encoding(max_bytes: int) -> str:
    """The SDK's stdio transport lets us at the bytes only through the name of an encoding."""
    return f"{_ENCODING}{max_bytes}"


def _codec(name: str) -> codecs.CodecInfo | None:
    if not name.startswith(_ENCODING):
        return None
    utf8, decoder = codecs.lookup("utf-8"), partial(_LineDecoder, int(name.removeprefix(_ENCODING)))
    return codecs.CodecInfo(utf8.encode, utf8.decode, incrementaldecoder=decoder)


codecs.register(_codec)
