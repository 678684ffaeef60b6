"""An upstream that takes only so many requests at once. Others wait, within bounds."""

from contextlib import aclosing
from typing import Any

from callwright.concurrency.gate import Gate
from callwright.protocol.model import Turn
from callwright.upstreams.interface import Budget, Deltas, Embed, Upstream


class Queued:
    def __init__(self, upstream: Upstream, gate: Gate) -> None:
        self._upstream = upstream
        self._gate = gate

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        async with self._gate.place(), aclosing(self._upstream.generate(turn, budget)) as deltas:
            async for batch in deltas:
                yield batch


def queued_embed(embed: Embed, gate: Gate) -> Embed:
    async def in_turn(fields: dict[str, Any], cache_salt: str) -> bytes:
        async with gate.place():
            return await embed(fields, cache_salt)

    return in_turn
