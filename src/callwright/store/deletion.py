"""Deletes a response, a conversation or an item from every place that has a copy of it."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from callwright.errors import ApiError
from callwright.protocol.ids import response_id_in
from callwright.protocol.items import Item
from callwright.protocol.listing import spell_out
from callwright.store import parts, revisions
from callwright.store.database import Database, Row, Statement
from callwright.store.responses import not_found
from callwright.store.store import Store
from callwright.telemetry.timeline import Timeline

_ITEMS = msgspec.json.Decoder(list[Item])
_TIMELINE = msgspec.json.Decoder(Timeline)
_encode = msgspec.json.Encoder().encode

# Those that may have added the item at a position, and those that next took it as their question.
_AROUND = """
    SELECT id, input, output, timeline FROM responses
    WHERE conversation_id = ? AND conversation_size IN (
        (SELECT max(conversation_size) FROM responses
            WHERE conversation_id = ? AND conversation_size <= ?),
        (SELECT min(conversation_size) FROM responses
            WHERE conversation_id = ? AND conversation_size > ?),
        (SELECT conversation_size FROM responses WHERE id = ?)
    )
"""


async def delete_response(store: Store, tenant: str, response_id: str) -> None:
    exists = "SELECT 1 FROM responses WHERE tenant = ? AND id = ?", (tenant, response_id)
    if await store.database.write_if(exists, *deleting_responses("id = ?", [response_id])) is None:
        raise not_found(response_id)
    await erase(store.database)


async def delete_conversation(store: Store, tenant: str, conversation_id: str) -> None:
    """With its responses, which have its items too. One under way loses its lease, and fails."""
    key = [conversation_id]
    releasing = "DELETE FROM leases WHERE conversation_id = ?", key
    await store.database.write(
        revisions.raising(tenant),
        releasing,  # Before the conversation, which is the order in which a response locks them.
        ("DELETE FROM conversations WHERE id = ?", key),
        releasing,  # A response may have begun in between.
        ("DELETE FROM conversation_items WHERE conversation_id = ?", key),
        *deleting_responses("conversation_id = ?", key),
    )
    await erase(store.database)


async def delete_item(store: Store, tenant: str, conversation_id: str, item_id: str) -> None:
    """Also from the response that brought it, or a chain would give it to the model again."""

    async def changes() -> list[Statement]:
        position, item = await store.conversations.located(conversation_id, item_id)
        place, writer = (conversation_id, position), response_id_in(item_id)
        statements = [store.conversations.removing(conversation_id, item_id)]
        for row in await store.database.read(_AROUND, conversation_id, *place, *place, writer):
            statements += _without(store, row, item)
        return statements

    await revisions.revise(store.database, tenant, changes)
    await erase(store.database)


def deleting_responses(which: str, values: Sequence[object]) -> list[Statement]:
    """Those for which this condition is true. `erase` must follow the commit."""
    ids = f"SELECT id FROM responses WHERE {which}"
    queries = [
        revisions.raising_for(which),
        f"DELETE FROM leases WHERE response_id IN ({ids})",
        f"DELETE FROM events WHERE response_id IN ({ids})",
        f"DELETE FROM lockers WHERE response_id IN ({ids})",
        *parts.releasing(f"holder IN (SELECT holder FROM responses WHERE {which})"),
        f"DELETE FROM responses WHERE {which}",
    ]
    return [(query, values) for query in queries]


async def erase(database: Database) -> None:
    """Removes what deletions have left behind. If that fails, the next call does it."""
    with suppress(ApiError):
        await parts.delete_loose(database)
        await database.scrub()


def _without(store: Store, response: Row, item: Item) -> list[Statement]:
    response_id, inputs, output, recorded = response
    given, written = spell_out(_ITEMS.decode(inputs), response_id), _ITEMS.decode(output)
    timeline, as_question = _TIMELINE.decode(recorded), Timeline()
    as_question.describe([], [item], None)
    if timeline.question == as_question.question:
        timeline.question = ""
    changes: list[Statement] = []
    if any(one.id == item.id for one in written):
        changes += store.events.clearing(response_id), store.lockers.clearing(response_id)
        for turn in timeline.turns:  # These quote what the model wrote.
            turn.reasks, turn.repairs = (), ()
    kept = ([one for one in items if one.id != item.id] for items in (given, written))
    update = "UPDATE responses SET input = ?, output = ?, timeline = ? WHERE id = ?"
    return [*changes, (update, (*map(_encode, kept), _encode(timeline), response_id))]
