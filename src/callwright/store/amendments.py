"""Adds to a stored response the outcomes of calls that ended after it."""

import msgspec

from callwright.protocol.items import Item, McpCall
from callwright.store import revisions
from callwright.store.database import Statement
from callwright.store.responses import Entry
from callwright.store.store import Store
from callwright.telemetry.timeline import Timeline

_ITEMS = msgspec.json.Decoder(list[Item])
_TIMELINE = msgspec.json.Decoder(Timeline)
_encode = msgspec.json.Encoder().encode


async def amend_calls(store: Store, entry: Entry, calls: list[McpCall]) -> None:
    """Starts from what is stored, since items may have been deleted in the meantime."""
    response_id, ended = entry.response.id, {call.id: call for call in calls}

    async def changes() -> list[Statement]:
        statements = []
        if conversation_id := entry.origin.conversation_id:
            statements = [store.conversations.amending(conversation_id, call) for call in calls]
        query = "SELECT timeline, output FROM responses WHERE id = ?"
        for recorded, written in await store.database.read(query, response_id):
            timeline = _TIMELINE.decode(recorded)
            timeline.calls = entry.timeline.calls
            output = [ended.get(item.id, item) for item in _ITEMS.decode(written)]
            update = "UPDATE responses SET timeline = ?, output = ? WHERE id = ?"
            statements.append((update, (_encode(timeline), _encode(output), response_id)))
        return statements

    await revisions.revise(store.database, entry.tenant, changes)
