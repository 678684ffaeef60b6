"""An upstream that takes only so many requests at once. Others wait, within bounds."""

from contextlib import aclosing

from callwright.gate import Gate
from callwright.upstreams.interface import Deltas, Turn, Upstream


class Queued:
    def __init__(self, upstream: Upstream, gate: Gate) -> None:
        self._upstream = upstream
        self._gate = gate

    async def generate(self, turn: Turn) -> Deltas:
        async with self._gate, aclosing(self._upstream.generate(turn)) as deltas:
            async for batch in deltas:
                yield batch

    async def count_tokens(self, turn: Turn) -> int:
        async with self._gate:
            return await self._upstream.count_tokens(turn)

    async def model_names(self) -> list[str]:
        return await self._upstream.model_names()

    async def close(self) -> None:
        await self._upstream.close()
