"""Conversations and their items."""

import time
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from callwright.errors import InvalidRequest, NotFound, excerpt
from callwright.protocol.conversation import Conversation
from callwright.protocol.items import Item
from callwright.protocol.paging import Page, PageQuery, first_page, not_in_list
from callwright.store.database import Database, Statement, placeholders

_ITEM = msgspec.json.Decoder[Item](Item)
_encode = msgspec.json.Encoder().encode
_END = 2**62


class State(NamedTuple):
    conversation: Conversation
    size: int
    is_in_use: bool


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, tenant: str, conversation: Conversation, items: list[Item]) -> None:
        now = conversation.created_at
        row = (conversation.id, tenant, now, now, _encode(conversation.metadata))
        await self._database.write(
            ("INSERT INTO conversations VALUES (?, ?, ?, ?, 0, ?)", row),
            *self.appending(conversation.id, items),
        )

    async def state(self, tenant: str, conversation_id: str) -> State:
        query = """
            SELECT created_at, metadata, size, response_id
            FROM conversations LEFT JOIN leases ON conversation_id = id
            WHERE id = ? AND conversations.tenant = ?
        """
        for created_at, metadata, size, user in await self._database.read(
            query, conversation_id, tenant
        ):
            conversation = Conversation(conversation_id, created_at, msgspec.json.decode(metadata))
            return State(conversation, size, is_in_use=user is not None)
        raise NotFound(f"Conversation with id '{excerpt(conversation_id, 100)}' not found.")

    async def update(self, conversation: Conversation) -> None:
        query = "UPDATE conversations SET metadata = ? WHERE id = ?"
        await self._database.write((query, (_encode(conversation.metadata), conversation.id)))

    def appending(self, conversation_id: str, items: list[Item]) -> list[Statement]:
        """The update comes first: it makes other writers wait. An id that is there is left out."""
        grow = "UPDATE conversations SET size = size + ?, updated_at = ? WHERE id = ?"
        insert = """
            INSERT INTO conversation_items
            SELECT id, size - ?, ?, ? FROM conversations WHERE id = ?
            AND NOT EXISTS (SELECT 1 FROM conversation_items WHERE conversation_id = ? AND id = ?)
        """
        twice = conversation_id, conversation_id
        return [
            (grow, (len(items), int(time.time()), conversation_id)),
            *(
                (insert, (len(items) - index, item.id, _encode(item), *twice, item.id))
                for index, item in enumerate(items)
            ),
        ]

    def amending(self, conversation_id: str, item: Item) -> Statement:
        query = "UPDATE conversation_items SET item = ? WHERE id = ? AND conversation_id = ?"
        return query, (_encode(item), item.id, conversation_id)

    def removing(self, conversation_id: str, item_id: str | None) -> Statement:
        query = "DELETE FROM conversation_items WHERE id = ? AND conversation_id = ?"
        return query, (item_id, conversation_id)

    def measuring(self, conversation_id: str) -> Statement:
        """An update, so that it waits for a deletion that is under way."""
        return "UPDATE conversations SET size = size WHERE id = ? RETURNING size", [conversation_id]

    async def append(self, tenant: str, conversation_id: str, items: list[Item]) -> None:
        """All or none. The ids are looked for again if another writer has come in between."""
        unchanged = "UPDATE conversations SET size = size WHERE id = ? AND size = ? RETURNING 1"
        appending, rows = self.appending(conversation_id, items), None
        while rows is None:
            size = (await self.state(tenant, conversation_id)).size
            for item in items:
                if await self._find(conversation_id, item.id or ""):
                    raise InvalidRequest(f"Duplicate item found with id {item.id}.", param="items")
            rows = await self._database.write_if((unchanged, (conversation_id, size)), *appending)

    async def items(self, conversation_id: str, size: int, start: int = 0) -> list[Item]:
        """What is left of the items that the conversation had at that size."""
        query = """
            SELECT item FROM conversation_items
            WHERE conversation_id = ? AND position >= ? AND position < ? ORDER BY position
        """
        rows = await self._database.read(query, conversation_id, start, size)
        return [_ITEM.decode(item) for (item,) in rows]

    async def page(self, conversation_id: str, asked: PageQuery) -> Page:
        beyond, start = (">", -1) if asked.order == "asc" else ("<", _END)
        if asked.after is not None:
            if not (found := await self._find(conversation_id, asked.after)):
                raise not_in_list(asked.after)
            start = found[0]
        query = f"""
            SELECT item FROM conversation_items WHERE conversation_id = ? AND position {beyond} ?
            ORDER BY position {asked.order} LIMIT ?
        """
        rows = await self._database.read(query, conversation_id, start, asked.limit + 1)
        return first_page([_ITEM.decode(item) for (item,) in rows], asked.limit)

    async def located(self, conversation_id: str, item_id: str) -> tuple[int, Item]:
        """An item, after its position."""
        if found := await self._find(conversation_id, item_id):
            return found
        raise NotFound(f"Item with id '{excerpt(item_id, 100)}' not found in the conversation.")

    async def items_with_ids(self, tenant: str, item_ids: Collection[str]) -> list[Item]:
        query = f"""
            SELECT item FROM conversation_items
            JOIN conversations ON conversations.id = conversation_id
            WHERE tenant = ? AND conversation_items.id IN ({placeholders(item_ids)})
        """
        rows = await self._database.read(query, tenant, *item_ids)
        return [_ITEM.decode(item) for (item,) in rows]

    async def _find(self, conversation_id: str, item_id: str) -> tuple[int, Item] | None:
        query = "SELECT position, item FROM conversation_items WHERE id = ? AND conversation_id = ?"
        for position, item in await self._database.read(query, item_id, conversation_id):
            return position, _ITEM.decode(item)
        return None
