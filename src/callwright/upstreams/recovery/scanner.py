"""Finds calls in streamed text. The result is the same however the text is cut.

Text passes at once, except for white space at its end and for what may be the head of a call.
From a whole head on, the rest is held and read once when the text ends: calls are not released
before then anyway.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

import regex

from callwright.protocol.model import Call
from callwright.upstreams.recovery.bodies import broken
from callwright.upstreams.recovery.formats import FORMATS, Format

_FIRST_MARK = re.compile(r"[<\[](?![\s\d<\[\]])")
_WHOLE_TAG = re.compile(r"[>\]]")
_QUOTING = re.compile(r"`+|^ {0,3}~{3,}|\n[ \t]*\n", re.MULTILINE)
_OPENING_QUOTE = re.compile("""(?:(?<![^\\s(:])["']|[\u201c\u2018\u00ab])\\Z""")


class Written(NamedTuple):
    """A stretch of text that reads as calls. Without any, it is what is left of their markup."""

    calls: list[Call]
    source: str


class _Heads:
    """The heads of several formats, as one pattern that can also match the start of a head."""

    def __init__(self, *, bare: bool) -> None:
        formats = [one for one in FORMATS if one.bare == bare]
        self._formats = {f"f{index}": one for index, one in enumerate(formats)}
        groups = (f"(?P<{group}>{one.head})" for group, one in self._formats.items())
        self.pattern = regex.compile("|".join(groups))

    def at(self, text: str, start: int) -> regex.Match[str] | None:
        return self.pattern.match(text, start, partial=True)

    def format_of(self, head: regex.Match[str]) -> Format:
        return next(one for group, one in self._formats.items() if head[group] is not None)


@cache
def _heads(*, bare: bool) -> _Heads:
    return _Heads(bare=bare)


@cache
def _tail(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*+(?:{pattern})" if pattern else "")


class _Quoting:
    """Follows the text, to say whether its end lies in code or in a quotation."""

    def __init__(self) -> None:
        self.unread: list[str] = []
        self._fence = ""
        self._line_start = ""
        self._last = ""

    def is_open(self) -> bool:
        text = "".join(self.unread)
        self.unread.clear()
        for mark in _QUOTING.findall(text):
            self._fence = self._after(mark.strip())
        _, newline, line = text.rpartition("\n")
        self._line_start = (line if newline else self._line_start + line).lstrip()[:1]
        self._last = (self._last + text[-2:])[-2:]
        in_quotes = bool(_OPENING_QUOTE.search(self._last))
        return bool(self._fence) or self._line_start == ">" or in_quotes

    def _after(self, mark: str) -> str:
        if len(self._fence) >= 3:
            return "" if mark.startswith(self._fence) else self._fence
        if not mark or mark == self._fence:  # Inline code also ends with its paragraph.
            return ""
        return mark if len(mark) >= 3 else self._fence or mark


class Scanner:
    def __init__(self, names: Collection[str], *, bare: bool) -> None:
        self._names = names
        self._may_be_bare = bare
        self._quoting = _Quoting()
        self._space: list[str] = []
        self._undecided = ""
        self._held: list[str] = []

    def feed(self, text: str) -> str:
        """The text that can be shown now."""
        if self._held:
            self._held.append(text)
            return ""
        text, self._undecided = self._undecided + text, ""
        if self._may_be_bare:
            head = _heads(bare=True).pattern.match(text, partial=True)
            if head and (head.partial or head["name"] is None or head["name"] in self._names):
                return self._hold(text, head)
            self._may_be_bare = False
        position = 0
        shown = []
        for mark in _FIRST_MARK.finditer(text):
            start = mark.start()
            if start >= position and (head := _heads(bare=False).at(text, start)):
                shown.append(self._show(text[position:start]))
                if head.partial or not self._quoting.is_open():
                    return "".join(shown) + self._hold(text[start:], head)
                shown.append(self._show(head[0]))
                position = head.end()
        shown.append(self._show(text[position:]))
        return "".join(shown)

    def finish(self, accept: Callable[[Written], bool]) -> list[str | Written]:
        """All that was held back, as text and as the calls that `accept` takes."""

        def judged(written: Written) -> str | Written:
            is_offered = all(call.name in self._names for call in written.calls)
            return written if is_offered and accept(written) else written.source

        pieces = _read("".join(self._held) or self._undecided, self._quoting, self._may_be_bare)
        return [*self._space, *(one if isinstance(one, str) else judged(one) for one in pieces)]

    def _hold(self, text: str, head: regex.Match[str]) -> str:
        if head.partial:
            self._undecided = text
        else:
            self._held.append(text)
        return ""

    def _show(self, text: str) -> str:
        self._quoting.unread.append(text)
        solid = text.rstrip()
        if not solid:
            self._space.append(text)
            return ""
        shown = "".join(self._space) + solid
        self._space = [text[len(solid) :]]
        return shown


def calls_made_in(text: str) -> list[Call]:
    """The calls of a model that was asked to write some: those in tags, or else the bare ones."""
    return list(_calls_anywhere(text, bare=False)) or list(_calls_anywhere(text, bare=True))


def calls_written_in(text: str) -> Iterator[Call]:
    """Every call that a text holds anywhere, quoted or not."""
    for bare in (False, True):
        yield from _calls_anywhere(text, bare=bare)


def _calls_anywhere(text: str, *, bare: bool) -> Iterator[Call]:
    position = 0
    while head := _heads(bare=bare).pattern.search(text, position):
        written, end = _read_call(text, head, bare=bare)
        yield from written.calls
        position = max(end, head.start() + 1)


def _read(text: str, quoting: _Quoting, may_be_bare: bool) -> Iterator[str | Written]:
    if may_be_bare and (head := _heads(bare=True).pattern.match(text)):
        written, end = _read_call(text, head, bare=True)
        if written.calls and not text[end:].strip():
            yield written._replace(source=text)
            return
    position = 0
    for mark in _FIRST_MARK.finditer(text):
        start = mark.start()
        if start < position or not (head := _heads(bare=False).at(text, start)):
            continue
        yield text[position:start]
        quoting.unread.append(text[position:start])
        # The text may end inside a head: that is markup if a whole tag of it is there.
        if quoting.is_open() or (head.partial and not _WHOLE_TAG.search(head[0])):
            quoting.unread.append(head[0])
            yield head[0]
            position = head.end()
        elif head.partial:
            yield Written([], head[0])
            return
        else:
            written, position = _read_call(text, head, bare=False)
            quoting.unread.append(".")  # Whatever marks the call held, they quote nothing.
            is_stump = position == len(text) and not any(call.name for call in written.calls)
            yield Written([], written.source) if is_stump else written
    yield text[position:]


def _read_call(text: str, head: regex.Match[str], *, bare: bool) -> tuple[Written, int]:
    found = _heads(bare=bare).format_of(head)
    calls, end = found.body(text, head.end(), head["name"] or "")
    if tail := _tail(found.tail).match(text, end):
        end = tail.end()
    elif any(call.untyped for call in calls):  # Only the tail shows that no value is missing.
        calls = [broken(call.name, text[head.end() : end]) for call in calls]
    for call in calls:
        call.format = found.name
    return Written(calls, text[head.start() : end]), end
