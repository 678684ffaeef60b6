"""Reads stored responses back as entries, for the inspector and for whatever changes them."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from callwright.protocol.items import Item
from callwright.store import envelopes
from callwright.store.database import Database, Statement, placeholders
from callwright.store.entry import RECORDED, Entry, Origin
from callwright.store.store import Store
from callwright.telemetry.timeline import Timeline

_END_OF_A_CONVERSATION = 100  # In items. A summary looks no further back.


class _Setup(Struct):
    instructions: str | None = None


_SETUP = msgspec.json.Decoder(list[_Setup | bytes])
_ITEMS = msgspec.json.Decoder(list[Item])
_TIMELINE = msgspec.json.Decoder(Timeline)
_encode = msgspec.json.Encoder().encode


async def among(database: Database, tenant: str, response_ids: Collection[str]) -> list[Entry]:
    """Those that the tenant has, oldest first. They lack their inputs and long instructions."""
    query = f"""
        SELECT id, tenant, previous_id, conversation_id, conversation_size,
            envelope, timeline, output
        FROM responses WHERE id IN ({placeholders(response_ids)})
    """
    found = []
    rows = await database.read(query, *response_ids) if response_ids else []
    for response_id, owner, *origin, envelope, timeline, output in rows:
        if owner.removeprefix(RECORDED) == tenant:
            response = envelopes.outline(response_id, envelope, _ITEMS.decode(output))
            entry = Entry(tenant, response, Origin(*origin), [], _TIMELINE.decode(timeline))
            found.append(entry._replace(is_recording=owner != tenant))
    return sorted(found, key=lambda entry: entry.response.id)


async def with_inputs(store: Store, entry: Entry) -> Entry:
    """With all that its summary is made from."""
    _, conversation_id, size = entry.origin
    inputs = await store.responses.items_of(entry.owner, [entry.response.id], "input")
    if conversation_id is None:
        return entry._replace(inputs=inputs)
    earlier = await store.conversations.items(conversation_id, size, size - _END_OF_A_CONVERSATION)
    return entry._replace(inputs=inputs, earlier=earlier)


async def add_instructions(store: Store, found: list[Entry]) -> None:
    responses = {entry.response.id: entry.response for entry in found}
    query = f"""
        SELECT id, setup FROM responses
        WHERE id IN ({placeholders(responses)}) AND setup IS NOT NULL
    """
    rows = await store.database.read(query, *responses)
    packed = list({setup for _, setup in rows})
    lists: list[list[_Setup]] = await store.parts.unpack(packed, _SETUP)
    setups = dict(zip(packed, lists, strict=True))
    for response_id, setup in rows:
        for field in setups[setup]:
            if field.instructions:
                responses[response_id].instructions = field.instructions


def retiming(entry: Entry) -> Statement:
    """Stores its timeline again, and nothing that the API gives. It needs `revisions.revise`."""
    values = _encode(entry.timeline), entry.response.id
    return "UPDATE responses SET timeline = ? WHERE id = ?", values


def rewriting(entry: Entry) -> Statement:
    """Stores its timeline and its output again. It needs `revisions.revise`."""
    values = _encode(entry.timeline), _encode(entry.response.output), entry.response.id
    return "UPDATE responses SET timeline = ?, output = ? WHERE id = ?", values
