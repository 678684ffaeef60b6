"""Several models as one: the next is asked when one fails before it has begun to answer."""

import logging
import time
from contextlib import aclosing

from callwright.errors import Overloaded, UpstreamError
from callwright.upstreams.interface import Deltas, Route, Turn

log = logging.getLogger(__name__)

_REST_SECONDS = 15  # For so long after a failure, a route is tried last.


class Fallbacks:
    def __init__(self, routes: list[Route]) -> None:
        self._routes = routes
        self._rests_until: dict[Route, float] = {}

    async def generate(self, turn: Turn) -> Deltas:
        """Leaves the model that answered in `turn.model`."""
        routes, budget = self._in_order(), turn.budget.left
        for route in routes:
            turn.model, turn.budget.left = route.model, budget
            has_begun = False
            try:
                async with aclosing(route.upstream.generate(turn)) as deltas:
                    async for batch in deltas:
                        has_begun = has_begun or bool(batch)
                        yield batch
                return
            except (UpstreamError, Overloaded) as error:
                self._rests_until[route] = time.monotonic() + _REST_SECONDS
                if has_begun or route is routes[-1]:
                    raise
                log.warning("%s failed with %d. Trying its fallback.", route.model, error.status)

    async def count_tokens(self, turn: Turn) -> int:
        upstream, turn.model = self._in_order()[0]
        return await upstream.count_tokens(turn)

    async def model_names(self) -> list[str]:
        return [route.model for route in self._routes]

    async def close(self) -> None:
        """The upstreams belong to the router."""

    def _in_order(self) -> list[Route]:
        now = time.monotonic()
        return sorted(self._routes, key=lambda route: self._rests_until.get(route, 0) > now)
