"""Finds calls in streamed text. The result is the same however the text is cut.

Text passes at once, except for white space at its end and for what may be the start of a call.
From a likely start on, the rest is held and read once when the text ends: calls are not released
before then anyway.
"""

import re
from collections.abc import Callable, Iterator

from callwright.concurrency.offload import expect
from callwright.upstreams.recovery.known import Head, Written, heads
from callwright.upstreams.recovery.leads import Body, Lead, Tools
from callwright.upstreams.recovery.quoting import Quoting, follows_a_quote
from callwright.upstreams.recovery.tries import end_of_debris, read_try

_CONTEXT = 24  # How far back the patterns below look.
_START = re.compile(
    r"\n[ \t]{0,16}+(?P<line>\S)|(?:(?<=[.!])|(?<=[.!] ))\{"
    r"|[<\[](?![\s\d<\[\]])|<(?= (?:[tf|]|\Z))|\](?=<|\Z)|(?<!\w)f(?=un|u?\Z)"
)
_END_OF_LINE = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")
_WHOLE_TAG = re.compile(r"[>\]]")
_SOLID = re.compile(r"\S")


class Scanner:
    def __init__(self, tools: Tools, *, bare: bool) -> None:
        """With `bare`, a call may come without marks."""
        self._tools = tools
        self._takes_bare = bare
        self._quoting = Quoting()
        self._context = "\n"  # The end of the text that has been decided.
        self._has_shown = False
        self._space: list[str] = []
        self._undecided = ""
        self._held: list[str] = []

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def feed(self, text: str) -> str:
        """The text that can be shown now."""
        if self._held:
            self._held.append(text)
            return ""
        if not (self._has_shown or self._undecided):  # However it is indented, it opens a line.
            solid = text.lstrip()
            self._space.append(text[: len(text) - len(solid)])
            text = solid
        first = position = len(self._context)
        text, self._undecided = self._context + self._undecided + text, ""
        end = len(text)
        for start, opens_line in _starts(text, first):
            self._quoting.unread.append(text[position:start])
            position = start
            if body := self._opening(text, start, opens_line):
                end = start
                if body == "pending":
                    self._undecided = text[start:]
                else:
                    self._held.append(text[start:])
                break
        self._quoting.unread.append(text[position:end])
        return self._show(text[first:end])

    def finish(self, accept: Callable[[Written], bool]) -> list[str | Written]:
        """All that was held back, as text and as the calls that `accept` takes."""
        held = "".join(self._held) or self._undecided
        solid = held.rstrip()
        text, first = self._context + solid, len(self._context)
        pieces = self._whole_reply(text, first) or self._read(text, first)
        kept = (one if isinstance(one, str) or accept(one) else one.source for one in pieces)
        return [*self._space, *kept, held[len(solid) :]]

    def _opening(self, text: str, start: int, opens_line: bool) -> Body | None:
        """What may start here, in a text that goes on."""
        if head := heads(bare=False).at(text, start):
            return "pending" if head.partial else "known"
        if self._quoting.is_in_code():
            return None
        lead = Lead(self._tools, text, start, opens_line, is_whole=False)
        body = lead.read()
        if body == "pending" or (self._takes_bare and self._is_first(start)):
            return body
        return body if self._counts_in_prose(lead) else None

    def _is_first(self, start: int) -> bool:
        return not self._has_shown and start == len(self._context)

    def _counts_in_prose(self, lead: Lead) -> bool:
        first = lead.text[lead.start]
        if first == "f" and not (lead.opens_line or lead.text.endswith("to=", 0, lead.start)):
            return False
        return not lead.is_fenced and (lead.is_marked or first == "<" or self._takes_bare)

    def _whole_reply(self, text: str, position: int) -> list[str | Written] | None:
        """A reply that is nothing but calls needs no marks, and a fence does not quote it."""
        if self._has_shown or not self._takes_bare:
            return None
        pieces: list[str | Written] = []
        while (start := _past_space(text, position)) < len(text):
            expect()
            if heads(bare=False).pattern.match(text, start):
                return None
            lead = Lead(self._tools, text, start, opens_line=True, is_whole=True)
            if not ((body := lead.read()) and (written := read_try(lead, body)).calls):
                return None
            pieces += [text[position:start], written]
            position = start + len(written.source)
        return pieces

    def _read(self, text: str, first: int) -> Iterator[str | Written]:
        position, quoting = first, self._quoting
        for start, opens_line in _starts(text, first):
            if start < position:
                continue
            yield text[position:start]
            quoting.unread.append(text[position:start])
            position = start
            found: str | Written
            if quoting.is_in_code():
                found = self._read_in_code(text, start)
            else:
                found = self._read_at(text, start, opens_line)
            if isinstance(found, Written) and follows_a_quote(text, start):
                found = found.source
            position += len(found if isinstance(found, str) else found.source)
            # Whatever marks a call holds, they quote nothing.
            quoting.unread.append(found if isinstance(found, str) else ".")
            yield found
        yield text[position:]

    def _read_in_code(self, text: str, start: int) -> str | Written:
        """Where a call ends the text, the code was never closed, and may be a stray backtick."""
        if not (head := heads(bare=False).pattern.match(text, start)):
            return ""
        written = _in_a_known_format(text, head)
        is_last = start + len(written.source) == len(text) and text.endswith((">", "}"))
        if is_last and written.calls and self._quoting.fence:
            return written._replace(is_doubtful=True)
        return written.source

    def _read_at(self, text: str, start: int, opens_line: bool) -> str | Written:
        """The call that starts here, or else the text that has proved to be none."""
        head = heads(bare=False).at(text, start)
        if head and not head.partial:
            return _in_a_known_format(text, head)
        lead = Lead(self._tools, text, start, opens_line, is_whole=True)
        if (body := lead.read()) and self._counts_in_prose(lead):
            written = read_try(lead, body)
            if not (written.calls or written.is_doubtful):
                return written.source
            if lead.is_marked or body == "known":
                return written
            end = start + len(written.source)
            stands_apart = end == len(text) or (
                self._is_first(start) and _END_OF_LINE.match(text, end)
            )
            is_a_try = stands_apart or (lead.marks and body == "object")
            return written._replace(is_doubtful=True) if is_a_try else written.source
        # The text may end inside an opening: that is markup if a whole tag of it is there.
        if head and text[start] in "<[" and _WHOLE_TAG.search(head[0]):
            return Written([], text[start:], is_doubtful=opens_line)
        return ""

    def _show(self, text: str) -> str:
        self._context = (self._context + text[-_CONTEXT:])[-_CONTEXT:]
        solid = text.rstrip()
        if not solid:
            self._space += [text] if text else []
            return ""
        shown = "".join(self._space) + solid
        self._space, self._has_shown = [text[len(solid) :]], True
        return shown


def _starts(text: str, first: int) -> Iterator[tuple[int, bool]]:
    """Where a call could start, from `first` on, and whether that opens a line."""
    line_break = text.rfind("\n", 0, first)
    for found in _START.finditer(text, first if line_break < 0 else line_break):
        expect()
        if (start := found.end() - 1) >= first:
            yield start, bool(found["line"])


def _in_a_known_format(text: str, head: Head) -> Written:
    calls, source, *_ = heads(bare=False).read(text, head)
    end = head.start() + len(source)
    if calls:
        end = end_of_debris(text, end)
    if all(call.name for call in calls):
        return Written(calls, text[head.start() : end])
    # Where its sentence goes on, it is a pattern such as `<tool_call>{...}</tool_call>`.
    return Written([], text[head.start() : end], is_doubtful=bool(_END_OF_LINE.match(text, end)))


def _past_space(text: str, position: int) -> int:
    return found.start() if (found := _SOLID.search(text, position)) else len(text)
