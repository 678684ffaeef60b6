"""Stored responses as the inspector reads them: newest first, and with their timelines."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec import Struct

from callwright.errors import ErrorFields
from callwright.protocol.response import IncompleteDetails
from callwright.store.database import Database, placeholders
from callwright.store.store import Store
from callwright.telemetry.timeline import Timeline

_AFTER_EVERY_ID = "resp_z"


class Envelope(Struct):
    model: str
    instructions: str | None = None
    error: ErrorFields | None = None
    incomplete_details: IncompleteDetails | None = None


class Timed(Struct):
    id: str
    status: str
    timeline: Timeline


class Stored(Timed):
    envelope: Envelope


class _Setup(Struct):
    instructions: str | None = None


_SETUP = msgspec.json.Decoder(list[_Setup | bytes])
_TIMELINE = msgspec.json.Decoder(Timeline)
_ENVELOPE = msgspec.json.Decoder(Envelope)


async def newest(database: Database, tenant: str, before: str | None, limit: int) -> list[Timed]:
    """Ids sort by time."""
    query = """
        SELECT id, status, timeline FROM responses
        WHERE tenant = ? AND id < ? ORDER BY id DESC LIMIT ?
    """
    rows = await database.read(query, tenant, before or _AFTER_EVERY_ID, limit)
    found = [Timed(id, status, _TIMELINE.decode(timeline)) for id, status, timeline in rows]
    await _add_questions(database, tenant, found)
    return found


async def among(store: Store, tenant: str, response_ids: Collection[str]) -> list[Stored]:
    """Those of these responses that exist."""
    query = f"""
        SELECT id, status, timeline, envelope, setup FROM responses
        WHERE tenant = ? AND id IN ({placeholders(response_ids)})
    """
    rows = await store.database.read(query, tenant, *response_ids)
    packed = list({setup for *_, setup in rows if setup})
    setups: list[list[_Setup]] = await store.parts.unpack(packed, _SETUP)
    instructions = {
        one: field.instructions
        for one, fields in zip(packed, setups, strict=True)
        for field in fields
        if field.instructions
    }
    found = []
    for id, status, timeline, envelope, setup in rows:
        fields = _ENVELOPE.decode(envelope)
        fields.instructions = instructions.get(setup, fields.instructions)
        found.append(Stored(id, status, _TIMELINE.decode(timeline), fields))
    await _add_questions(store.database, tenant, found)
    return found


async def _add_questions(database: Database, tenant: str, found: Sequence[Timed]) -> None:
    if ids := {one.timeline.asked_in for one in found} - {None}:
        query = f"""
            SELECT id, timeline FROM responses WHERE tenant = ? AND id IN ({placeholders(ids)})
        """
        rows = await database.read(query, tenant, *ids)
        questions = {id: _TIMELINE.decode(timeline).question for id, timeline in rows}
        for timeline in (one.timeline for one in found):
            timeline.question = questions.get(timeline.asked_in, timeline.question)
