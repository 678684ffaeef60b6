"""Puts the parts together, and serves them."""

import asyncio
import errno
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from weakref import WeakSet

from aiohttp import web
from yarl import URL

from callwright.config import Config
from callwright.errors import InvalidRequest, NotFound, SetupError, excerpt
from callwright.grant import Grant
from callwright.runs.intake import Runs
from callwright.runs.run import as_api_error
from callwright.server import access, inspector
from callwright.server.conversations import ConversationRoutes
from callwright.server.models import ModelRoutes
from callwright.server.replies import error_reply, json_reply
from callwright.server.responses import ResponseRoutes
from callwright.server.websocket import Socket
from callwright.services import open_services

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
GrantHandler = Callable[[web.Request, Grant], Awaitable[web.StreamResponse]]

_PREFIXES = ("/v1", "/openai/v1")
_DRAIN_SECONDS = 10


@asynccontextmanager
async def serving(config: Config) -> AsyncIterator[str]:
    """Serves until the block ends, and yields the base URL."""
    access.require_loopback(config.host)
    async with AsyncExitStack() as stack:
        runs = Runs(await stack.enter_async_context(open_services(config)))
        stack.push_async_callback(runs.close, _DRAIN_SECONDS)
        runner = web.AppRunner(
            _application(runs),
            handler_cancellation=True,  # A client that hangs up stops its upstream request.
            access_log=None,
            shutdown_timeout=_DRAIN_SECONDS,
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, config.host, config.port, backlog=2048).start()
        except OSError as fault:
            cause = "the port is in use" if fault.errno == errno.EADDRINUSE else fault.strerror
            message = f"Cannot listen on {config.host}:{config.port}: {cause}. Try another --port."
            raise SetupError(message) from None
        port = runner.addresses[0][1]
        yield str(URL.build(scheme="http", host=config.host, port=port, path="/v1"))


def _application(runs: Runs) -> web.Application:
    services = runs.services
    responses, models = ResponseRoutes(runs), ModelRoutes(services.router)
    conversations = ConversationRoutes(services.store)
    routes: list[tuple[str, str, GrantHandler]] = [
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
    sockets: WeakSet[Socket] = WeakSet()

    async def open_socket(request: web.Request, grant: Grant) -> web.StreamResponse:
        sockets.add(socket := Socket(runs, lambda: nullcontext(access.grant_of(request))))
        return await socket.serve(request)

    async def close_sockets(app: web.Application) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await asyncio.gather(*(socket.close_when_idle() for socket in sockets))

    app = web.Application(client_max_size=services.config.limits.request_bytes)
    app.on_shutdown.append(close_sockets)
    for prefix in _PREFIXES:
        for method, path, handler in [*routes, ("GET", "/responses", open_socket)]:
            app.router.add_route(method, prefix + path, _guarded(handler))
    for path, handler in inspector.data_routes(services.store):
        app.router.add_get(path, _guarded(handler))
    for path in inspector.OPEN_PATHS:
        app.router.add_get(path, inspector.static_file)
    app.router.add_get("/health", _health)
    app.router.add_route("*", "/{path:.*}", _guarded(_unknown_route))
    return app


def _guarded(handler: GrantHandler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request, access.grant_of(request))
        except web.HTTPRequestEntityTooLarge:
            message = f"The request is over the limit of {request.client_max_size} bytes."
            return error_reply(InvalidRequest(message, code="request_too_large", status=413))
        except web.RequestPayloadError:
            return error_reply(InvalidRequest("The body does not fit its Content-Encoding."))
        except ConnectionResetError:
            return web.Response(status=499)  # The client has hung up, so nobody reads this.
        except Exception as fault:
            return error_reply(as_api_error(fault))

    return handle


async def _health(request: web.Request) -> web.Response:
    return json_reply({"status": "ok"})


async def _unknown_route(request: web.Request, grant: Grant) -> web.StreamResponse:
    raise NotFound(
        f"There is no {request.method} {excerpt(request.path, 100)}. Callwright serves the "
        "Responses API, at POST /v1/responses."
    )
