"""How a response reaches the store: in one commit, or under a lease if others wait for it."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from callwright.errors import ApiError, InvalidRequest
from callwright.loop.context import Context
from callwright.loop.dispatcher import must_be_kept
from callwright.protocol.events import Encode, Frame
from callwright.protocol.items import Item, McpCall
from callwright.protocol.listing import spell_out
from callwright.runs.keeper import LeaseKeeper
from callwright.runs.progress import Progress
from callwright.store.amendments import amend_calls
from callwright.store.database import Statement
from callwright.store.entry import Entry

_GROWTH_BETWEEN_SAVES = 1.1  # So that saving a growing output takes linear time in all.


class Record:
    def __init__(
        self,
        context: Context,
        progress: Progress,
        entry: Entry,
        keeper: LeaseKeeper,
        stale: list[Item],
    ) -> None:
        """`stale` is what an earlier try left in the conversation, and this one will replace."""
        self._context = context
        self._progress = progress
        self._store = context.services.store
        self._response = context.writer.response
        self._origin = entry.origin
        self._entry = entry
        self._keeper = keeper
        self._lock = asyncio.Lock()
        self._items_saved = 0
        self._stale = stale
        self._items_joined: int | None = None  # How much of the output the conversation has.
        self.has_lease = self.is_saved = False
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
            holding = store.leases.holding(response.id)
            if self._context.ledger:  # An earlier try may have left events.
                await store.database.write_if(holding, store.events.clearing(response.id))
            await self._commit(holding)
            self.is_saved = True

    async def join(self, planned: list[Item]) -> None:
        """Gives the conversation the output so far, so that a crash cannot lose a call.

        The planned calls stand in it without an outcome, until the next time.
        """
        if self._origin.conversation_id:
            self._progress.note_effect()
            unfinished = [_unfinished(item) for item in planned if must_be_kept(item)]
            await self._join(self._store.leases.holding(self._response.id), unfinished, saves=False)

    async def amend(self, calls: list[McpCall]) -> None:
        """Stores the outcomes of calls that ended after their response."""
        await amend_calls(self._store, self._entry, calls)

    async def checkpoint(self) -> None:
        """Stores the progress of a background response."""
        count = len(self._response.output)
        has_grown = count > self._items_saved * _GROWTH_BETWEEN_SAVES
        self._collect_events()
        if has_grown or self._unsaved:
            self._items_saved = count if has_grown else self._items_saved
            await self._commit(self._store.leases.holding(self._response.id), saves=has_grown)

    async def save(self) -> None:
        response, store = self._response, self._store
        self._context.timeline.end()
        if not self.has_lease:
            await store.responses.save(self._entry, None)
            return
        if self._origin.conversation_id and self._progress.joins_history:
            await self._join(store.leases.releasing(response.id), [], saves=True)
        else:
            await self._commit(store.leases.releasing(response.id))
        self._keeper.drop(response.id)
        self.has_lease = False

    async def abandon(self) -> None:
        """Frees the conversation. A background response's lease must run out, to get it an end."""
        self._keeper.drop(self._response.id)
        if not (self._response.background and self._progress.is_under_way):
            with suppress(ApiError):
                await self._store.database.write(self._store.leases.releasing(self._response.id))

    async def _join(self, lease: Statement, rest: list[Item], *, saves: bool) -> None:
        """A commit that raises may have gone through, so the next one replaces its items."""
        response, conversations = self._response, self._store.conversations
        conversation_id, joined = self._origin.conversation_id, self._items_joined
        assert conversation_id
        inputs = spell_out(self._entry.inputs, response.id) if joined is None else []
        count, items = len(response.output), inputs + response.output[joined:] + rest
        removing = [conversations.removing(conversation_id, item.id) for item in self._stale]
        appending = conversations.appending(conversation_id, items)
        self._stale += items
        await self._commit(lease, *removing, *appending, saves=saves)
        self._items_joined, self._stale = count, rest

    async def _commit(self, lease: Statement, *statements: Statement, saves: bool = True) -> None:
        """With the events so far and, if it `saves`, with the response as it is now."""
        async with self._lock:
            self._collect_events()
            store, frames = self._store, self._unsaved[:]
            changes = (
                *store.events.appending(self._response, self._frames_saved, frames),
                *statements,
            )
            if saves:
                has_lease = await store.responses.save(self._entry, lease, *changes)
            else:
                has_lease = await store.database.write_if(lease, *changes) is not None
            if not has_lease:
                raise lease_lost()
            del self._unsaved[: len(frames)]
            self._frames_saved += len(frames)

    def _collect_events(self) -> None:
        if self._encode:
            self._unsaved += self._encode(self._context.writer.take())


def _unfinished(item: Item) -> Item:
    return replace(item, status="incomplete") if isinstance(item, McpCall) else item


def lease_lost() -> ApiError:
    return ApiError(
        "The response or its conversation was deleted, or the store was out of reach too long."
    )


def conversation_locked() -> InvalidRequest:
    message = "Another response is being written in this conversation. Try again when it has ended."
    return InvalidRequest(message, param="conversation", code="conversation_locked")
