"""Stored responses, and the chains that `previous_response_id` makes of them."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from callwright.errors import InvalidRequest, NotFound, excerpt
from callwright.protocol.items import Item
from callwright.protocol.listing import spell_out
from callwright.protocol.response import Response
from callwright.store.conversations import Conversations
from callwright.store.database import Database, Statement, placeholders
from callwright.telemetry.timeline import Timeline

Fields = dict[str, Raw]

_ITEMS = msgspec.json.Decoder(list[Item])
_FIELDS = msgspec.json.Decoder(Fields)
_encode = msgspec.json.Encoder().encode

_SAVE = """
    INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET status = excluded.status,
        envelope = excluded.envelope, timeline = excluded.timeline, output = excluded.output
"""
_CHAIN = """
    WITH RECURSIVE chain (tenant, id, previous_id, depth) AS (
        SELECT tenant, id, previous_id, 0 FROM responses WHERE tenant = ? AND id = ?
        UNION ALL
        SELECT earlier.tenant, earlier.id, earlier.previous_id, depth + 1
        FROM chain JOIN responses AS earlier
        ON earlier.tenant = chain.tenant AND earlier.id = chain.previous_id
    )
    SELECT id, chain.previous_id, conversation_id, conversation_size, status, input, output, depth
    FROM chain JOIN responses USING (tenant, id)
"""


class Origin(NamedTuple):
    """Where the history before a response's own input is kept."""

    previous_id: str | None = None
    conversation_id: str | None = None
    conversation_size: int = 0


class _Link(NamedTuple):
    id: str
    previous_id: str | None
    conversation_id: str | None
    conversation_size: int
    status: str
    input: bytes
    output: bytes
    depth: int


class Responses:
    def __init__(self, database: Database, conversations: Conversations) -> None:
        self._database = database
        self._conversations = conversations

    def saving(
        self,
        tenant: str,
        response: Response,
        origin: Origin,
        inputs: list[Item],
        timeline: Timeline,
    ) -> Statement:
        parts = map(_encode, (replace(response, output=[]), timeline, response.output, inputs))
        return _SAVE, (tenant, response.id, *origin, response.created_at, response.status, *parts)

    async def ending(
        self, tenant: str, response_id: str, status: str, error: object
    ) -> list[Statement]:
        """Gives a background response the end that its own process could not."""
        query = "SELECT envelope FROM responses WHERE tenant = ? AND id = ?"
        update = "UPDATE responses SET status = ?, envelope = ? WHERE tenant = ? AND id = ?"
        changes = {"status": status, "error": error}
        return [
            (update, (status, _encode(_FIELDS.decode(envelope) | changes), tenant, response_id))
            for (envelope,) in await self._database.read(query, tenant, response_id)
        ]

    async def retrieve(self, tenant: str, response_id: str) -> Fields:
        query = "SELECT envelope, output FROM responses WHERE tenant = ? AND id = ?"
        for envelope, output in await self._database.read(query, tenant, response_id):
            return _FIELDS.decode(envelope) | {"output": Raw(output)}
        raise _not_found(response_id)

    async def status(self, tenant: str, response_id: str) -> str:
        if status := await self.status_if_stored(tenant, response_id):
            return status
        raise _not_found(response_id)

    async def status_if_stored(self, tenant: str, response_id: str) -> str | None:
        query = "SELECT status FROM responses WHERE tenant = ? AND id = ?"
        rows = await self._database.read(query, tenant, response_id)
        return rows[0][0] if rows else None

    def amending(self, response: Response, timeline: Timeline) -> Statement:
        query = "UPDATE responses SET timeline = ?, output = ? WHERE id = ?"
        return query, (_encode(timeline), _encode(response.output), response.id)

    async def delete(self, tenant: str, response_id: str) -> None:
        key = (tenant, response_id)
        deleted = await self._database.write_if(
            ("SELECT 1 FROM responses WHERE tenant = ? AND id = ?", key),
            ("DELETE FROM leases WHERE response_id = ?", [response_id]),
            ("DELETE FROM events WHERE response_id = ?", [response_id]),
            ("DELETE FROM responses WHERE tenant = ? AND id = ?", key),
        )
        if deleted is None:
            raise _not_found(response_id)

    async def history(self, tenant: str, response_id: str) -> list[Item]:
        """Every item up to the end of a response, for the one that continues it."""
        chain = await self._chain(tenant, response_id)
        if not chain:
            raise _cannot_continue(response_id, "not found")
        if chain[-1].status == "in_progress":
            message = f"Previous response with id '{response_id}' is still in progress."
            raise InvalidRequest(message, param="previous_response_id")
        items = await self._before(tenant, chain[0])
        if items is None:
            lost = chain[0].previous_id or chain[0].conversation_id
            raise _cannot_continue(response_id, f"follows '{lost}', which was deleted")
        for link in chain:
            items += _ITEMS.decode(link.input)
            items += _ITEMS.decode(link.output)
        return items

    async def input_items(self, tenant: str, response_id: str) -> list[Item]:
        """All that a response was given, earlier turns included, as far as they still exist."""
        chain = await self._chain(tenant, response_id)
        if not chain:
            raise _not_found(response_id)
        items = await self._before(tenant, chain[0]) or []
        for link in chain:
            items += spell_out(_ITEMS.decode(link.input), link.id)
            if link.depth:
                items += _ITEMS.decode(link.output)
        return items

    async def items_of(self, tenant: str, response_ids: Collection[str], column: str) -> list[Item]:
        """The `input` or the `output` of those of these responses that exist."""
        query = f"""
            SELECT id, {column} FROM responses
            WHERE tenant = ? AND id IN ({placeholders(response_ids)})
        """
        rows = await self._database.read(query, tenant, *response_ids)
        return [item for owner, data in rows for item in spell_out(_ITEMS.decode(data), owner)]

    async def _chain(self, tenant: str, response_id: str) -> list[_Link]:
        links = map(_Link._make, await self._database.read(_CHAIN, tenant, response_id))
        return sorted(links, key=lambda link: -link.depth)

    async def _before(self, tenant: str, first: _Link) -> list[Item] | None:
        """What precedes the first link that was found. None if that was deleted."""
        if first.conversation_id is None:
            return None if first.previous_id else []
        try:
            await self._conversations.state(tenant, first.conversation_id)
        except NotFound:
            return None
        return await self._conversations.items(first.conversation_id, first.conversation_size)


def _not_found(response_id: str) -> NotFound:
    return NotFound(f"Response with id '{excerpt(response_id, 100)}' not found.")


def _cannot_continue(response_id: str, problem: str) -> InvalidRequest:
    message = f"Previous response with id '{excerpt(response_id, 100)}' {problem}."
    return InvalidRequest(message, param="previous_response_id", code="previous_response_not_found")
