"""Stored responses as the inspector reads them: newest first, and with their timelines."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from callwright.errors import ErrorFields
from callwright.protocol.response import IncompleteDetails
from callwright.store.database import Database, placeholders
from callwright.timeline import Timeline

_AFTER_EVERY_ID = "resp_z"


class Envelope(Struct):
    model: str
    instructions: str | None = None
    error: ErrorFields | None = None
    incomplete_details: IncompleteDetails | None = None


class _Written(Struct):
    id: str


class Timed(Struct):
    id: str
    status: str
    timeline: Timeline


class Stored(Timed):
    envelope: Envelope
    output_ids: list[str]


_TIMELINE = msgspec.json.Decoder(Timeline)
_ENVELOPE = msgspec.json.Decoder(Envelope)
_OUTPUT = msgspec.json.Decoder(list[_Written])


async def newest(database: Database, tenant: str, before: str | None, limit: int) -> list[Timed]:
    """Ids sort by time."""
    query = """
        SELECT id, status, timeline FROM responses
        WHERE tenant = ? AND id < ? ORDER BY id DESC LIMIT ?
    """
    rows = await database.read(query, tenant, before or _AFTER_EVERY_ID, limit)
    return [Timed(id, status, _TIMELINE.decode(timeline)) for id, status, timeline in rows]


async def among(database: Database, tenant: str, response_ids: Collection[str]) -> list[Stored]:
    """Those of these responses that exist."""
    query = f"""
        SELECT id, status, timeline, envelope, output FROM responses
        WHERE tenant = ? AND id IN ({placeholders(response_ids)})
    """
    return [
        Stored(
            id,
            status,
            _TIMELINE.decode(timeline),
            _ENVELOPE.decode(envelope),
            [item.id for item in _OUTPUT.decode(output)],
        )
        for id, status, timeline, envelope, output in await database.read(
            query, tenant, *response_ids
        )
    ]
