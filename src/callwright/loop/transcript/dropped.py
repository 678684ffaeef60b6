"""Puts back the programs that a client has dropped from its history, or was never shown.

What each response adds to a program is kept in a locker, whose secret is the program's id. The id
of every inner call holds it. A stretch is filed under all that the client had answered before it,
so a history finds its own way through the program, even if another has taken a different one.

A hidden program that made no call has left no id. It is kept as the prelude of the next call, or
else of the response's last words, in the locker that their id opens.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from callwright.auth.locker import Locker
from callwright.concurrency.offload import expect, offload
from callwright.loop.transcript.functions import as_call, as_output
from callwright.loop.transcript.pending import SECONDS_PER_ITEM, Transcript
from callwright.protocol.ids import inner_call_id_in, key_in, program_id_in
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
    ToolSearchCall,
    text_of,
)
from callwright.protocol.writer import EventWriter
from callwright.store.database import Statement

Stretch = list[Item]  # What one response adds to a program.
LockerOf = Callable[[str], Locker[Stretch]]

_Question = ToolCall | McpApprovalRequest
_Answer = ToolOutput | McpApprovalResponse

_PRELUDE = "prelude"
_CUT_SHORT = (
    "The calls above were made by a program, which was cut short and gave no result. "
    "Do what is left, and do not repeat a call that has had its effect."
)


def keeping(
    given: Sequence[Item], transcript: Transcript, writer: EventWriter, locker_of: LockerOf
) -> list[Statement]:
    """All that a later request may need of this response's programs."""
    stretches: defaultdict[str, Stretch] = defaultdict(list)
    for item in writer.written:
        if program_id := _program_of(item):
            stretches[program_id].append(item)
    preludes = _preludes(writer.written, stretches) if writer.hidden_program else {}
    entries = [(secret, _PRELUDE, one) for secret, one in preludes.items()] + [
        (program_id, str(_answered(program_id, given, transcript)), stretch)
        for program_id, stretch in stretches.items()
        if not _is_whole(stretch) or (writer.hides_programs and not _made_no_call(stretch))
    ]
    return [
        locker_of(secret).putting(name, one, writer.response.id) for secret, name, one in entries
    ]


def _answered(program_id: str, given: Sequence[Item], transcript: Transcript) -> int:
    count, answered = transcript.marks.get(program_id, (0, 0))
    for item in given[count:]:
        if isinstance(item, _Answer) and _program_of(item) == program_id:
            answered ^= _mark(item)
    transcript.marks[program_id] = len(given), answered
    return answered


def _preludes(written: list[Item], stretches: dict[str, Stretch]) -> dict[str, Stretch]:
    """Each has the programs without a call, among the items that the client got after them."""
    preludes: dict[str, Stretch] = {}
    waiting: Stretch = []
    last_words: tuple[str, int] | None = None
    for item in written:
        if isinstance(item, Program | ProgramOutput):
            if isinstance(item, Program) and _made_no_call(stretches[item.call_id]):
                waiting += stretches[item.call_id]
        elif waiting:
            secret = _secret_of(item)
            if secret and not isinstance(item, Message):
                preludes[secret], waiting, last_words = waiting, [], None
                continue
            last_words = (secret, len(waiting)) if secret else last_words
            waiting.append(item)
    if last_words:
        secret, length = last_words
        preludes[secret] = waiting[:length]
    return preludes


def _is_whole(stretch: Stretch) -> bool:
    return isinstance(stretch[0], Program) and isinstance(stretch[-1], ProgramOutput)


def _made_no_call(stretch: Stretch) -> bool:
    return len(stretch) == 2 and _is_whole(stretch)


@dataclass(slots=True)
class _Remains:
    """What a history has of a program that it lacks."""

    items: dict[int, Item] = field(default_factory=dict)  # By their places in the history.
    end: int = 0  # The last place of the round that has its last item.
    is_followed: bool = False  # By anything but results.
    user_went_on: bool = False  # At any time since it began.
    model_went_on: bool = False


async def restored(
    history: list[Item], locker_of: LockerOf, *, may_go_on: bool = True
) -> list[Item]:
    """With each dropped program in its place, or else with its calls as ordinary ones."""
    dropped = await offload(_remains_in, history)
    starts = {program_id: min(remains.items) for program_id, remains in dropped.items()}
    starts |= {key: at for at, item in enumerate(history) if (key := _key_of(item))}
    if not starts:
        return history
    places = [[item] for item in history]
    preludes: dict[str | None, tuple[int, Stretch]] = {}  # After a retry, two ids may find one.
    for secret, start in starts.items():
        stretches = await locker_of(secret).read()
        if remains := dropped.get(secret):
            whole = _rebuilt(remains, stretches)
            has_ended = whole and isinstance(whole[-1], ProgramOutput)
            _put_back(whole if has_ended or may_go_on else [], remains, places)
        if prelude := stretches.get(_PRELUDE):
            preludes[prelude[0].id] = start, prelude
    for start, prelude in preludes.values():
        _put_before(start, prelude, history, places)
    return [item for place in places for item in place]


def _put_back(whole: list[Item], remains: _Remains, places: list[list[Item]]) -> None:
    for at, item in remains.items.items():
        others = [one for one in places[at] if one is not item]
        places[at] = others if whole else _as_ordinary(item) + others
    if whole:
        result = [whole.pop()] if isinstance(whole[-1], ProgramOutput) else []
        places[min(remains.items)][:0] = whole
        places[remains.end] += result
    else:
        places[remains.end] += _note(remains)


