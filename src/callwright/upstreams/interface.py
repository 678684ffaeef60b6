"""The one thing that an upstream does: it takes a turn, and yields deltas."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from callwright.config.settings import ProgramsMode
from callwright.protocol.model import Delta, Finish, Turn

MAX_REQUESTS_PER_TURN = 6

Deltas = AsyncGenerator[list[Delta], None]
# From the fields of a request and the tenant's cache salt, to the JSON of the server's reply.
Embed = Callable[[dict[str, Any], str], Awaitable[bytes]]


class BudgetSpent(Exception):
    pass


class Budget:
    """Counts the requests of one model turn, whatever they are for and whichever layer asks."""

    def __init__(self) -> None:
        self._spent = 0

    @property
    def left(self) -> int:
        return MAX_REQUESTS_PER_TURN - self._spent

    def spend(self) -> None:
        if not self.left:
            raise BudgetSpent
        self._spent += 1

    def refund(self, requests: int) -> None:
        self._spent -= requests


class Upstream(Protocol):
    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        """Yields what each read brought, even if nothing. Ends with one `Finish`, or raises."""


class Route(NamedTuple):
    upstream: Upstream
    model: str
    programs: ProgramsMode = "asked"
    embed: Embed | None = None  # It has no fallbacks: another model's vectors mean other things.
    name: str | None = None  # Its entry of `[models]`. Two entries may have the same `model`.


async def whole_reply(upstream: Upstream, turn: Turn, budget: Budget) -> tuple[list[Delta], Finish]:
    async with aclosing(upstream.generate(turn, budget)) as batches:
        *deltas, finish = [delta async for batch in batches for delta in batch]
    assert isinstance(finish, Finish)
    return deltas, finish


async def count_tokens(upstream: Upstream, turn: Turn) -> int:
    """The input tokens of the turn's first request."""
    _, finish = await whole_reply(upstream, replace(turn, stream=False, only_counts=True), Budget())
    return finish.usage.input_tokens
