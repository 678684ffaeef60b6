"""Renews this process's leases, and cleans up after processes that no longer do."""

from collections.abc import Callable

from callwright.concurrency.periodic import every
from callwright.concurrency.shutdown import server_stopped
from callwright.store.store import Store

_TICK_SECONDS = 1


class LeaseKeeper:
    def __init__(self, store: Store, on_lost: Callable[[str], None]) -> None:
        self._store = store
        self._on_lost = on_lost
        self._held: set[str] = set()
        self._task = every(_TICK_SECONDS, self._tick)

    def keep(self, response_id: str) -> None:
        self._held.add(response_id)

    def drop(self, response_id: str) -> None:
        self._held.discard(response_id)

    def close(self) -> None:
        self._task.cancel()

    async def _tick(self) -> None:
        await self._renew()
        await self._reclaim()

    async def _renew(self) -> None:
        if held := set(self._held):
            for response_id in (held - await self._store.leases.renew(held)) & self._held:
                self._on_lost(response_id)

    async def _reclaim(self) -> None:
        store = self._store
        for tenant, response_id, is_cancelled in await store.leases.expired():
            end = ("cancelled", None) if is_cancelled else ("failed", server_stopped().as_failure())
            ending = await store.responses.ending(tenant, response_id, *end)
            await store.database.write_if(store.leases.reclaiming(response_id), *ending)
