"""The routes under `/conversations`."""

import time
from dataclasses import dataclass
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder

from callwright.config.rights import Grant
from callwright.errors import InvalidRequest
from callwright.frontends.replies import json_reply
from callwright.frontends.responses.inputs import decode_input
from callwright.protocol.conversation import (
    Conversation,
)
from callwright.protocol.decoding import decode, decode_query
from callwright.protocol.ids import new_id
from callwright.protocol.items import Item
from callwright.protocol.listing import spell_out
from callwright.protocol.paging import PageQuery, first_page
from callwright.protocol.request import Metadata
from callwright.runs.record import conversation_locked
from callwright.store.conversations import State
from callwright.store.deletion import delete_conversation, delete_item
from callwright.store.references import resolved
from callwright.store.store import Store

NewItems = Annotated[list[Raw], Meta(max_length=20)]


class CreateConversation(Struct):
    items: NewItems | None = None
    metadata: Metadata | None = None


class UpdateConversation(Struct):
    metadata: Metadata | None


class AddItems(Struct):
    items: NewItems


_CREATE = Decoder(CreateConversation)
_UPDATE = Decoder(UpdateConversation)
_ADD = Decoder(AddItems)


@dataclass(slots=True)
class ConversationRoutes:
    store: Store

    async def create(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        asked = decode(_CREATE, await request.read() or b"{}")
        conversation = Conversation(new_id("conv"), int(time.time()), asked.metadata or {})
        items = await self._items(asked.items, grant)
        await self.store.conversations.create(grant.tenant, conversation, items)
        return json_reply(conversation)

    async def retrieve(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        return json_reply(await self._named(request, grant))

    async def update(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        conversation = await self._named(request, grant)
        conversation.metadata = decode(_UPDATE, await request.read()).metadata or {}
        await self.store.conversations.update(conversation)
        return json_reply(conversation)

    async def delete(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        conversation = await self._named(request, grant)
        await delete_conversation(self.store, grant.tenant, conversation.id)
        return json_reply(
            {"id": conversation.id, "object": "conversation.deleted", "deleted": True}
        )

    async def list_items(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        conversation = await self._named(request, grant)
        query = decode_query(request.query, PageQuery)
        return json_reply(await self.store.conversations.page(conversation.id, query))

    async def add_items(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        conversation = await self._named(request, grant)
        items = await self._items(decode(_ADD, await request.read()).items, grant)
        await self.store.conversations.append(grant.tenant, conversation.id, items)
        return json_reply(first_page(items, len(items)))

    async def retrieve_item(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        conversation, item_id = await self._named(request, grant), request.match_info["item"]
        _, item = await self.store.conversations.located(conversation.id, item_id)
        return json_reply(item)

    async def delete_item(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        state = await self._state(request, grant)
        if state.is_in_use:  # That response may have the item, and would store it again.
            raise conversation_locked()
        conversation = state.conversation
        await delete_item(self.store, grant.tenant, conversation.id, request.match_info["item"])
        return json_reply(conversation)

    async def _named(self, request: web.Request, grant: Grant) -> Conversation:
        return (await self._state(request, grant)).conversation

    async def _state(self, request: web.Request, grant: Grant) -> State:
        """Every route passes here, which is what keeps it within the tenant."""
        return await self.store.conversations.state(grant.tenant, request.match_info["id"])

    async def _items(self, given: list[Raw] | None, grant: Grant) -> list[Item]:
        items = await resolved(self.store, grant.tenant, decode_input(given, "items"))
        if len({item.id for item in spell_out(items, new_id("resp"))}) < len(items):
            raise InvalidRequest("Two of the items have the same id.", param="items")
        return items
