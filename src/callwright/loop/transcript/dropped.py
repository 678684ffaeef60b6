"""Puts back the programs that a client has dropped from its history, and whose calls it kept.

What each response adds to a program is kept in a locker, whose secret is the program's id. The id
of every inner call holds it. A stretch is filed under all that the client had answered before it,
so a history finds its own way through the program, even if another has taken a different one.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from callwright.auth.locker import Locker
from callwright.loop.transcript.functions import as_call, as_output
from callwright.protocol.ids import inner_call_id_in, program_id_in
from callwright.protocol.items import (
    Compaction,
    Item,
    McpApprovalRequest,
    McpApprovalResponse,
    McpCall,
    McpRequest,
    Message,
    Program,
    ProgramOutput,
    ToolCall,
    ToolOutput,
    text_of,
)
from callwright.store.database import Statement

Stretch = list[Item]  # What one response adds to a program.
LockerOf = Callable[[str], Locker[Stretch]]

_Question = ToolCall | McpApprovalRequest
_Answer = ToolOutput | McpApprovalResponse

_CUT_SHORT = (
    "The calls above were made by a program, which was cut short and gave no result. "
    "Do what is left, and do not repeat a call that has had its effect."
)


def keeping(given: Sequence[Item], output: Sequence[Item], locker_of: LockerOf) -> list[Statement]:
    """For each program that this response began and left waiting, or went on with."""
    stretches: defaultdict[str, Stretch] = defaultdict(list)
    for item in output:
        if program_id := _program_of(item):
            stretches[program_id].append(item)
    answered = dict.fromkeys(stretches, 0)
    for item in given if stretches else ():
        if isinstance(item, _Answer) and (program_id := _program_of(item)) in answered:
            answered[program_id] ^= _mark(item)
    return [
        locker_of(program_id).putting(str(answered[program_id]), stretch)
        for program_id, stretch in stretches.items()
        if not (isinstance(stretch[0], Program) and isinstance(stretch[-1], ProgramOutput))
    ]


@dataclass(slots=True)
class _Remains:
    """What a history has of a program that it lacks."""

    items: dict[int, Item] = field(default_factory=dict)  # By their places in the history.
    end: int = 0  # The last place of the round that has its last item.
    user_went_on: bool = False
    model_went_on: bool = False


async def restored(history: list[Item], locker_of: LockerOf) -> list[Item]:
    """With each dropped program in its place, or else with its calls as ordinary ones."""
    dropped = _remains_in(history)
    if not dropped:
        return history
    places = [[item] for item in history]
    for program_id, remains in dropped.items():
        whole = _rebuilt(remains, await locker_of(program_id).read())
        for at, item in remains.items.items():
            places[at][:1] = [] if whole else _as_ordinary(item)
        if whole:
            result = [whole.pop()] if isinstance(whole[-1], ProgramOutput) else []
            places[min(remains.items)][:0] = whole
            places[remains.end] += result
        else:
            places[remains.end] += _note(remains)
    return [item for place in places for item in place]


def _remains_in(history: list[Item]) -> dict[str, _Remains]:
    present: set[str] = set()
    dropped: dict[str, _Remains] = {}
    latest: dict[str, _Remains] = {}  # Those after which only results have come.
    unspoken: dict[str, _Remains] = {}  # Those after which nobody has spoken.
    for at, item in enumerate(history):
        program_id = _program_of(item)
        if isinstance(item, Program):
            present.add(item.call_id)
        if program_id and program_id not in present:
            if isinstance(item, ProgramOutput) and program_id not in dropped:
                continue
            remains = dropped.setdefault(program_id, _Remains())
            remains.items[at], remains.end = item, len(history) - 1
            remains.user_went_on = remains.model_went_on = False
            latest[program_id] = unspoken[program_id] = remains
        elif isinstance(item, Program) or not (program_id or isinstance(item, _Answer)):
            for remains in latest.values():
                remains.end = at - 1
            latest.clear()
            role = item.role if isinstance(item, Message) else None
            # An approved call is no word of the model's: it follows from an earlier turn.
            is_call = as_call(item) and not (isinstance(item, McpCall) and item.approval_request_id)
            if role in ("user", "assistant") or is_call or isinstance(item, Compaction):
                for remains in unspoken.values():
                    remains.user_went_on, remains.model_went_on = role == "user", role != "user"
                unspoken.clear()
    # One that comes after its calls is out of order, which is for the transcript to say.
    return {key: remains for key, remains in dropped.items() if key not in present}


def _rebuilt(remains: _Remains, stretches: dict[str, Stretch]) -> list[Item] | None:
    """The program as far as this history has come. Only the answers are the client's."""
    answers = {_call_of(one): one for one in remains.items.values() if isinstance(one, _Answer)}
    is_past = remains.user_went_on or remains.model_went_on
    whole: list[Item] = []
    answered = 0
    while answers or is_past:
        stretch = stretches.pop(str(answered), None)
        if stretch is None:
            return None
        whole += stretch
        if isinstance(stretch[-1], ProgramOutput):
            return None if answers else whole
        for question in stretch:
            if isinstance(question, _Question):
                if (answer := answers.pop(_call_of(question), None)) is None:
                    return None
                whole.append(answer)
                answered ^= _mark(answer)
    # The history may have more, from a response that ended early. Those calls have run too.
    known = {(type(one), _call_of(one)) for one in whole}
    more = [one for one in remains.items.values() if (type(one), _call_of(one)) not in known]
    return whole + more if whole else None


def _as_ordinary(item: Item) -> list[Item]:
    if isinstance(item, ToolCall | ToolOutput | McpRequest):
        return [replace(item, caller=None)]
    return [] if isinstance(item, ProgramOutput) else [item]


def _note(remains: _Remains) -> Iterable[Item]:
    for item in remains.items.values():
        if isinstance(item, ProgramOutput):
            said = f"The calls above were made by a program, whose result was: {item.result}"
            return [Message("user", said)]  # Not the developer: a tool may have written it.
    return [] if remains.model_went_on else [Message("developer", _CUT_SHORT)]


def _call_of(item: Item) -> str:
    if isinstance(item, ToolCall | ToolOutput):
        return item.call_id
    if isinstance(item, McpApprovalResponse):
        return inner_call_id_in(item.approval_request_id) or ""
    return inner_call_id_in(item.id or "") or "" if isinstance(item, McpRequest) else ""


def _program_of(item: Item) -> str | None:
    if isinstance(item, Program | ProgramOutput):
        return item.call_id
    return program_id_in(_call_of(item))


def _mark(answer: Item) -> int:
    """Of what an answer says. Marks are combined in a way that their order does not change."""
    output = as_output(answer)
    is_approval = isinstance(answer, McpApprovalResponse) and answer.approve
    said = f"{_call_of(answer)} {text_of(output.output) if output else is_approval}"
    return int.from_bytes(hashlib.sha256(said.encode()).digest())
