"""An upstream whose text has no markup left in it: that has become reasoning and calls."""

from contextlib import aclosing
from dataclasses import dataclass

from callwright.config.profiles import Profile
from callwright.config.spellings import SPELLINGS
from callwright.protocol.model import Call, Finish, Turn
from callwright.upstreams import special_tokens
from callwright.upstreams.interface import Budget, Deltas, Upstream
from callwright.upstreams.recovery.habits import Habits
from callwright.upstreams.recovery.meaning import Recovery
from callwright.upstreams.recovery.past_calls import with_calls_as_text


@dataclass(slots=True)
class Recovering:
    upstream: Upstream
    profile: Profile
    habits: Habits

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        recovery, patterns = Recovery(turn), self.profile.special_tokens
        habit = self.habits.of(turn)
        spelling = SPELLINGS.get(self.profile.past_calls) or SPELLINGS.get(habit.past_calls or "")
        shown = with_calls_as_text(turn, spelling) if spelling else turn
        async with aclosing(self.upstream.generate(shown, budget)) as batches:
            async for deltas in batches:
                batch = recovery.feed(deltas)
                if batch and isinstance(batch[-1], Finish):  # Calls come only with the end.
                    for call in (one for one in batch if isinstance(one, Call)):
                        call.arguments = special_tokens.restore(call.arguments, patterns)
                        habit.note(call)
                yield batch
