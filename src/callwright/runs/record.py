"""How a response reaches the store: in one commit, or under a lease if others wait for it."""

import asyncio
from contextlib import suppress

from callwright.errors import ApiError, InvalidRequest
from callwright.loop.context import Context
from callwright.protocol.events import Encode, Frame
from callwright.protocol.items import Item
from callwright.protocol.listing import spell_out
from callwright.runs.keeper import LeaseKeeper
from callwright.runs.progress import Progress
from callwright.store.database import Statement
from callwright.store.responses import Origin

_GROWTH_BETWEEN_SAVES = 1.1  # So that saving a growing output takes linear time in all.


class Record:
    def __init__(
        self,
        context: Context,
        progress: Progress,
        origin: Origin,
        inputs: list[Item],
        keeper: LeaseKeeper,
    ) -> None:
        self._context = context
        self._progress = progress
        self._store = context.services.store
        self._response = context.writer.response
        self._origin = origin
        self._inputs = inputs
        self._keeper = keeper
        self._lock = asyncio.Lock()
        self._items_saved = 0
        self.has_lease = False
        self._encode: Encode | None = None
        self._unsaved: list[Frame] = []
        self._frames_saved = 0

    def keep_events(self, encode: Encode) -> None:
        """From now on, each commit also stores the events so far."""
        self._encode = encode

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
        if has_grown or self._take_events():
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
        if self._origin.conversation_id and self._progress.joins_history:
            items = spell_out(self._inputs, response.id) + response.output
            statements += store.conversations.appending(self._origin.conversation_id, items)
        self._keeper.drop(response.id)
        await self._commit(store.leases.releasing(response.id), statements)
        self.has_lease = False

    async def abandon(self) -> None:
        """Frees the conversation. A background response's lease must run out, to get it an end."""
        self._keeper.drop(self._response.id)
        if not (self._response.background and self._progress.is_under_way):
            with suppress(ApiError):
                await self._store.database.write(self._store.leases.releasing(self._response.id))

    async def _commit(self, lease: Statement, statements: list[Statement]) -> None:
        async with self._lock:
            frames = self._take_events()[:]
            appending = self._store.events.appending(self._response.id, self._frames_saved, frames)
            if await self._store.database.write_if(lease, *appending, *statements) is None:
                raise ApiError("The response was deleted, or the store was out of reach too long.")
            del self._unsaved[: len(frames)]
            self._frames_saved += len(frames)

    def _take_events(self) -> list[Frame]:
        """Returns all that are not stored yet."""
        if self._encode:
            self._unsaved += self._encode(self._context.writer.take())
        return self._unsaved

    def _saving(self) -> Statement:
        context = self._context
        return self._store.responses.saving(
            context.tenant, self._response, self._origin, self._inputs, context.timeline
        )


def conversation_locked() -> InvalidRequest:
    message = "Another response is being written in this conversation. Try again when it has ended."
    return InvalidRequest(message, param="conversation", code="conversation_locked")
