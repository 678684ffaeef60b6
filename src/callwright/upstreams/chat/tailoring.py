"""Takes out of a turn what its model would refuse, and says which settings were really used."""

from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from callwright.config.profiles import Profile
from callwright.protocol.model import SampledWith, Sampling, Turn
from callwright.upstreams.chat.images import with_notes_for_images
from callwright.upstreams.interface import Budget, Deltas, Upstream


@dataclass(slots=True)
class Tailored:
    upstream: Upstream
    profile: Profile

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        profile = self.profile
        if not profile.images or profile.past_images != "all":
            turn = replace(turn, history=with_notes_for_images(turn.history, profile))
        sampling = _accepted(turn, profile)
        if sampling == turn.sampling:
            return self.upstream.generate(turn, budget)
        return self._announced(replace(turn, sampling=sampling), budget)

    async def _announced(self, turn: Turn, budget: Budget) -> Deltas:
        has_begun = False
        async with aclosing(self.upstream.generate(turn, budget)) as deltas:
            async for batch in deltas:
                if batch and not has_begun:
                    has_begun, batch = True, [SampledWith(turn.sampling), *batch]
                yield batch


def _accepted(turn: Turn, profile: Profile) -> Sampling:
    sampling = turn.sampling
    if not profile.temperature_fields:
        sampling = replace(sampling, temperature=None, top_p=None)
    if not profile.penalty_fields:
        sampling = replace(sampling, presence_penalty=None, frequency_penalty=None)
    beside_tools = profile.effort_beside_tools if turn.functions else "as_asked"
    if beside_tools == "none":
        return replace(sampling, reasoning_effort="none")
    if beside_tools == "omitted" or not profile.reasoning_effort_field:
        return replace(sampling, reasoning_effort=None)
    return sampling
