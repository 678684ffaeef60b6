"""Adds to a stored response the outcomes of calls that ended after it."""

from callwright.protocol.items import McpCall
from callwright.store import entries, revisions
from callwright.store.database import Statement
from callwright.store.entry import Entry
from callwright.store.store import Store


async def amend_calls(store: Store, entry: Entry, calls: list[McpCall]) -> None:
    """Starts from what is stored, since items may have been deleted in the meantime."""
    ended = {call.id: call for call in calls}

    async def changes() -> list[Statement]:
        statements = []
        if conversation_id := entry.origin.conversation_id:
            statements = [store.conversations.amending(conversation_id, call) for call in calls]
        for stored in await entries.among(store.database, entry.tenant, [entry.response.id]):
            stored.timeline.calls = entry.timeline.calls
            stored.response.output = [ended.get(one.id, one) for one in stored.response.output]
            statements.append(entries.rewriting(stored))
        return statements

    await revisions.revise(store.database, entry.tenant, changes)
