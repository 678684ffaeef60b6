"""Gets a forced call from servers whose `tool_choice` does not get one.

Ollama ignores it. llama.cpp only forbids the model to stop, so one that would rather talk goes on
until the context is full. Both can force JSON, and the prompted mode asks for calls as JSON.
"""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from callwright.config.profiles import Profile
from callwright.protocol.items import Message
from callwright.protocol.model import Finish, Text, Turn
from callwright.protocol.response import Usage
from callwright.upstreams.interface import Budget, Deltas, Upstream
from callwright.upstreams.prompted.upstream import forced_by_schema

_REQUESTS_KEPT = 3  # Until then, the model gets its tools in the form that it was trained on.
_MOST_TALK = 1000  # Characters before a forced call.


@dataclass(slots=True)
class Forcing:
    upstream: Upstream
    profile: Profile
    count_prompt: Callable[[Turn], Awaitable[int | None]]

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        if turn.must_call and self._has_tried_enough(turn, budget):
            return forced_by_schema(self.upstream, turn, self.profile, budget)
        if turn.must_call and self.profile.required_lets_talk:
            return self._interrupted(turn, budget)
        return self.upstream.generate(turn, budget)

    def _has_tried_enough(self, turn: Turn, budget: Budget) -> bool:
        profile = self.profile
        if not (turn.corrections and profile.response_format == "json_schema"):
            return False
        if profile.required_lets_talk:
            said = (one.content for one in turn.corrections if isinstance(one, Message))
            return any(len(text) > _MOST_TALK for text in said)
        return not profile.required_choice and budget.left <= _REQUESTS_KEPT

    async def _interrupted(self, turn: Turn, budget: Budget) -> Deltas:
        """Ends a reply that only talks. No usage comes, so a piece counts as a token."""
        talk = pieces = 0
        async with aclosing(self.upstream.generate(replace(turn, stream=True), budget)) as deltas:
            async for batch in deltas:
                yield batch
                for delta in batch:
                    if isinstance(delta, Finish):
                        return
                    if isinstance(delta, Text):
                        pieces += 1
                        talk += len(delta.text) if delta.channel == "output_text" else 0
                if talk > _MOST_TALK:
                    break
        read = await self.count_prompt(turn) or 0
        yield [Finish("stop", Usage(read, output_tokens=pieces, total_tokens=read + pieces))]
