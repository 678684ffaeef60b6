"""Puts the parts together, serves them, and lets responses end before it stops."""

import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from callwright.auth.credentials import Credentials
from callwright.config.settings import Config
from callwright.loop.services import open_services
from callwright.runs.intake import Runs
from callwright.server.access import Access
from callwright.server.listening import BACKLOG, base_url, listen
from callwright.server.routes import application
from callwright.store.opening import open_store


@asynccontextmanager
async def serving(config: Config, listener: socket.socket | None = None) -> AsyncIterator[str]:
    """Serves until the block ends, and yields the base URL."""
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(open_store(config.store))
        access = Access(Credentials(store.keys, config.issuers))
        await access.require_safe_address(config.host)
        listener = stack.enter_context(listener or listen(config))
        runs = Runs(await stack.enter_async_context(open_services(config, store)))
        stack.push_async_callback(runs.close)
        runner = web.AppRunner(
            application(runs, access),
            handler_cancellation=True,  # A client that hangs up stops its upstream request.
            access_log=None,
            max_field_size=32 * 1024,  # An OIDC token that lists its user's groups is long.
            shutdown_timeout=config.longest_stop_seconds,
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        stack.callback(runs.services.shutdown.begin, config.drain_seconds)
        await web.SockSite(runner, listener, backlog=BACKLOG).start()
        yield base_url(config, listener)
