"""Deletes what is older than the operator keeps, in commits short enough to hold nobody up."""

import time
from collections.abc import AsyncIterator

from callwright.protocol.ids import first_id_at
from callwright.store.database import Database, placeholders
from callwright.store.deletion import deleting_responses, erase

_BATCH = 200

_OLD_RESPONSE = "id < ? AND NOT EXISTS (SELECT 1 FROM leases WHERE response_id = id)"
_OLD_CONVERSATION = (
    "updated_at < ? AND NOT EXISTS (SELECT 1 FROM leases WHERE conversation_id = id)"
)
_IS_ORPHAN = "NOT EXISTS (SELECT 1 FROM conversations WHERE conversations.id = conversation_id)"


async def delete_older_than(database: Database, days: float) -> None:
    """A response's age counts from its creation, and a conversation's from its last item."""
    cutoff, has_deleted = max(0, time.time() - days * 86400), False
    async for ids in _batches(database, "responses", _OLD_RESPONSE, first_id_at("resp", cutoff)):
        await database.write(*deleting_responses(f"id IN ({placeholders(ids)})", ids))
        has_deleted = True
    async for ids in _batches(database, "conversations", _OLD_CONVERSATION, int(cutoff)):
        among = f"IN ({placeholders(ids)})"
        still_old = f"{_OLD_CONVERSATION} AND id {among}"  # One may have grown in between.
        await database.write(
            (f"DELETE FROM conversations WHERE {still_old}", (int(cutoff), *ids)),
            (f"DELETE FROM conversation_items WHERE conversation_id {among} AND {_IS_ORPHAN}", ids),
        )
        has_deleted = True
    if has_deleted:
        await erase(database)


async def _batches(
    database: Database, table: str, is_old: str, cutoff: object
) -> AsyncIterator[list[str]]:
    find = f"SELECT id FROM {table} WHERE {is_old} LIMIT {_BATCH}"
    while rows := await database.read(find, cutoff):
        yield [one for (one,) in rows]
