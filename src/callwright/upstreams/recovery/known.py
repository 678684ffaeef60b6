"""Reads calls in the formats that `formats` has a row for."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex

from callwright.concurrency.offload import expect
from callwright.protocol.model import Call
from callwright.upstreams.recovery.bodies import broken
from callwright.upstreams.recovery.formats import FORMATS, Format

Head = regex.Match[str]


class Written(NamedTuple):
    """A stretch of text that reads as calls. Without any, it is what is left of their markup."""

    calls: list[Call]
    source: str
    is_doubtful: bool = False  # It may be a try at a call, but must not run as it stands.
    body: str = ""  # If no format has read it: the source, without the marks around it.


class Heads:
    """The heads of several formats, as one pattern that can also match the start of a head."""

    def __init__(self, *, bare: bool) -> None:
        formats = [one for one in FORMATS if one.bare == bare]
        self._formats: dict[str, Format] = {f"f{index}": one for index, one in enumerate(formats)}
        groups = (f"(?P<{group}>{one.head})" for group, one in self._formats.items())
        self.pattern = regex.compile("|".join(groups))

    def at(self, text: str, start: int) -> Head | None:
        return self.pattern.match(text, start, partial=True)

    def read(self, text: str, head: Head) -> Written:
        found = next(one for group, one in self._formats.items() if head[group] is not None)
        calls, end = found.body(text, head.end(), head["name"] or "")
        if tail := _tail(found.tail).match(text, end):
            end = tail.end()
        elif any(call.untyped for call in calls):  # Only the tail shows that no value is missing.
            calls = [broken(call.name, text[head.end() : end]) for call in calls]
        for call in calls:
            call.format = found.name
        return Written(calls, text[head.start() : end])

    def everywhere(self, text: str) -> Iterator[tuple[Written, int]]:
        """Each stretch of calls, quoted or not, and where it ends."""
        position = 0
        while head := self.pattern.search(text, position):
            expect()
            written = self.read(text, head)
            position = head.start() + max(len(written.source), 1)
            yield written, position


@cache
def heads(*, bare: bool) -> Heads:
    return Heads(bare=bare)


def calls_made_in(text: str) -> list[Call]:
    """The calls of a model that was asked to write some: those in tags, or else the bare ones."""
    return _calls_anywhere(text, bare=False) or _calls_anywhere(text, bare=True)


def calls_written_in(text: str) -> list[Call]:
    """Every call that a text holds anywhere, quoted or not."""
    return _calls_anywhere(text, bare=False) + _calls_anywhere(text, bare=True)


def _calls_anywhere(text: str, *, bare: bool) -> list[Call]:
    return [call for written, _ in heads(bare=bare).everywhere(text) for call in written.calls]


@cache
def _tail(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*+(?:{pattern})" if pattern else "")
