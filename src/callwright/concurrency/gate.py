"""A bound on how much work runs at once, and on how much may wait for its turn."""

import asyncio

from callwright.errors import Overloaded


class Gate:
    def __init__(self, work: str, *, running: int, waiting: int, wait_seconds: float) -> None:
        self._work = work
        self._slots = asyncio.Semaphore(running)
        self._places_left = waiting
        self._wait_seconds = wait_seconds

    async def __aenter__(self) -> None:
        if self._slots.locked() and self._places_left <= 0:
            raise self._refusal()
        self._places_left -= 1
        try:
            async with asyncio.timeout(self._wait_seconds):
                await self._slots.acquire()
        except TimeoutError:
            raise self._refusal() from None
        finally:
            self._places_left += 1

    async def __aexit__(self, *fault: object) -> None:
        self._slots.release()

    def _refusal(self) -> Overloaded:
        message = f"Too many {self._work} are waiting. Try again in a moment."
        return Overloaded(message, retry_after=1)