def _put_before(at: int, prelude: Stretch, history: list[Item], places: list[list[Item]]) -> None:
    """The prelude's other items only show the way, as far as the client has kept them."""
    for item in reversed(prelude):
        if isinstance(item, Program | ProgramOutput):
            places[at].insert(0, item)
        elif at and _is_like(history[at - 1], item):
            at -= 1
        elif at and places[at - 1] and (earlier := _said_before(item, places[at - 1][-1])):
            places[at - 1][-1] = earlier
            places[at].insert(0, item)


def _said_before(written: Item, given: Item) -> Message | None:
    """A client may have all the words of a response as one message."""
    if not (isinstance(written, Message) and isinstance(given, Message)):
        return None
    whole, last = text_of(given.content).rstrip(), text_of(written.content).strip()
    if given.role != "assistant" or not whole.endswith(last):
        return None
    return replace(given, content=whole.removesuffix(last).rstrip())


def _is_like(given: Item, written: Item) -> bool:
    """A client may have dropped an item's id."""
    if isinstance(given, Message) and isinstance(written, Message):
        said = text_of(given.content).strip()
        return given.role == "assistant" and said == text_of(written.content).strip()
    return type(given) is type(written) and given.id in (None, written.id)


def _remains_in(history: list[Item]) -> dict[str, _Remains]:
    expect(len(history) * SECONDS_PER_ITEM)
    present: set[str] = set()
    dropped: dict[str, _Remains] = {}
    latest: dict[str, _Remains] = {}  # Those after which only results have come.
    unspoken: dict[str, _Remains] = {}  # Those after which nobody has spoken.
    for at, item in enumerate(history):
        program_id = _program_of(item)
        if not isinstance(item, _Answer):
            for remains in latest.values():
                remains.end, remains.is_followed = at - 1, True
            latest.clear()
        if isinstance(item, Program):
            present.add(item.call_id)
        if program_id and program_id not in present:
            if isinstance(item, ProgramOutput) and program_id not in dropped:
                continue
            remains = dropped.setdefault(program_id, _Remains())
            remains.items[at], remains.end = item, len(history) - 1
            remains.is_followed = remains.model_went_on = False
            latest[program_id] = unspoken[program_id] = remains
        elif isinstance(item, Program) or not program_id:
            role = item.role if isinstance(item, Message) else None
            # An approved call is no word of the model's: it follows from an earlier turn.
            is_call = as_call(item) and not (isinstance(item, McpCall) and item.approval_request_id)
            if role in ("user", "assistant") or is_call or isinstance(item, Compaction):
                for remains in unspoken.values():
                    remains.user_went_on |= role == "user"
                    remains.model_went_on = role != "user"
                unspoken.clear()
    # One that comes after its calls is out of order, which is for the transcript to say.
    return {key: remains for key, remains in dropped.items() if key not in present}


def _rebuilt(remains: _Remains, stretches: dict[str, Stretch]) -> list[Item]:
    """The program as far as this history has come, or nothing. Only answers are the client's."""
    given = remains.items.values()
    answers = {call_id_of(one): one for one in given if isinstance(one, _Answer)}
    # If a request was sent twice, an approval is for the item of one of its responses.
    signed = {call_id_of(one): one for one in given if isinstance(one, McpApprovalRequest)}
    seen = set(map(call_id_of, given))
    whole: list[Item] = []
    answered = 0
    while stretch := stretches.pop(str(answered), None):
        if not (whole or isinstance(stretch[0], Program)):
            return []
        if isinstance(stretch[-1], ProgramOutput):
            if answers:
                return []
            if remains.is_followed or not whole:
                return whole + stretch
        questions = [call_id_of(one) for one in stretch if isinstance(one, _Question)]
        if seen.isdisjoint(questions):
            break
        if not seen.issuperset(questions):
            return []
        whole += [
            signed.get(call_id_of(one), one) if isinstance(one, McpApprovalRequest) else one
            for one in stretch
        ]
        for answer in filter(None, (answers.pop(call_id, None) for call_id in questions)):
            whole.append(answer)
            answered ^= _mark(answer)
    if answers or remains.user_went_on or remains.model_went_on or not whole:
        return []
    # The history may have more, from a response that ended early. Those calls have run too.
    known = {(type(one), call_id_of(one)) for one in whole}
    return whole + [one for one in given if (type(one), call_id_of(one)) not in known]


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


def call_id_of(item: Item) -> str:
    """Of a call or an answer. An MCP item has one only if a program made the call."""
    if isinstance(item, ToolCall | ToolOutput):
        return item.call_id
    if isinstance(item, McpApprovalResponse):
        return inner_call_id_in(item.approval_request_id) or ""
    return inner_call_id_in(item.id or "") or "" if isinstance(item, McpRequest) else ""


def _program_of(item: Item) -> str | None:
    if isinstance(item, Program | ProgramOutput):
        return item.call_id
    return program_id_in(call_id_of(item))


def _key_of(item: Item) -> str | None:
    if isinstance(item, ToolCall | ToolSearchCall):
        return key_in(item.call_id or "")
    return key_in(item.id or "") if isinstance(item, Message | McpApprovalRequest) else None


def _secret_of(item: Item) -> str | None:
    return _program_of(item) or _key_of(item)


def _mark(answer: Item) -> int:
    """Of what an answer says. Marks are combined in a way that their order does not change."""
    output = as_output(answer)
    is_approval = isinstance(answer, McpApprovalResponse) and answer.approve
    said = f"{call_id_of(answer)} {text_of(output.output) if output else is_approval}"
    return int.from_bytes(hashlib.sha256(said.encode()).digest())
