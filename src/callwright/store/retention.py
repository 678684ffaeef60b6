"""Deletes what is older than the operator keeps, in commits short enough to hold nobody up."""

import time
from typing import NamedTuple

from callwright.protocol.ids import first_id_at
from callwright.store.database import Database, placeholders

_BATCH = 200


class _Kind(NamedTuple):
    table: str
    is_old: str
    parts: str  # The table of what belongs to a row.
    owner: str  # The column there, and in the leases, that names the row.


_RESPONSES = _Kind("responses", "id < ?", "events", "response_id")
_CONVERSATIONS = _Kind("conversations", "updated_at < ?", "conversation_items", "conversation_id")


async def delete_older_than(database: Database, days: float) -> None:
    """A response's age counts from its creation, and a conversation's from its last item."""
    cutoff = max(0, time.time() - days * 86400)
    await _delete(database, _RESPONSES, first_id_at("resp", cutoff))
    await _delete(database, _CONVERSATIONS, int(cutoff))


async def _delete(database: Database, kind: _Kind, cutoff: object) -> None:
    table, is_old, parts, owner = kind
    may_go = f"{is_old} AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.{owner} = {table}.id)"
    is_orphan = f"NOT EXISTS (SELECT 1 FROM {table} WHERE {table}.id = {parts}.{owner})"
    find = f"SELECT id FROM {table} WHERE {may_go} LIMIT {_BATCH}"
    while ids := [one for (one,) in await database.read(find, cutoff)]:
        among = f"IN ({placeholders(ids)})"
        await database.write(  # Asks again, since a conversation may have grown in between.
            (f"DELETE FROM {table} WHERE {may_go} AND id {among}", (cutoff, *ids)),
            (f"DELETE FROM {parts} WHERE {owner} {among} AND {is_orphan}", ids),
        )
