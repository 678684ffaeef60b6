"""Mounts the front ends, and beside them the server's own paths."""

import asyncio
from contextlib import suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from callwright.config.rights import Grant
from callwright.errors import ApiError, NotFound, excerpt
from callwright.frontends.chat.front_end import chat_api
from callwright.frontends.embeddings import embeddings_api
from callwright.frontends.messages.front_end import messages_api
from callwright.frontends.models import models_api
from callwright.frontends.replies import json_reply
from callwright.frontends.responses.front_end import responses_api
from callwright.frontends.resuming import resuming_api
from callwright.runs.intake import Runs
from callwright.server import inspector
from callwright.server.access import Access
from callwright.server.guard import Guard
from callwright.telemetry.logs import request_id

FRONT_ENDS = [responses_api, chat_api, messages_api, embeddings_api, models_api, resuming_api]

_PREFIXES = ("/v1", "/openai/v1", "/openai")  # The last two are Azure's.


def application(runs: Runs, access: Access) -> web.Application:
    services = runs.services
    front_ends = [build(runs, access.grant_of) for build in FRONT_ENDS]

    async def drain(app: web.Application) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(services.config.longest_stop_seconds):
                await asyncio.gather(*(one.drain() for one in front_ends if one.drain))

    async def health(request: web.Request) -> web.Response:
        try:
            await access.check_store()
        except ApiError:
            return json_reply({"status": "store_unavailable"}, 503)
        return json_reply({"status": "ok"})

    async def metrics(request: web.Request, grant: Grant) -> web.StreamResponse:
        body = services.observer.metrics.exposition()
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application(client_max_size=services.config.limits.request_bytes)
    app.on_response_prepare.append(_name_the_request)
    app.on_shutdown.append(drain)
    guard = Guard(access, services)
    for front_end in front_ends:
        for method, path, handler in front_end.operations:
            guarded = guard.around(handler, f"{method} {path}", front_end.error_body)
            for prefix in _PREFIXES:
                app.router.add_route(method, prefix + path, guarded)
    for path, handler in inspector.data_routes(services):
        app.router.add_get(path, guard.around(handler, f"GET {path}"))
    for path in inspector.OPEN_PATHS:
        app.router.add_get(path, inspector.static_file)
    app.router.add_get("/health", health)
    app.router.add_get("/metrics", guard.around(metrics, "GET /metrics"))
    app.router.add_route("*", "/{path:(?s:.*)}", guard.around(_unknown_route, "unknown"))
    return app


async def _name_the_request(request: web.Request, reply: web.StreamResponse) -> None:
    if current := request_id():
        reply.headers["X-Request-ID"] = reply.headers["Request-ID"] = current


async def _unknown_route(request: web.Request, grant: Grant) -> web.StreamResponse:
    raise NotFound(
        f"There is no {request.method} {excerpt(request.raw_path, 100)!a}. Callwright serves "
        "POST /v1/responses, /v1/chat/completions and /v1/messages."
    )
