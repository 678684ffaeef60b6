"""Renews this process's leases and slots while its event loop is too busy to.

It is a thread that only looks at the clock, and opens the store for itself when it has to act.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Set
from contextlib import suppress

from callwright.errors import ApiError, SetupError
from callwright.store.opening import open_store

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.5
_LATE_SECONDS = 2
_HUNG_SECONDS = 300  # Then other processes had better take over.


class Standby:
    def __init__(self, location: str, leases: Set[str], slots: Set[str]) -> None:
        """The loop goes on changing the two sets, which are only read here."""
        self._location = location
        self._leases = leases
        self._slots = slots
        self._seen_at = time.monotonic()
        self._closed = threading.Event()
        self._beat()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._next_beat.cancel()
        self._closed.set()

    def _beat(self) -> None:
        self._seen_at = time.monotonic()
        self._next_beat = asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._beat)

    def _is_needed(self) -> bool:
        is_late = _LATE_SECONDS < time.monotonic() - self._seen_at < _HUNG_SECONDS
        return is_late and bool(self._leases or self._slots) and not self._closed.is_set()

    def _watch(self) -> None:
        while not self._closed.wait(_LOOK_SECONDS):
            if self._is_needed():
                try:
                    asyncio.run(self._stand_in())
                except SetupError as fault:
                    log.error("Leases were not renewed while the server was busy: %s", fault)

    async def _stand_in(self) -> None:
        async with open_store(self._location) as store:
            await asyncio.gather(
                # Each by itself, since the loop may have stopped in a commit that locks one.
                *(self._repeat(store.leases.renew, [one]) for one in list(self._leases)),
                self._repeat(store.quotas.renew_slots, list(self._slots)),
            )

    async def _repeat(
        self, renew: Callable[[list[str]], Awaitable[object]], ids: list[str]
    ) -> None:
        while ids and self._is_needed():
            with suppress(ApiError):  # The store has logged why.
                await renew(ids)
            await asyncio.sleep(1)
