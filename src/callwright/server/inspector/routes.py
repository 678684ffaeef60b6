"""The page's data. Like the API's routes, these see only the tenant of the request."""

from functools import partial
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from callwright.concurrency.offload import UNKNOWN, offload
from callwright.config.rights import Grant
from callwright.errors import NotFound
from callwright.frontends.interface import Handler
from callwright.frontends.replies import json_reply
from callwright.loop.services import Services
from callwright.protocol.decoding import decode_query
from callwright.protocol.ids import output_place_in
from callwright.protocol.items import Item
from callwright.server.inspector.trace import trace_of
from callwright.store import entries, questions
from callwright.store.backlog import has_backlog
from callwright.store.entry import Entry
from callwright.store.responses import not_found
from callwright.store.search import terms_in
from callwright.store.store import Store

_RESPONSES_IN_A_TRACE = 500  # The items of earlier ones are shown without their timelines.


class _ListQuery(Struct):
    search: Annotated[str, Meta(max_length=1000)] = ""
    before: Annotated[str, Meta(pattern=r"^resp_[0-9a-z]+\Z")] = questions.AFTER_EVERY_ID
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    recent: bool = False  # A poll must not search the whole store.


def data_routes(services: Services) -> list[tuple[str, Handler]]:
    return [
        ("/inspector/questions", partial(_list, services)),
        ("/inspector/questions/{id}", partial(_question, services.store)),
        ("/inspector/responses/{id}", partial(_trace, services.store)),
    ]


async def _list(services: Services, request: web.Request, grant: Grant) -> web.StreamResponse:
    query, database = decode_query(request.query, _ListQuery), services.store.database
    terms, tenant, limit = terms_in(database, query.search), grant.tenant, query.limit
    is_catching_up = await has_backlog(database)
    ids = await questions.matching(
        database, tenant, terms, query.before, limit + 1, recent=query.recent
    )
    page = {
        "tenant": tenant,
        "questions": await questions.totalled(database, tenant, ids[:limit]),
        "has_more": len(ids) > limit,
        "records_all": services.config.record_all,
        "is_catching_up": is_catching_up,
    }
    return _private(page)


async def _question(store: Store, request: web.Request, grant: Grant) -> web.StreamResponse:
    ids = [request.match_info["id"]]
    for question in await questions.totalled(store.database, grant.tenant, ids):
        return _private(question)
    raise NotFound("This question has been deleted.")


async def _trace(store: Store, request: web.Request, grant: Grant) -> web.StreamResponse:
    database, tenant, response_id = store.database, grant.tenant, request.match_info["id"]
    question_id = await questions.question_of(database, tenant, response_id)
    ids = [question_id] if question_id else []
    for question in await questions.totalled(database, tenant, ids, up_to=response_id):
        own_ids = await questions.responses_of(database, tenant, question, _RESPONSES_IN_A_TRACE)
        if own := await entries.among(database, tenant, own_ids):
            history = await _history_of(store, own)
            # An item's id names the response that wrote it, whoever has kept the history.
            places = filter(None, (output_place_in(item.id or "") for item in history))
            writers = sorted({writer for writer, _ in places} - set(own_ids))
            others = await entries.among(database, tenant, writers[-_RESPONSES_IN_A_TRACE:])
            await entries.add_instructions(store, others + own)
            trace = await offload(trace_of, question, history, own, others, seconds=UNKNOWN)
            return _private(trace)
    raise not_found(response_id)


async def _history_of(store: Store, own: list[Entry]) -> list[Item]:
    """What the last response was given. If that was not kept, what the one before it was."""
    for entry in reversed(own):
        inputs = await store.responses.items_of(entry.owner, [entry.response.id], "input")
        if inputs or not entry.timeline.http_status:
            break
    return await store.chains.items_before(entry.tenant, entry.origin) + inputs


def _private(value: object) -> web.Response:
    reply = json_reply(value)
    reply.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
    return reply
