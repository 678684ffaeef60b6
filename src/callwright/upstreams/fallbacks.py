"""Several models as one: the next is asked when one fails before it has begun to answer."""

import logging
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from cachetools import TTLCache
from msgspec.structs import replace

from callwright.errors import Overloaded, Unreachable, UpstreamError
from callwright.protocol.model import AnsweredBy, Turn
from callwright.upstreams.interface import Budget, Deltas, Route

log = logging.getLogger(__name__)

_REST_SECONDS = 15  # For so long after a failure, a route is tried last.
_RESTS_KEPT = 4096
_EVERYBODY = ""

OnAnswer = Callable[[Route], None]


class Fallbacks:
    def __init__(self, routes: list[Route]) -> None:
        self._routes = routes
        self._resting: TTLCache[tuple[Route, str | None], bool] = TTLCache(
            _RESTS_KEPT, _REST_SECONDS
        )

    async def generate(
        self, turn: Turn, budget: Budget, on_answer: OnAnswer | None = None
    ) -> Deltas:
        routes, allowed = self._in_order(turn.cache_salt), budget.left
        for route in routes:
            has_begun = False
            deltas = route.upstream.generate(replace(turn, model=route.model), budget)
            try:
                async with aclosing(deltas):
                    async for batch in deltas:
                        if batch and not has_begun:
                            has_begun, batch = True, [AnsweredBy(route.model), *batch]
                            if on_answer:
                                on_answer(route)
                        yield batch
                return
            except (UpstreamError, Overloaded) as error:
                # A request may provoke a fault, so only its own tenant is steered by it.
                tenant = _EVERYBODY if isinstance(error, Unreachable) else turn.cache_salt
                self._resting[route, tenant] = True
                if has_begun or route is routes[-1]:
                    raise
                log.warning("%s failed with %d. Trying its fallback.", route.model, error.status)
                budget.refund(allowed - budget.left)

    def _in_order(self, tenant: str | None) -> list[Route]:
        def is_resting(route: Route) -> bool:
            return (route, tenant) in self._resting or (route, _EVERYBODY) in self._resting

        return sorted(self._routes, key=is_resting)


@dataclass(slots=True)
class _Watched:
    fallbacks: Fallbacks
    on_answer: OnAnswer

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        return self.fallbacks.generate(turn, budget, self.on_answer)


def watched(route: Route, on_answer: OnAnswer) -> Route:
    """The route for one request, which hears which of its fallbacks begins each answer."""
    if isinstance(route.upstream, Fallbacks):
        return route._replace(upstream=_Watched(route.upstream, on_answer))
    return route
