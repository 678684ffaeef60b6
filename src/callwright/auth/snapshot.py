"""A copy of something that changes elsewhere. However many ask, one load runs at a time."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Snapshot(Generic[T]):
    def __init__(
        self, first: T, load: Callable[[T], Awaitable[T]], *, max_age: float, pause: float
    ) -> None:
        """`load` gets the copy that it replaces. Two loads begin at least `pause` apart."""
        self._value = first
        self._load = load
        self._max_age = max_age
        self._pause = pause
        self._as_of = self._tried_at = -math.inf
        self._loading: asyncio.Task[None] | None = None

    async def recent(self) -> T:
        return await self._no_older_than(time.monotonic() - self._max_age)

    async def current(self) -> T:
        return await self._no_older_than(time.monotonic())

    async def _no_older_than(self, moment: float) -> T:
        while self._as_of < moment:
            self._loading = self._loading or asyncio.create_task(self._reload())
            await asyncio.shield(self._loading)
        return self._value

    async def _reload(self) -> None:
        try:
            await asyncio.sleep(max(0, self._tried_at + self._pause - time.monotonic()))
            self._tried_at = time.monotonic()
            self._value = await self._load(self._value)
            self._as_of = self._tried_at
        finally:
            self._loading = None
