"""Once the server is told to stop, responses have until a deadline to end by themselves."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from callwright.errors import ApiError

T = TypeVar("T")


def server_stopped() -> ApiError:
    return ApiError("The server stopped before the response had ended.", status=503)


class Shutdown:
    def __init__(self) -> None:
        self._deadline: float | None = None
        self._limits: set[asyncio.Timeout] = set()

    def begin(self, seconds: float) -> None:
        self._deadline = asyncio.get_running_loop().time() + seconds
        for limit in self._limits:
            limit.reschedule(self._deadline)

    async def bound(self, work: Awaitable[T]) -> T:
        self._limits.add(limit := asyncio.timeout_at(self._deadline))
        try:
            async with limit:
                return await work
        except TimeoutError:
            if limit.expired():
                raise server_stopped() from None
            raise
        finally:
            self._limits.remove(limit)
