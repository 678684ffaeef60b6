"""Stored responses, and the chains that `previous_response_id` makes of them."""

from typing import NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from callwright.errors import InvalidRequest, NotFound, excerpt
from callwright.protocol.items import Item
from callwright.protocol.paging import spell_out
from callwright.protocol.response import Response
from callwright.store.database import Database

_ITEMS = msgspec.json.Decoder(list[Item])
_FIELDS = msgspec.json.Decoder(dict[str, Raw])
_encode = msgspec.json.Encoder().encode

_CHAIN = """
    WITH RECURSIVE chain (id, previous_id, depth) AS (
        SELECT id, previous_id, 0 FROM responses WHERE id = ? AND tenant = ?
        UNION ALL
        SELECT responses.id, responses.previous_id, depth + 1
        FROM responses JOIN chain ON responses.id = chain.previous_id
    )
    SELECT chain.id, chain.previous_id, input, output, depth
    FROM chain JOIN responses ON responses.id = chain.id
"""


class _Link(NamedTuple):
    id: str
    previous_id: str | None
    input: bytes
    output: bytes
    depth: int


class ResponseStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, tenant: str, response: Response, inputs: list[Item]) -> None:
        row = (
            response.id,
            tenant,
            response.previous_response_id,
            response.created_at,
            _encode(inputs),
            _encode(response.output),
            _encode(replace(response, output=[])),
        )
        await self._database.write(("INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?, ?)", row))

    async def retrieve(self, tenant: str, response_id: str) -> bytes:
        """The response as JSON."""
        query = "SELECT envelope, output FROM responses WHERE id = ? AND tenant = ?"
        for envelope, output in await self._database.read(query, response_id, tenant):
            return _encode(_FIELDS.decode(envelope) | {"output": Raw(output)})
        raise _not_found(response_id)

    async def delete(self, tenant: str, response_id: str) -> None:
        query = "DELETE FROM responses WHERE id = ? AND tenant = ? RETURNING id"
        if not await self._database.write((query, (response_id, tenant))):
            raise _not_found(response_id)

    async def history(self, tenant: str, response_id: str) -> list[Item]:
        """Every item up to the end of a response, for the one that continues it."""
        chain = await self._chain(tenant, response_id)
        if not chain or chain[0].previous_id:
            message = f"Previous response with id '{excerpt(response_id, 100)}' not found."
            if chain:
                message = (
                    f"Previous response with id '{response_id}' cannot be continued: it follows "
                    f"'{chain[0].previous_id}', which was deleted."
                )
            raise InvalidRequest(
                message, param="previous_response_id", code="previous_response_not_found"
            )
        return [
            item
            for link in chain
            for part in (link.input, link.output)
            for item in _ITEMS.decode(part)
        ]

    async def input_items(self, tenant: str, response_id: str) -> list[Item]:
        """All that a response was given, earlier turns included, as far as they still exist."""
        chain = await self._chain(tenant, response_id)
        if not chain:
            raise _not_found(response_id)
        items = []
        for link in chain:
            items += spell_out(_ITEMS.decode(link.input), link.id)
            if link.depth:
                items += _ITEMS.decode(link.output)
        return items

    async def _chain(self, tenant: str, response_id: str) -> list[_Link]:
        links = map(_Link._make, await self._database.read(_CHAIN, response_id, tenant))
        return sorted(links, key=lambda link: -link.depth)


def _not_found(response_id: str) -> NotFound:
    return NotFound(f"Response with id '{excerpt(response_id, 100)}' not found.")
