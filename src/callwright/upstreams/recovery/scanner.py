"""Finds calls in streamed text. The result is the same however the text is cut.

Text passes at once, except for white space at its end and for what may be the start of a call.
From a sure start on, the rest is held and read once when the text ends: calls are not released
before then anyway.
"""

import re
from collections.abc import Callable, Iterator

from callwright.upstreams.recovery.known import Head, Written, heads
from callwright.upstreams.recovery.quoting import Quoting
from callwright.upstreams.recovery.tries import Lead, Tools, Verdict, end_of_debris, read_try

_FIRST_MARK = re.compile(r"[<\[](?![\s\d<\[\]])|\{|\](?=<|\Z)|(?<!\w)f(?=un|u?\Z)")
_WHOLE_TAG = re.compile(r"[>\]]")
_INDENT = 16
_SPACE = re.compile(r"\s*+")


class Scanner:
    def __init__(self, tools: Tools, *, bare: bool) -> None:
        """With `bare`, a call needs no marks where it is all of the text."""
        self._tools = tools
        self._takes_bare = self._is_at_start = bare
        self._quoting = Quoting()
        self._space: list[str] = []
        self._space_before: list[str] = []  # What precedes the text that is being read.
        self._undecided = ""
        self._held: list[str] = []

    def feed(self, text: str) -> str:
        """The text that can be shown now."""
        if self._held:
            self._held.append(text)
            return ""
        text, self._undecided = self._undecided + text, ""
        self._space_before = self._space[-_INDENT:]
        if self._is_at_start:
            if not text.strip():
                return self._show(text)
            first = len(text) - len(text.lstrip())
            if (verdict := self._starts_bare(text, first, is_whole=False)) != "no":
                return self._show(text[:first]) + self._hold(text[first:], verdict)
            self._is_at_start = False
        position = 0
        shown = []
        for mark in _FIRST_MARK.finditer(text):
            if (start := mark.start()) < position:
                continue
            verdict, end = self._opens_call(text, start, is_whole=False)
            if verdict != "no":
                shown.append(self._show(text[position:start]))
                if verdict == "open" or not self._quoting.is_open():
                    return "".join(shown) + self._hold(text[start:], verdict)
                shown.append(self._show(text[start:end]))
                position = end
        shown.append(self._show(text[position:]))
        return "".join(shown)

    def finish(self, accept: Callable[[Written], bool]) -> list[str | Written]:
        """All that was held back, as text and as the calls that `accept` takes."""
        text = "".join(self._held) or self._undecided
        self._space_before = self._space[-_INDENT:]
        whole = self._whole_reply(text) if self._is_at_start else None
        pieces = whole or self._read(text)
        kept = (one if isinstance(one, str) or accept(one) else one.source for one in pieces)
        return [*self._space, *kept]

    def _starts_bare(self, text: str, start: int, *, is_whole: bool) -> Verdict:
        general = Lead(self._tools, text, start).verdict(is_whole=is_whole)
        head = heads(bare=True).at(text, start)
        if head and head.partial:
            return "open" if general == "no" and not is_whole else general
        return "yes" if head and self._names_a_tool(head) else general

    def _names_a_tool(self, head: Head) -> bool:
        return head["name"] is None or self._tools.knows(head["name"])

    def _opens_call(self, text: str, start: int, *, is_whole: bool) -> tuple[Verdict, int]:
        """Whether a call starts here, and where its opening ends."""
        head = heads(bare=False).at(text, start)
        if head and not (head.partial and is_whole):
            return "open" if head.partial else "yes", head.end()
        lead = Lead(self._tools, text, start)
        return lead.verdict(is_whole=is_whole) if self._may_lead(text, start) else "no", lead.end

    def _may_lead(self, text: str, start: int) -> bool:
        """A brace leads only at the start of a line, and no bracket where JSON is the answer."""
        if text[start] == "<":
            return True
        return self._takes_bare and (
            text[start] == "[" or (text[start] == "{" and self._is_on_a_new_line(text, start))
        )

    def _is_on_a_new_line(self, text: str, start: int) -> bool:
        before = text[max(0, start - _INDENT) : start]
        if start < _INDENT:
            before = ("".join(self._space_before) + before)[-_INDENT:]
        return "\n" in before[len(before.rstrip()) :]

    def _whole_reply(self, text: str) -> list[Written] | None:
        """A reply that is nothing but calls needs no marks, and a fence does not quote it."""
        found: list[Written] = []
        position = 0
        while (start := _past_space(text, position)) < len(text):
            head, lead = heads(bare=True).pattern.match(text, start), Lead(self._tools, text, start)
            written = heads(bare=True).read(text, head) if head else None
            if not (written and all(self._tools.knows(call.name) for call in written.calls)):
                if heads(bare=False).pattern.match(text, start):
                    return None
                written = read_try(lead) if lead.verdict(is_whole=True) == "yes" else None
            if not (written and written.calls):
                return None
            end = start + len(written.source)
            found.append(written._replace(source=text[position:end]))
            position = end
        return [Written([call for one in found for call in one.calls], text)] if found else None

    def _read(self, text: str) -> Iterator[str | Written]:
        position, quoting = 0, self._quoting
        for mark in _FIRST_MARK.finditer(text):
            start = mark.start()
            if start < position:
                continue
            yield text[position:start]
            quoting.unread.append(text[position:start])
            position = start
            if quoting.is_open():
                verdict, end = self._opens_call(text, start, is_whole=True)
                position = end if verdict == "yes" else start
                quoting.unread.append(text[start:position])
                yield text[start:position]
            elif written := self._read_at(text, start):
                position += len(written.source)
                quoting.unread.append(".")  # Whatever marks the call held, they quote nothing.
                yield written
        yield text[position:]

    def _read_at(self, text: str, start: int) -> Written | None:
        head = heads(bare=False).at(text, start)
        if head and not head.partial:
            calls, source, _ = heads(bare=False).read(text, head)
            end = end_of_debris(text, start + len(source)) if calls else start + len(source)
            is_named = all(call.name for call in calls)
            return Written(calls if is_named else [], text[start:end], not is_named)
        lead = Lead(self._tools, text, start)
        if self._may_lead(text, start) and lead.verdict(is_whole=True) == "yes":
            written = read_try(lead)
            if lead.is_marked:
                return written
            is_last = _past_space(text, start + len(written.source)) == len(text)
            stands_apart = is_last and self._is_on_a_new_line(text, start)
            if written.calls and not lead.is_quoted and (lead.tags or stands_apart):
                return written._replace(is_doubtful=True)
        # The text may end inside an opening: that is markup if a whole tag of it is there.
        is_stump = head and text[start] in "<[" and _WHOLE_TAG.search(head[0])
        if is_stump or (lead.is_marked and lead.end == len(text) and text.endswith(">")):
            return Written([], text[start:], self._is_on_a_new_line(text, start))
        return None

    def _hold(self, text: str, verdict: Verdict) -> str:
        if verdict == "open":
            self._undecided = text
        else:
            self._held.append(text)
        return ""

    def _show(self, text: str) -> str:
        self._quoting.unread.append(text)
        solid = text.rstrip()
        if not solid:
            self._space += [text] if text else []
            return ""
        shown = "".join(self._space) + solid
        self._space = [text[len(solid) :]]
        return shown


def _past_space(text: str, position: int) -> int:
    return found.end() if (found := _SPACE.match(text, position)) else position
