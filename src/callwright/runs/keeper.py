"""Renews this process's leases, and cleans up after processes that no longer do."""

from collections.abc import Callable

from callwright.concurrency.periodic import every
from callwright.concurrency.shutdown import server_stopped
from callwright.loop.services import Services
from callwright.runs.standby import Standby

_TICK_SECONDS = 1


class LeaseKeeper:
    def __init__(self, services: Services, on_lost: Callable[[str], None]) -> None:
        self._store = services.store
        self._on_lost = on_lost
        self._held: set[str] = set()
        self._overdue: set[str] = set()
        self._standby = Standby(services.config.store, self._held, services.quotas.slots)
        self._task = every(_TICK_SECONDS, self._tick)

    def keep(self, response_id: str) -> None:
        self._held.add(response_id)

    def drop(self, response_id: str) -> None:
        self._held.discard(response_id)

    def close(self) -> None:
        self._task.cancel()
        self._standby.close()

    async def _tick(self) -> None:
        await self._renew()
        await self._reclaim()

    async def _renew(self) -> None:
        if held := set(self._held):
            for response_id in (held - await self._store.leases.renew(held)) & self._held:
                self._on_lost(response_id)

    async def _reclaim(self) -> None:
        """Only at the second look: after an outage or a pause, a lease's owner is late too."""
        store, expired = self._store, await self._store.leases.expired()
        seen, self._overdue = self._overdue, {row[1] for row in expired} - self._held
        for tenant, response_id, is_cancelled in expired:
            if response_id not in seen or response_id not in self._overdue:
                continue
            end = ("cancelled", None) if is_cancelled else ("failed", server_stopped().as_failure())
            ending = await store.responses.ending(tenant, response_id, *end)
            await store.database.write_if(store.leases.reclaiming(response_id), *ending)
