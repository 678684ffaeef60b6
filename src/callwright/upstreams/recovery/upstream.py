"""An upstream whose text has no markup left in it: that has become reasoning and calls."""

from contextlib import aclosing
from dataclasses import dataclass

from callwright.concurrency.offload import offload
from callwright.config.profiles import Profile
from callwright.config.spellings import SPELLINGS
from callwright.protocol.model import Call, Finish, Turn
from callwright.upstreams.interface import Budget, Deltas, Upstream
from callwright.upstreams.recovery.habits import Habits
from callwright.upstreams.recovery.meaning import Recovery
from callwright.upstreams.recovery.past_calls import with_calls_as_text
from callwright.upstreams.special_tokens import Restorer


@dataclass(slots=True)
class Recovering:
    upstream: Upstream
    profile: Profile
    habits: Habits

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        profile, habit = self.profile, self.habits.of(turn)
        spelling = SPELLINGS.get(profile.past_calls) or SPELLINGS.get(habit.past_calls or "")
        shown = with_calls_as_text(turn, spelling) if spelling else turn
        recovery = Recovery(turn, opens_reasoning=profile.opens_reasoning or habit.opens_reasoning)
        restorer = Restorer(profile.special_tokens)
        async with aclosing(self.upstream.generate(shown, budget)) as batches:
            async for deltas in batches:
                seconds = recovery.seconds_for(deltas)
                batch = restorer.feed(await offload(recovery.feed, deltas, seconds=seconds))
                if batch and isinstance(finish := batch[-1], Finish):
                    habit.note_calls([one for one in batch if isinstance(one, Call)])
                    if turn.stream and finish.reason == "stop":
                        habit.opens_reasoning = recovery.needs_waiting
                yield batch
