"""A response's summary: the small row from which the inspector lists, adds up and searches.

It names the response's question, which is the id of the response that first took the user's words.
It finds that in its own statement, through the response before it, so a request reads nothing more.

It has only text of its own response, or else names the conversation's item that it has `borrowed`.
So a deletion knows every summary with a copy.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeGuard

from callwright.errors import excerpt
from callwright.protocol import items
from callwright.protocol.encoding import encode, unescaped
from callwright.protocol.ids import output_place_in
from callwright.protocol.items import Item, Message
from callwright.store.database import Statement
from callwright.store.entry import Entry
from callwright.store.packing import digest_of

_TITLE = 200
_LABEL = 600
_SEARCHED = 4000  # Characters of the question, of the answer and of the calls.
_CALLS_SEARCHED = 100
_MOST_TOKENS = 2**40  # An upstream may report any number.

_CHANGING = (
    *("last_call", "status", "turns", "calls", "input_tokens", "output_tokens", "reasks"),
    *("repairs", "failed_programs", "borrowed", "title", "labels", "words"),
)
_SAVE = f"""
    INSERT INTO summaries (id, tenant, question, follows, {", ".join(_CHANGING)}) VALUES (
        ?, ?,
        coalesce((SELECT question FROM summaries WHERE {{0}} LIMIT 1), ?),
        (SELECT id FROM summaries WHERE {{0}} LIMIT 1),
        {", ".join("?" * len(_CHANGING))}
    )
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _CHANGING)}
"""
_AFTER_RESPONSE = _SAVE.format("id = ? AND tenant = ?")
_AFTER_CALL = _SAVE.format("last_call = ?")


class _Lead(NamedTuple):
    """How a history leads up to its response."""

    asked: Message | None  # The user's last words, unless the model has worked since.
    response_id: str | None = None  # Of the response before.
    call_id: str | None = None  # Of that one's last call: all that some clients keep of it.


def summarizing(entry: Entry) -> Statement:
    tenant, response, timeline = entry.tenant, entry.response, entry.timeline
    lead = _lead_of(entry)
    own = next(filter(None, map(_if_users, reversed(entry.inputs))), None)
    may_borrow = entry.origin.conversation_id and not (own or entry.is_recording)
    borrowed = lead.asked if may_borrow else None
    question, written = own or borrowed, [*response.output, *timeline.hidden]
    failures = [one.result for one in written if _is_failed_program(one)]
    error = (response.error or {}).get("message") or ""
    title = _title_of(question) if question else excerpt(error, _TITLE)
    labels = list(_labels(entry))
    texts = (
        items.text_of(question.content) if question and lead.asked else title,
        " ".join([items.text_of(one.content) for one in written if isinstance(one, Message)]),
        " ".join(islice(filter(None, map(_payload, written)), _CALLS_SEARCHED)),
        " ".join([error, *failures]),
        " ".join([value for _, value in labels]),
    )
    last_call = next(filter(None, map(awaited_call_id, reversed(response.output))), None)
    changing = (
        last_call and digest_of(tenant, last_call.encode()),
        status_of(entry),
        len(timeline.turns),
        sum(call.approval in ("not_required", "requested") for call in timeline.calls),
        min(sum(turn.input_tokens for turn in timeline.turns), _MOST_TOKENS),
        min(sum(turn.output_tokens for turn in timeline.turns), _MOST_TOKENS),
        sum(len(turn.reasks) for turn in timeline.turns),
        sum(len(turn.repairs) for turn in timeline.turns),
        len(failures),
        borrowed and borrowed.id,
        title,
        "".join([label(name, value) for name, value in labels]),
        " ".join(words_in(unescaped(excerpt(text, _SEARCHED)) for text in texts)),
    )
    before: tuple[object, ...] = (lead.response_id, tenant)
    query = _AFTER_CALL if lead.call_id else _AFTER_RESPONSE
    if lead.call_id:
        before = (digest_of(tenant, lead.call_id.encode()),)
    nothing = (None,) * len(before)
    continues, follows = (nothing, before) if lead.asked else (before, nothing)
    return query, (response.id, tenant, *continues, response.id, *follows, *changing)


def ending(response_id: str, status: str) -> Statement:
    return "UPDATE summaries SET status = ? WHERE id = ?", (status, response_id)


def status_of(entry: Entry) -> str:
    """As the API has it, but that a completed response may wait for its client."""
    outcomes = {call.outcome for call in entry.timeline.calls}
    if entry.response.status != "completed":
        return entry.response.status
    if "awaiting_approval" in outcomes:
        return "waiting_for_approval"
    return "waiting_for_results" if "sent_to_client" in outcomes else "completed"


def words_in(texts: Iterable[str]) -> list[str]:
    """Each once, and in one case."""
    return list(dict.fromkeys(_folded(" ".join(texts))))


def label(name: str, value: str) -> str:
    """A line of its own, so that no value can pass for another label."""
    return "\n" + " ".join(_folded(f"{name}:{excerpt(value, _LABEL)}")) + "\n"


def awaited_call_id(item: Item) -> str | None:
    return item.call_id if isinstance(item, items.ToolCall | items.ToolSearchCall) else None


def _folded(text: str) -> list[str]:
    return text.casefold().replace("\0", " ").split()  # SQLite searches only up to a NUL.


def _is_failed_program(item: Item) -> TypeGuard[items.ProgramOutput]:
    return isinstance(item, items.ProgramOutput) and item.status != "completed"


def _lead_of(entry: Entry) -> _Lead:
    previous_id, asked, has_answered = entry.origin.previous_id, None, False
    for item in chain(reversed(entry.inputs), reversed(entry.earlier)):
        if said := _if_users(item):
            if has_answered:
                break
            asked = asked or said
        elif place := output_place_in(item.id or ""):
            return _Lead(asked, previous_id or place[0])
        elif call_id := awaited_call_id(item):
            return _Lead(asked, previous_id) if previous_id else _Lead(asked, call_id=call_id)
        elif isinstance(item, Message) and item.role == "assistant":
            has_answered = True
    return _Lead(asked, previous_id)


def _if_users(item: Item) -> Message | None:
    return item if isinstance(item, Message) and item.role == "user" else None


def _title_of(question: Message) -> str:
    """Its last text, since agents put notes of their own before what was typed."""
    parts = items.parts_of(question.content)
    texts = [part for part in parts if isinstance(part, items.InputText) and part.text.strip()]
    return excerpt(items.text_of([texts[-1]] if texts else parts), _TITLE)


def _labels(entry: Entry) -> Iterator[tuple[str, str]]:
    response = entry.response
    yield "model", response.model
    for tool in dict.fromkeys([call.tool for call in entry.timeline.calls]):
        yield "tool", tool
    for user in filter(None, (response.user, response.safety_identifier)):
        yield "user", user
    for key, value in response.metadata.items():
        yield f"metadata.{key}", value


def _payload(item: Item) -> str | None:
    match item:
        case items.FunctionCall() | items.McpRequest():
            return item.arguments
        case items.CustomToolCall():
            return item.input
        case items.Program():
            return item.code
        case items.ShellCall() | items.LocalShellCall():
            return encode(item.action)
        case items.ApplyPatchCall():
            return encode(item.operation)
    return None
