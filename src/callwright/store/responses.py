"""Stored responses. What a client sends again and again is kept in shared parts."""

from collections.abc import Collection

import msgspec
from msgspec import Raw

from callwright.errors import NotFound, excerpt
from callwright.protocol.items import Item
from callwright.protocol.listing import spell_out
from callwright.store import envelopes, summaries
from callwright.store.database import Database, Statement, placeholders
from callwright.store.entry import Entry
from callwright.store.envelopes import Fields
from callwright.store.packing import WORTH_SHARING, Packer, as_list, digest_of
from callwright.store.parts import Parts

PACKED_ITEMS = msgspec.json.Decoder(list[Item | bytes])

_PACKED_FIELDS = msgspec.json.Decoder(list[Fields | bytes])
_encode = msgspec.json.Encoder().encode

_SAVE = """
    INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET status = excluded.status, envelope = excluded.envelope,
        timeline = excluded.timeline, output = excluded.output, setup = excluded.setup,
        holder = excluded.holder
"""


class Responses:
    def __init__(self, database: Database, parts: Parts) -> None:
        self._database = database
        self._parts = parts

    async def save(self, entry: Entry, condition: Statement | None, *others: Statement) -> bool:
        """In one commit with the others. False if the condition returned no row."""
        tenant, (_, response, origin, inputs, timeline, *_) = entry.owner, entry
        packer, (envelope, shared) = Packer(tenant), envelopes.split(response)
        setup = packer.pack([_encode({name: shared[name]}) for name in shared]) if shared else None
        items = list(map(_encode, inputs))
        # No client resends a conversation, and single items can be deleted from one.
        is_shared = origin.conversation_id is None and sum(map(len, items)) >= WORTH_SHARING
        given = packer.pack(items) if is_shared else as_list(items)
        holder = digest_of(tenant, response.id.encode()) if packer.parts else b""
        head = tenant, response.id, *origin, response.created_at, response.status
        row = *head, envelope, _encode(timeline), _encode(response.output), given, setup, holder
        statements = [(_SAVE, row), summaries.summarizing(entry), *others]
        return await self._parts.write_if(condition, statements, holder, packer)

    async def ending(
        self, tenant: str, response_id: str, status: str, error: object
    ) -> list[Statement]:
        """Gives a background response the end that its own process could not."""
        query = "SELECT envelope FROM responses WHERE tenant = ? AND id = ?"
        update = "UPDATE responses SET status = ?, envelope = ? WHERE tenant = ? AND id = ?"
        changes = {"status": status, "error": error}
        for (envelope,) in await self._database.read(query, tenant, response_id):
            ended = _encode(envelopes.joined(response_id, envelope) | changes)
            values = status, ended, tenant, response_id
            return [(update, values), summaries.ending(response_id, status)]
        return []

    async def retrieve(self, tenant: str, response_id: str) -> Fields:
        query = "SELECT envelope, setup, output FROM responses WHERE tenant = ? AND id = ?"
        for envelope, setup, output in await self._database.read(query, tenant, response_id):
            [shared] = await self._parts.unpack([setup or b"[]"], _PACKED_FIELDS)
            return envelopes.joined(response_id, envelope, *shared, {"output": Raw(output)})
        raise not_found(response_id)

    async def status(self, tenant: str, response_id: str) -> str:
        if status := await self.status_if_stored(tenant, response_id):
            return status
        raise not_found(response_id)

    async def status_if_stored(self, tenant: str, response_id: str) -> str | None:
        query = "SELECT status FROM responses WHERE tenant = ? AND id = ?"
        rows = await self._database.read(query, tenant, response_id)
        return rows[0][0] if rows else None

    async def items_of(self, tenant: str, response_ids: Collection[str], column: str) -> list[Item]:
        """The `input` or the `output` of those of these responses that exist."""
        query = f"""
            SELECT id, {column} FROM responses
            WHERE tenant = ? AND id IN ({placeholders(response_ids)})
        """
        stored: dict[str, bytes] = dict(await self._database.read(query, tenant, *response_ids))
        lists: list[list[Item]] = await self._parts.unpack(list(stored.values()), PACKED_ITEMS)
        owned = zip(stored, lists, strict=True)
        return [item for owner, items in owned for item in spell_out(items, owner)]


def not_found(response_id: str) -> NotFound:
    return NotFound(f"Response with id '{excerpt(response_id, 100)}' not found.")
