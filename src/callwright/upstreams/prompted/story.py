"""Tells a history as scripts: their statements, each with its value.

A small model does best when it goes on with its own script, in the middle of its reply. It copies
a statement that failed, however wrong, so there it sees only the calls that had really run.
"""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import date
from functools import cache, partial

import msgspec

from callwright.protocol.days import with_dates
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.items import (
    DENIED,
    FunctionCall,
    FunctionCallOutput,
    InputText,
    Message,
    images_of,
    text_of,
)
from callwright.protocol.model import RUN_PROGRAM, HistoryItem, ProgramResult, Sketch, Thought
from callwright.protocol.scripts import SHOWS, Listing, comment, listing_of, shown
from callwright.schema.declarations import plain_path, tool_path
from callwright.upstreams.prompted.after_faults import after_fault
from callwright.upstreams.prompted.after_values import after_value
from callwright.upstreams.prompted.nudges import Nudge
from callwright.upstreams.prompted.standing import IS_A_FAULT, Standing
from callwright.upstreams.prompted.wording import (
    CLOSING,
    OPENING,
    aiming_at,
    fenced,
    go_on,
    not_done,
)

_NOTHING_FOUND = tuple(f"{SHOWS} {value}\n" for value in ("[]", "null", "undefined"))
_ONLY_CONSTANTS = re.compile(r'(?:const \w+ = (?:"[^"\n]*"|\d+);\n(?://.*\n)?)+')


class Story:
    def __init__(
        self,
        history: list[HistoryItem],
        names: Collection[str],
        continues: bool,
        tools: Sequence[Sketch] = (),
        aim: Sketch | None = None,
        today: date | None = None,
    ) -> None:
        """A direct call of a tool in `names` is told as a statement."""
        self.items: list[HistoryItem] = []
        self.stalls = 0  # How many programs in a row have brought nothing new.
        self.has_script = False  # Since the user last spoke.
        self._continues = self._may_continue = continues
        self._tools, self._aim, self._today = tools, aim, today
        self._last_request = next((one for one in reversed(history) if _is_request(one)), None)
        self._script = ""  # The lines that are still open.
        self._nudge: Callable[[], Nudge] = Nudge  # Most are never needed.
        self._request = ""
        self._seen: set[str] = set()
        self._called = self._answered = frozenset[str]()
        calls: dict[str, FunctionCall] = {}
        for item in history:
            if isinstance(item, FunctionCall) and item.name in names:
                calls[item.call_id] = item
            elif isinstance(item, FunctionCallOutput) and item.call_id in calls:
                self._tell(calls[item.call_id], item)
            else:
                self._add(item)

    def opening(self) -> tuple[str, str | None] | None:
        """The reply so far, if it has a script, and the lead in it, or None if it is closed."""
        remark, lead, closes = self._nudge()
        if closes:
            return OPENING + self._script + remark + CLOSING, None
        return (OPENING + self._script + remark, lead) if self._script or remark or lead else None

    def close(self) -> None:
        if self.opening():
            self._end_reply(self._script + self._nudge().remark)

    def _add(self, item: HistoryItem) -> None:
        if isinstance(item, Message) and item.role == "assistant" and self._script:
            self.items.append(Message("assistant", fenced(self._script)))
            self._script, self._nudge = "", Nudge
        elif not isinstance(item, Thought):
            self.close()
        elif item.text:
            self.close()
            self._continues = False  # A model that reasons needs a reply of its own to do so.
        self.items.append(item)
        if isinstance(item, Message) and _is_request(item):
            self.stalls, self._seen, self._request = 0, set(), text_of(item.content)
            self._continues, self.has_script = self._may_continue, False
            self._called = self._answered = frozenset()
            if item is self._last_request:
                self._explain(item)

    def _explain(self, request: Message) -> None:
        if self._today and not images_of(request.content):
            self.items[-1] = Message("user", with_dates(self._request, self._today))
        if self._aim:
            self.items.append(Message("user", aiming_at(self._aim.path)))

    def _tell(self, call: FunctionCall, output: FunctionCallOutput) -> None:
        piece = listing_of(output)
        self.has_script |= bool(piece)
        listing = piece or _as_listing(call, output)
        lines = listing.kept + (listing.stop.made if listing.stop else "")
        is_new = bool(lines) and lines not in self._seen
        ran = output.ran if isinstance(output, ProgramResult) else []
        is_in_vain = not ran and lines.endswith(_NOTHING_FOUND)
        self._seen.add(lines)
        self.stalls = 0 if is_new and not (is_in_vain and self.stalls) else self.stalls + 1
        for made, result in ran or [(call, output)]:
            self._called |= {made.name}
            if not IS_A_FAULT.match(text_of(result.output)):
                self._answered |= {made.name}
        if self._continues and not images_of(output.output):
            is_made_up = self._aim and not self._script and _ONLY_CONSTANTS.fullmatch(lines)
            self._script += lines if (is_new or ran) and not is_made_up else ""
            if denied := [made.name for made, one in ran if _is_denial(one)]:
                self._nudge = partial(Nudge, comment(not_done(denied[0])), closes=True)
            elif listing.stop and listing.stop.fault:
                self._nudge = cache(partial(after_fault, listing.stop, self._standing()))
            else:
                self._nudge = cache(partial(after_value, ran, listing.stop, self._standing()))
            return
        if stop := listing.stop:
            lines += comment(f"Stopped at: {stop.line}") + comment(stop.fault) * bool(stop.fault)
        self._end_reply(self._script + lines)
        if images := images_of(output.output):
            self.items.append(Message("user", [InputText("The tools also gave:"), *images]))

    def _standing(self) -> Standing:
        told = self._request, self._script, self.stalls
        return Standing(*told, self._tools, self._aim, self._called, self._answered)

    def _end_reply(self, lines: str) -> None:
        self.items += [Message("assistant", fenced(lines)), Message("user", go_on(self._request))]
        self._script, self._nudge = "", Nudge


def _is_request(item: HistoryItem) -> bool:
    return isinstance(item, Message) and item.role == "user"


def _is_denial(output: FunctionCallOutput) -> bool:
    """`run` reports one as it does any error."""
    return text_of(output.output).removeprefix('{"error":"').startswith(DENIED)


def _as_listing(call: FunctionCall, output: FunctionCallOutput) -> Listing:
    """For a whole program, or a direct call."""
    path = plain_path(tool_path(None, call.name))
    code = _code_of(call) if call.name == RUN_PROGRAM else f"{path}({call.arguments});"
    return Listing(0, shown(code.removesuffix(SHOWS).strip(), text_of(output.output)))


def _code_of(call: FunctionCall) -> str:
    try:
        return str(msgspec.json.decode(call.arguments)["code"])
    except (*DECODE_FAULTS, KeyError, TypeError):  # A rejected try.
        return call.arguments
