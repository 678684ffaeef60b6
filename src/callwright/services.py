"""What all the responses of one process share."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from callwright.audit import Audit
from callwright.config import Config
from callwright.errors import SetupError
from callwright.mcp.addresses import AddressGuard
from callwright.mcp.pool import McpPool
from callwright.mcp.servers import Servers
from callwright.sandbox.pool import Sandbox
from callwright.seal import Seal
from callwright.store.sealing_key import sealing_key
from callwright.store.sqlite import SqliteDatabase
from callwright.store.tables import Store
from callwright.tools.catalogs import Catalogs
from callwright.upstreams.routing import Router, open_router


@dataclass(slots=True)
class Services:
    config: Config
    store: Store
    seal_for: Callable[[str], Seal]
    router: Router
    catalogs: Catalogs
    sandbox: Sandbox
    mcp_servers: Servers
    mcp_pool: McpPool
    audit: Audit


@asynccontextmanager
async def open_services(config: Config) -> AsyncIterator[Services]:
    mcp_servers = Servers(config.mcp, AddressGuard(config.allow_mcp))
    if "://" in config.store:
        raise SetupError("The store must be the path of a SQLite file.")
    async with AsyncExitStack() as stack:
        audit = stack.enter_context(closing(Audit(config.audit)))
        database = SqliteDatabase(Path(config.store))
        stack.push_async_callback(database.close)
        seal_for = lru_cache(maxsize=1024)(partial(Seal, await sealing_key(database)))
        router = await open_router(config.upstream)
        stack.push_async_callback(router.close)
        sandbox = Sandbox(config.limits)
        stack.push_async_callback(sandbox.close)
        mcp_pool = McpPool(config.mcp, config.limits.tools)
        stack.push_async_callback(mcp_pool.close)
        catalogs = Catalogs(config.limits.tools)
        store = Store(database)
        yield Services(
            config, store, seal_for, router, catalogs, sandbox, mcp_servers, mcp_pool, audit
        )
