"""The page's data. Like the API's routes, these see only the tenant of the request."""

import asyncio
from functools import partial
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from callwright.config.rights import Grant
from callwright.frontends.interface import Handler
from callwright.frontends.replies import json_reply
from callwright.loop.services import Services
from callwright.loop.transcript import dropped
from callwright.protocol.decoding import decode_query
from callwright.protocol.ids import response_id_in
from callwright.protocol.items import Program, ProgramOutput
from callwright.server.inspector.trace import summary_of, trace_of
from callwright.store import recent
from callwright.store.store import Store

_RESPONSES_IN_A_TRACE = 500  # The items of earlier ones are shown without their timelines.


class _ListQuery(Struct):
    before: Annotated[str, Meta(pattern=r"^\w+$")] | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


def data_routes(services: Services) -> list[tuple[str, Handler]]:
    return [
        ("/inspector/responses", partial(_list, services.store)),
        ("/inspector/responses/{id}", partial(_trace, services)),
    ]


async def _list(store: Store, request: web.Request, grant: Grant) -> web.StreamResponse:
    query = decode_query(request.query, _ListQuery)
    found = await recent.newest(store.database, grant.tenant, query.before, query.limit + 1)
    summaries = [summary_of(one) for one in found[: query.limit]]
    has_more = len(found) > query.limit
    return _private({"tenant": grant.tenant, "responses": summaries, "has_more": has_more})


async def _trace(services: Services, request: web.Request, grant: Grant) -> web.StreamResponse:
    store, tenant, response_id = services.store, grant.tenant, request.match_info["id"]
    items = await store.chains.input_items(tenant, response_id)
    items += await store.responses.items_of(tenant, [response_id], "output")
    given = {item.id for item in items}
    if not any(isinstance(item, Program | ProgramOutput) for item in items):
        items = await dropped.restored(items, services.program_lockers(tenant))
    # An item's id names the response that wrote it, even when the client has kept the history.
    writers = dict.fromkeys(filter(None, (response_id_in(item.id or "") for item in items)))
    wanted = {*list(writers)[-_RESPONSES_IN_A_TRACE:], response_id}
    stored = await recent.among(store, tenant, wanted)
    existing = {one.id for one in stored}  # What a deleted or unstored response wrote stays unseen.
    items = [one for one in items if one.id in given or response_id_in(one.id or "") in existing]
    return _private(await asyncio.to_thread(trace_of, response_id, items, stored))


def _private(value: object) -> web.Response:
    reply = json_reply(value)
    reply.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
    return reply
