"""A bound on how much work runs at once, and on how much may wait. Tenants take turns."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from callwright.errors import Overloaded

current_tenant: ContextVar[str] = ContextVar("current_tenant", default="")


class Gate:
    def __init__(
        self, work: str, *, running: int, waiting: int, wait_seconds: float, spare: int = 0
    ) -> None:
        """The `spare` places are beyond `running`, each for a tenant that has no other."""
        self._work = work
        self._running, self._spare = running, spare
        self._waiting, self._wait_seconds = waiting, wait_seconds
        self._inside: Counter[str] = Counter()
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}  # The last served is last.

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        tenant = current_tenant.get()
        if self._has_room_for(tenant):
            self._inside[tenant] += 1
        else:
            await self._wait(tenant)
        try:
            yield
        finally:
            self._leave(tenant)

    def _has_room_for(self, tenant: str) -> bool:
        spare = 0 if tenant in self._inside else self._spare
        return self._inside.total() < self._running + spare

    async def _wait(self, tenant: str) -> None:
        if sum(map(len, self._queues.values())) >= self._waiting:
            raise self._refusal()
        called: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queues.setdefault(tenant, deque()).append(called)
        try:
            await asyncio.wait([called], timeout=self._wait_seconds)
            if not called.done():
                raise self._refusal()
        except BaseException:
            if called.done():
                self._leave(tenant)
            else:
                self._queues[tenant].remove(called)
                if not self._queues[tenant]:
                    del self._queues[tenant]
            raise

    def _leave(self, tenant: str) -> None:
        self._inside[tenant] -= 1
        if not self._inside[tenant]:
            del self._inside[tenant]
        if not self._queues:
            return
        following = min(self._queues, key=self._inside.__getitem__)
        if self._has_room_for(following):
            queue = self._queues.pop(following)
            self._inside[following] += 1
            queue.popleft().set_result(None)
            if queue:
                self._queues[following] = queue

    def _refusal(self) -> Overloaded:
        message = f"Too many {self._work} are waiting. Try again in a moment."
        return Overloaded(message, retry_after=1)
