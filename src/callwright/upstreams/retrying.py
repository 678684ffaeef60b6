"""Asks again after a request that failed: later, or differently.

It asks until the model has begun to answer. From then on, a fault is final.
"""

import asyncio
import random
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from callwright.config.profiles import Profile
from callwright.errors import ApiError
from callwright.protocol.model import Turn
from callwright.upstreams.interface import Budget, Deltas, Upstream

_BACKOFF_SECONDS = (0.2, 0.8)
_LONGEST_WAIT_SECONDS = 20


class Lesson(NamedTuple):
    """The settings of a profile under which a server might take what it refused."""

    settings: dict[str, Any]
    lasting: bool  # False where the cause lies in one request, not in the server.


@dataclass
class Setback(Exception):
    """A request failed. The client gets `error`, unless another try gets past it."""

    error: ApiError
    lesson: Lesson | None = None
    is_transient: bool = False
    retry_after: float | None = None
    may_have_restarted: bool = False  # Then the server may be another now.


class Profiles(Protocol):
    async def of(self, model: str) -> Profile: ...

    def learn(self, model: str, settings: dict[str, Any]) -> None: ...


class Retrying:
    def __init__(self, profiles: Profiles, upstream_for: Callable[[Profile], Upstream]) -> None:
        self._profiles = profiles
        self._upstream_for = upstream_for

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        profile = await self._profiles.of(turn.model)
        backoff = iter(_BACKOFF_SECONDS)
        learned: dict[str, Any] = {}
        while True:
            has_begun = False
            try:
                async with aclosing(self._upstream_for(profile).generate(turn, budget)) as deltas:
                    async for batch in deltas:
                        has_begun = has_begun or bool(batch)
                        yield batch
                break
            except Setback as setback:
                if has_begun or not budget.left:
                    raise setback.error from None
                if lesson := setback.lesson:
                    profile = replace(profile, **lesson.settings)
                    learned |= lesson.settings if lesson.lasting else {}
                elif not (
                    setback.is_transient and await _wait(next(backoff, None), setback.retry_after)
                ):
                    raise setback.error from None
                elif setback.may_have_restarted:
                    profile = await self._profiles.of(turn.model)
        if learned:  # Only now is it shown that they were the cause.
            self._profiles.learn(turn.model, learned)


async def _wait(backoff: float | None, demanded: float | None) -> bool:
    """Waits for another try, or says that there will be none."""
    if backoff is None or (demanded or 0) > _LONGEST_WAIT_SECONDS:
        return False
    await asyncio.sleep(backoff * random.uniform(1, 1.5) if demanded is None else demanded)
    return True
