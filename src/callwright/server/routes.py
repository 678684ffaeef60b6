"""Which handler serves which path."""

import asyncio
from contextlib import suppress
from weakref import WeakSet

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from callwright.errors import ApiError, NotFound, excerpt
from callwright.grant import Grant
from callwright.runs.intake import Runs
from callwright.server import inspector
from callwright.server.access import Access
from callwright.server.conversations import ConversationRoutes
from callwright.server.guard import GrantHandler, Guard
from callwright.server.models import ModelRoutes
from callwright.server.replies import json_reply
from callwright.server.responses import ResponseRoutes
from callwright.server.websocket import Socket
from callwright.telemetry.logs import request_id

Routes = list[tuple[str, str, GrantHandler]]

_PREFIXES = ("/v1", "/openai/v1")


def application(runs: Runs, access: Access) -> web.Application:
    services = runs.services
    sockets: WeakSet[Socket] = WeakSet()

    async def open_socket(request: web.Request, grant: Grant) -> web.StreamResponse:
        sockets.add(socket := Socket(runs, lambda: access.grant_of(request)))
        return await socket.serve(request)

    async def close_sockets(app: web.Application) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(services.config.drain_seconds + 1):
                await asyncio.gather(*(socket.close_when_idle() for socket in sockets))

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
    app.on_shutdown.append(close_sockets)
    guard = Guard(access, services.config.limits, services.observer)
    for method, path, handler in [*_api(runs), ("GET", "/responses", open_socket)]:
        for prefix in _PREFIXES:
            app.router.add_route(method, prefix + path, guard.around(handler, f"{method} {path}"))
    for path, handler in inspector.data_routes(services.store):
        app.router.add_get(path, guard.around(handler, f"GET {path}"))
    for path in inspector.OPEN_PATHS:
        app.router.add_get(path, inspector.static_file)
    app.router.add_get("/health", health)
    app.router.add_get("/metrics", guard.around(metrics, "GET /metrics"))
    app.router.add_route("*", "/{path:(?s:.*)}", guard.around(_unknown_route, "unknown"))
    return app


def _api(runs: Runs) -> Routes:
    responses, models = ResponseRoutes(runs), ModelRoutes(runs.services.router)
    conversations = ConversationRoutes(runs.services.store)
    return [
        ("POST", "/responses", responses.create),
        ("POST", "/responses/input_tokens", responses.input_tokens),
        ("POST", "/responses/compact", responses.compact),
        ("GET", "/responses/{id}", responses.retrieve),
        ("DELETE", "/responses/{id}", responses.delete),
        ("POST", "/responses/{id}/cancel", responses.cancel),
        ("GET", "/responses/{id}/input_items", responses.input_items),
        ("POST", "/conversations", conversations.create),
        ("GET", "/conversations/{id}", conversations.retrieve),
        ("POST", "/conversations/{id}", conversations.update),
        ("DELETE", "/conversations/{id}", conversations.delete),
        ("GET", "/conversations/{id}/items", conversations.list_items),
        ("POST", "/conversations/{id}/items", conversations.add_items),
        ("GET", "/conversations/{id}/items/{item}", conversations.retrieve_item),
        ("DELETE", "/conversations/{id}/items/{item}", conversations.delete_item),
        ("GET", "/models", models.list),
        ("GET", "/models/{id:.+}", models.retrieve),
    ]


async def _name_the_request(request: web.Request, reply: web.StreamResponse) -> None:
    if current := request_id():
        reply.headers["X-Request-ID"] = current


async def _unknown_route(request: web.Request, grant: Grant) -> web.StreamResponse:
    raise NotFound(
        f"There is no {request.method} {excerpt(request.raw_path, 100)!a}. Callwright serves the "
        "Responses API, at POST /v1/responses."
    )
