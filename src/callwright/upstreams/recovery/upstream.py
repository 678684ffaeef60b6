"""An upstream whose text has no markup left in it: that has become reasoning and calls."""

from contextlib import aclosing
from dataclasses import dataclass

from callwright.config.profiles import Profile
from callwright.protocol.model import Call, Finish, Turn
from callwright.upstreams import special_tokens
from callwright.upstreams.interface import Budget, Deltas, Upstream
from callwright.upstreams.recovery.meaning import Recovery


@dataclass(slots=True)
class Recovering:
    upstream: Upstream
    profile: Profile

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        recovery, patterns = Recovery(turn), self.profile.special_tokens
        async with aclosing(self.upstream.generate(turn, budget)) as batches:
            async for deltas in batches:
                batch = recovery.feed(deltas)
                if batch and isinstance(batch[-1], Finish):  # Calls come only with the end.
                    for call in (one for one in batch if isinstance(one, Call)):
                        call.arguments = special_tokens.restore(call.arguments, patterns)
                yield batch
