"""Puts the parts together, and serves them."""

import errno
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import lru_cache, partial
from pathlib import Path

from aiohttp import web
from yarl import URL

from callwright.config import Config
from callwright.errors import InvalidRequest, NotFound, SetupError, excerpt
from callwright.runs import Runs, as_api_error
from callwright.sandbox.pool import Sandbox
from callwright.seal import Seal
from callwright.server import access
from callwright.server.api import Api
from callwright.server.replies import error_reply, json_reply
from callwright.store.responses import ResponseStore
from callwright.store.sealing_key import sealing_key
from callwright.store.sqlite import SqliteDatabase
from callwright.tools.catalog import Catalogs
from callwright.upstreams.routing import open_router

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
TenantHandler = Callable[[web.Request, str], Awaitable[web.StreamResponse]]

_PREFIXES = ("/v1", "/openai/v1")
_DRAIN_SECONDS = 10


@asynccontextmanager
async def serving(config: Config) -> AsyncIterator[str]:
    """Serves until the block ends, and yields the base URL."""
    access.require_loopback(config.host)
    async with AsyncExitStack() as stack:
        runs = await _open_runs(config, stack)
        runner = web.AppRunner(
            _application(Api(runs, config.keep_alive_seconds), config),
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


async def _open_runs(config: Config, stack: AsyncExitStack) -> Runs:
    if "://" in config.store:
        raise SetupError("The store must be the path of a SQLite file.")
    database = SqliteDatabase(Path(config.store))
    stack.push_async_callback(database.close)
    seal_for = lru_cache(maxsize=1024)(partial(Seal, await sealing_key(database)))
    router = await open_router(config.upstream)
    stack.push_async_callback(router.close)
    limits = config.limits
    sandbox = Sandbox(limits)
    stack.push_async_callback(sandbox.close)
    return Runs(router, ResponseStore(database), sandbox, Catalogs(limits.tools), seal_for, limits)


def _application(api: Api, config: Config) -> web.Application:
    app = web.Application(client_max_size=config.limits.request_bytes)
    routes: list[tuple[str, str, TenantHandler]] = [
        ("POST", "/responses", api.create_response),
        ("GET", "/responses/{id}", api.retrieve_response),
        ("DELETE", "/responses/{id}", api.delete_response),
        ("GET", "/responses/{id}/input_items", api.list_input_items),
        ("GET", "/models", api.list_models),
        ("GET", "/models/{id:.+}", api.retrieve_model),
    ]
    for prefix in _PREFIXES:
        for method, path, handler in routes:
            app.router.add_route(method, prefix + path, _guarded(handler))
    app.router.add_get("/health", _health)
    app.router.add_route("*", "/{path:.*}", _guarded(_unknown_route))
    return app


def _guarded(handler: TenantHandler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request, access.tenant_of(request))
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


async def _unknown_route(request: web.Request, tenant: str) -> web.StreamResponse:
    raise NotFound(
        f"There is no {request.method} {excerpt(request.path, 100)}. Callwright serves the "
        "Responses API, at POST /v1/responses."
    )
