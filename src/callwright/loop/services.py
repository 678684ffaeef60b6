"""What all the responses of one process share."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

from callwright.auth.locker import Locker
from callwright.auth.quotas import Quotas
from callwright.auth.seal import Seal
from callwright.concurrency.periodic import every
from callwright.concurrency.shutdown import Shutdown
from callwright.config.settings import Config
from callwright.loop.transcript.paused import PausedTranscripts
from callwright.mcp.addresses import AddressGuard
from callwright.mcp.pool import McpPool
from callwright.mcp.servers import Servers
from callwright.protocol.items import Item
from callwright.sandbox.pool import Sandbox
from callwright.store.backlog import work_off
from callwright.store.retention import delete_older_than
from callwright.store.sealing_key import sealing_key
from callwright.store.store import Store
from callwright.telemetry.audit import Audit
from callwright.telemetry.observer import Observer
from callwright.tools.cache import ToolCache
from callwright.upstreams.routing import Router, open_router

T = TypeVar("T")

_LOCKER_DAYS = 1
_SWEEP_SECONDS = 60


@dataclass(slots=True)
class Services:
    config: Config
    store: Store
    seal_for: Callable[[str], Seal]
    router: Router
    tool_cache: ToolCache
    sandbox: Sandbox
    paused: PausedTranscripts
    mcp_servers: Servers
    mcp_pool: McpPool
    audit: Audit
    quotas: Quotas
    observer: Observer
    shutdown: Shutdown

    def locker(self, tenant: str, kind: type[T], purpose: str, *secret: str) -> Locker[T]:
        days = min(_LOCKER_DAYS, self.config.retention_days or _LOCKER_DAYS)
        seal = self.seal_for(tenant).under(purpose, *secret)
        return Locker(self.store.lockers, seal, kind, seconds=int(days * 86400))

    def program_lockers(self, tenant: str) -> Callable[[str], Locker[list[Item]]]:
        return partial(self.locker, tenant, list[Item], "program")


@asynccontextmanager
async def open_services(config: Config, store: Store) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        services = Services(
            config,
            store,
            seal_for=lru_cache(maxsize=1024)(partial(Seal, await sealing_key(store.database))),
            tool_cache=ToolCache(config.limits.tools),
            mcp_servers=Servers(config.mcp, AddressGuard(config.allow_mcp)),
            audit=Audit(config.audit),
            observer=stack.enter_context(closing(Observer(config.otlp_endpoint))),
            quotas=stack.enter_context(closing(Quotas(store.quotas))),
            router=await stack.enter_async_context(open_router(config)),
            shutdown=Shutdown(),
            sandbox=Sandbox(config.limits),
            paused=PausedTranscripts(),
            mcp_pool=McpPool(config.mcp, config.limits.tools),
        )
        stack.push_async_callback(services.sandbox.close)
        stack.push_async_callback(services.mcp_pool.close)
        stack.callback(every(_SWEEP_SECONDS, store.lockers.sweep).cancel)
        stack.callback(every(_SWEEP_SECONDS, partial(work_off, store)).cancel)
        if days := config.retention_days:
            pause = min(60, days * 86400 / 2)
            stack.callback(every(pause, partial(delete_older_than, store.database, days)).cancel)
        yield services
