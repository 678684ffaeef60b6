"""Several models as one: the next is asked when one fails before it has begun to answer."""

import logging
import time
from contextlib import aclosing

from msgspec.structs import replace

from callwright.errors import Overloaded, UpstreamError
from callwright.protocol.model import AnsweredBy, Turn
from callwright.upstreams.interface import Budget, Deltas, Route

log = logging.getLogger(__name__)

_REST_SECONDS = 15  # For so long after a failure, a route is tried last.


class Fallbacks:
    def __init__(self, routes: list[Route]) -> None:
        self._routes = routes
        self._rests_until: dict[Route, float] = {}

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        routes, allowed = self._in_order(), budget.left
        for route in routes:
            has_begun = False
            deltas = route.upstream.generate(replace(turn, model=route.model), budget)
            try:
                async with aclosing(deltas):
                    async for batch in deltas:
                        if batch and not has_begun:
                            has_begun, batch = True, [AnsweredBy(route.model), *batch]
                        yield batch
                return
            except (UpstreamError, Overloaded) as error:
                self._rests_until[route] = time.monotonic() + _REST_SECONDS
                if has_begun or route is routes[-1]:
                    raise
                log.warning("%s failed with %d. Trying its fallback.", route.model, error.status)
                budget.refund(allowed - budget.left)

    def _in_order(self) -> list[Route]:
        now = time.monotonic()
        return sorted(self._routes, key=lambda route: self._rests_until.get(route, 0) > now)
