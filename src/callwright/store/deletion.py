"""Deletes a response, a conversation or an item from every place that has a copy of it."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from callwright.errors import ApiError
from callwright.protocol.ids import response_id_in
from callwright.store import entries, parts, revisions
from callwright.store.database import Database, Statement
from callwright.store.entry import RECORDED, Entry
from callwright.store.responses import not_found
from callwright.store.store import Store
from callwright.store.summaries import summarizing

# Those that may have added the item at a position, and those that took it as their question.
_WITH_COPIES = """
    SELECT id FROM responses WHERE tenant = ? AND conversation_id = ? AND (
        conversation_size = (
            SELECT max(conversation_size) FROM responses
            WHERE conversation_id = ? AND conversation_size <= ? AND tenant = ?
        )
        OR id = ?
        OR (SELECT borrowed FROM summaries WHERE summaries.id = responses.id) = ?
    )
"""


async def delete_response(store: Store, tenant: str, response_id: str) -> None:
    """A recording too, which can be deleted in no other way."""
    query = "SELECT 1 FROM responses WHERE id = ? AND tenant IN (?, ?)"
    exists = query, (response_id, tenant, RECORDED + tenant)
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
        position, _ = await store.conversations.located(conversation_id, item_id)
        writer = response_id_in(item_id)
        statements = [
            store.conversations.removing(conversation_id, item_id),
            store.lockers.clearing(tenant, writer),
        ]
        values = tenant, conversation_id, conversation_id, position, tenant, writer, item_id
        ids = [one for (one,) in await store.database.read(_WITH_COPIES, *values)]
        for entry in await entries.among(store.database, tenant, ids):
            statements += _without(store, await entries.with_inputs(store, entry), item_id)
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
        f"DELETE FROM summaries WHERE id IN ({ids})",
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


def _without(store: Store, entry: Entry, item_id: str) -> list[Statement]:
    response, changes = entry.response, []
    if any(one.id == item_id for one in response.output):
        changes.append(store.events.clearing(response.id))
        entry.timeline.forget_quotes()
    earlier, inputs, response.output = (
        [one for one in items if one.id != item_id]
        for items in (entry.earlier, entry.inputs, response.output)
    )
    return [
        *changes,
        entries.rewriting(entry),
        ("UPDATE responses SET input = ? WHERE id = ?", (msgspec.json.encode(inputs), response.id)),
        summarizing(entry._replace(earlier=earlier, inputs=inputs)),
    ]
