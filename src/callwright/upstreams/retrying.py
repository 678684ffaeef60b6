"""Asks again after a request that failed: later, or differently.

It asks until the model has begun to answer. From then on, a fault is final.

A request can provoke a refusal, so what one teaches is never shared between tenants.
"""

import asyncio
import random
from collections.abc import Callable, Hashable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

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
    async def of(self, model: str, learner: Hashable) -> Profile: ...

    def learn(self, model: str, learner: Hashable, settings: dict[str, Any]) -> None: ...

    def doubt(self, model: str) -> None: ...


class Retrying:
    def __init__(self, profiles: Profiles, upstream_for: Callable[[Profile], Upstream]) -> None:
        self._profiles = profiles
        self._upstream_for = upstream_for
        # What got a turn's last request through, by model, so that a re-ask is not refused again.
        self._for_turn: WeakKeyDictionary[Budget, dict[str, dict[str, Any]]] = WeakKeyDictionary()

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        model, learner = turn.model, _learner(turn)
        profile = await self._profiles.of(model, learner)
        tried = self._for_turn.get(budget, {}).get(model, {}) if self._for_turn else {}
        backoff = iter(_BACKOFF_SECONDS)
        lessons: dict[str, Lesson] = {}  # Of several for one refusal, only the last has helped.
        while True:
            has_begun = False
            upstream = self._upstream_for(replace(profile, **tried) if tried else profile)
            try:
                async with aclosing(upstream.generate(turn, budget)) as deltas:
                    async for batch in deltas:
                        has_begun = has_begun or bool(batch)
                        yield batch
                break
            except Setback as setback:
                if has_begun or not budget.left:
                    raise setback.error from None
                if lesson := setback.lesson:
                    tried = tried | lesson.settings
                    lessons[setback.error.message] = lesson
                elif not (
                    setback.is_transient and await _wait(next(backoff, None), setback.retry_after)
                ):
                    raise setback.error from None
                elif setback.may_have_restarted:
                    self._profiles.doubt(model)
                    profile = await self._profiles.of(model, learner)
        for lesson in lessons.values():  # Only now is it shown that they were the cause.
            self._for_turn.setdefault(budget, {})[model] = tried
            if lesson.lasting:
                self._profiles.learn(model, learner, lesson.settings)


def _learner(turn: Turn) -> Hashable:
    """The tenant, and the effort: a server takes other fields from a model that reasons."""
    effort = turn.sampling.reasoning_effort
    return (turn.cache_salt, hash(effort)) if effort else turn.cache_salt


async def _wait(backoff: float | None, demanded: float | None) -> bool:
    """Waits for another try, or says that there will be none."""
    if backoff is None or (demanded or 0) > _LONGEST_WAIT_SECONDS:
        return False
    await asyncio.sleep(backoff * random.uniform(1, 1.5) if demanded is None else demanded)
    return True
