"""How a response reaches the store: in one commit, or under a lease if others wait for it."""

import asyncio
from contextlib import suppress

from callwright.errors import ApiError, InvalidRequest
from callwright.loop.context import Context
from callwright.protocol.ids import response_id_in
from callwright.protocol.items import Item
from callwright.protocol.paging import spell_out
from callwright.runs.keeper import LeaseKeeper
from callwright.store.database import Statement
from callwright.store.responses import Origin

_GROWTH_BETWEEN_SAVES = 1.1  # So that saving a growing output takes linear time in all.


class Record:
    def __init__(
        self, context: Context, origin: Origin, inputs: list[Item], keeper: LeaseKeeper
    ) -> None:
        self._context = context
        self._store = context.services.store
        self._response = context.writer.response
        self._origin = origin
        self._inputs = inputs
        self._keeper = keeper
        self._lock = asyncio.Lock()
        self._items_saved = 0
        self.has_lease = False
        writers = (response_id_in(item.id) for item in reversed(inputs) if item.id)
        context.timeline.follows = origin.previous_id or next(filter(None, writers), None)

    async def open(self) -> None:
        response, store, conversation_id = self._response, self._store, self._origin.conversation_id
        if self.has_lease or not (response.background or conversation_id):
            return
        taking = store.leases.taking(self._context.tenant, response.id, conversation_id)
        size = [store.conversations.measuring(conversation_id)] if conversation_id else []
        self.has_lease = True  # Already, since a cancelled wait does not stop the commit.
        rows = await store.database.write_if(taking, *size)
        if rows is None or (conversation_id and rows != [(self._origin.conversation_size,)]):
            raise conversation_locked()
        self._keeper.keep(response.id)
        if response.background:
            await self._commit(store.leases.holding(response.id), [self._saving()])

    async def checkpoint(self) -> None:
        """Stores the progress of a background response."""
        count = len(self._response.output)
        has_grown = count > self._items_saved * _GROWTH_BETWEEN_SAVES
        if has_grown or self._context.writer.events:
            self._items_saved = count if has_grown else self._items_saved
            progress = [self._saving()] if has_grown else []
            await self._commit(self._store.leases.holding(self._response.id), progress)

    async def save(self) -> None:
        response, store = self._response, self._store
        self._context.timeline.end()
        if not self.has_lease:
            await store.database.write(self._saving())
            return
        statements = [self._saving()]
        # A conversation that forgot a tool's effect would have the model ask for it again.
        counts = response.status in ("completed", "incomplete") or self._context.has_run_tools
        if self._origin.conversation_id and counts:
            items = spell_out(self._inputs, response.id) + response.output
            statements += store.conversations.appending(self._origin.conversation_id, items)
        self._keeper.drop(response.id)
        await self._commit(store.leases.releasing(response.id), statements)
        self.has_lease = False

    async def abandon(self) -> None:
        """Frees the conversation. A background response's lease must run out, to get it an end."""
        self._keeper.drop(self._response.id)
        if not (self._response.background and self._context.has_begun):
            with suppress(ApiError):
                await self._store.database.write(self._store.leases.releasing(self._response.id))

    async def _commit(self, lease: Statement, statements: list[Statement]) -> None:
        writer, response = self._context.writer, self._response
        async with self._lock:
            events = writer.events[:] if response.background else []
            appending = self._store.events.appending(
                response.id, writer.sequence - len(events), events
            )
            if await self._store.database.write_if(lease, *appending, *statements) is None:
                raise ApiError("The response was deleted, or the store was out of reach too long.")
            del writer.events[: len(events)]

    def _saving(self) -> Statement:
        context = self._context
        return self._store.responses.saving(
            context.tenant, self._response, self._origin, self._inputs, context.timeline
        )


def conversation_locked() -> InvalidRequest:
    message = "Another response is being written in this conversation. Try again when it has ended."
    return InvalidRequest(message, param="conversation", code="conversation_locked")
