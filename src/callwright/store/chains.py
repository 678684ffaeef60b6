"""The chains that `previous_response_id` makes of stored responses.

The history of a chain that was continued here stays in memory, so its next turn reads one row.
"""

from typing import NamedTuple

import msgspec
from cachetools import LRUCache

from callwright.errors import InvalidRequest, NotFound, excerpt
from callwright.protocol.items import Item
from callwright.protocol.listing import spell_out
from callwright.store.conversations import Conversations
from callwright.store.database import Database
from callwright.store.entry import Origin
from callwright.store.parts import Parts
from callwright.store.responses import PACKED_ITEMS, not_found

_KEPT_BYTES = 32 * 1024 * 1024
_BYTES_PER_OBJECT = 300  # What one takes in memory beside its text.
_FINAL = ("completed", "incomplete")  # A retry may write any other response again.

_ITEMS = msgspec.json.Decoder(list[Item])
_encode = msgspec.json.Encoder().encode

_COLUMNS = "id, previous_id, conversation_id, conversation_size, status, input, output"
_LAST = f"""
    SELECT {_COLUMNS}, (SELECT number FROM revisions WHERE name = tenant)
    FROM responses WHERE tenant = ? AND id = ?
"""
_CHAIN = f"""
    WITH RECURSIVE chain (tenant, id, follows, depth) AS (
        SELECT tenant, id, previous_id, 0 FROM responses WHERE tenant = ? AND id = ?
        UNION ALL
        SELECT earlier.tenant, earlier.id, earlier.previous_id, depth + 1
        FROM chain JOIN responses AS earlier
        ON earlier.tenant = chain.tenant AND earlier.id = chain.follows
    )
    SELECT {_COLUMNS}, depth FROM chain JOIN responses USING (tenant, id)
"""


class _Link(NamedTuple):
    id: str
    previous_id: str | None
    conversation_id: str | None
    conversation_size: int
    status: str
    input: bytes
    output: bytes


class _History(NamedTuple):
    items: list[Item]
    size: int


_Key = tuple[str, int | None, str | None]  # A tenant, its revision and the last response.


class Chains:
    def __init__(self, database: Database, parts: Parts, conversations: Conversations) -> None:
        self._database = database
        self._parts = parts
        self._conversations = conversations
        self._kept: LRUCache[_Key, _History] = LRUCache(_KEPT_BYTES, lambda one: one.size)

    async def history(self, tenant: str, response_id: str) -> list[Item]:
        """Every item up to the end of a response. Other requests share them, so change none."""
        rows = await self._database.read(_LAST, tenant, response_id)
        if not rows:
            raise _cannot_continue(response_id, "not found")
        last, revision = _Link._make(rows[0][:-1]), rows[0][-1]
        if last.status == "in_progress":
            message = f"Previous response with id '{response_id}' is still in progress."
            raise InvalidRequest(message, param="previous_response_id")
        if known := self._kept.get((tenant, revision, last.id)):
            return known.items[:]
        chain, known = [last], self._kept.pop((tenant, revision, last.previous_id), None)
        if last.previous_id and not known:
            chain[:0] = await self._chain(tenant, last.previous_id)
        before = known.items if known else await self._before(tenant, chain[0])
        if before is None:
            lost = chain[0].previous_id or chain[0].conversation_id
            raise _cannot_continue(response_id, f"follows '{lost}', which was deleted")
        added: list[Item] = []
        for link, inputs in zip(chain, await self._inputs(chain), strict=True):
            added += inputs + _ITEMS.decode(link.output)
        items = before + added
        if last.previous_id and all(_is_settled(link) for link in chain):
            size = _size_of(added) + (known.size if known else 0)
            if size <= _KEPT_BYTES // 2:
                self._kept[tenant, revision, last.id] = _History(items[:], size)
        return items

    async def input_items(self, tenant: str, response_id: str) -> list[Item]:
        """All that a response was given, earlier turns included, as far as they still exist."""
        chain = await self._chain(tenant, response_id)
        if not chain:
            raise not_found(response_id)
        *earlier, last = chain
        [inputs] = await self._inputs([last])
        return await self._listed(tenant, earlier, last) + spell_out(inputs, last.id)

    async def items_before(self, tenant: str, origin: Origin) -> list[Item]:
        """The history that a response went on from, as far as it still exists."""
        chain = await self._chain(tenant, origin.previous_id) if origin.previous_id else []
        return await self._listed(tenant, chain, origin)

    async def _listed(self, tenant: str, chain: list[_Link], after: _Link | Origin) -> list[Item]:
        items = await self._before(tenant, chain[0] if chain else after) or []
        for link, inputs in zip(chain, await self._inputs(chain), strict=True):
            items += spell_out(inputs, link.id) + _ITEMS.decode(link.output)
        return items

    async def _chain(self, tenant: str, response_id: str) -> list[_Link]:
        rows = await self._database.read(_CHAIN, tenant, response_id)
        return [_Link._make(row[:-1]) for row in sorted(rows, key=lambda row: -row[-1])]

    async def _inputs(self, chain: list[_Link]) -> list[list[Item]]:
        return await self._parts.unpack([link.input for link in chain], PACKED_ITEMS)

    async def _before(self, tenant: str, first: _Link | Origin) -> list[Item] | None:
        """What precedes the first link that was found. None if that was deleted."""
        if first.conversation_id is None:
            return None if first.previous_id else []
        try:
            await self._conversations.state(tenant, first.conversation_id)
        except NotFound:
            return None
        return await self._conversations.items(first.conversation_id, first.conversation_size)


def _is_settled(link: _Link) -> bool:
    """Whether it can change only together with its tenant's revision."""
    return link.status in _FINAL and link.conversation_id is None


def _size_of(items: list[Item]) -> int:
    """One character beyond ASCII can make Python keep four bytes for each of a text."""
    data = _encode(items)
    objects = 1 + data.count(b"{") + data.count(b"[")
    return len(data) * (1 if data.isascii() else 4) + objects * _BYTES_PER_OBJECT


def _cannot_continue(response_id: str, problem: str) -> InvalidRequest:
    message = f"Previous response with id '{excerpt(response_id, 100)}' {problem}."
    return InvalidRequest(message, param="previous_response_id", code="previous_response_not_found")
