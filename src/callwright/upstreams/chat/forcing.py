"""Gets a forced call from servers whose `tool_choice` does not get one.

Ollama ignores it. llama.cpp only forbids the model to stop, so one that would rather talk goes on
until the context is full. Both can force JSON, and the prompted mode asks for calls as JSON.
"""

from collections.abc import Awaitable, Callable
from contextlib import aclosing

from callwright.profiles import Profile
from callwright.protocol.items import Message
from callwright.protocol.response import Usage
from callwright.upstreams.interface import Deltas, Finish, Text, Turn

_REQUESTS_KEPT = 3  # Until then, the model gets its tools in the form that it was trained on.
_MOST_TALK = 1000  # Characters before a forced call.


def is_due(turn: Turn, profile: Profile) -> bool:
    """Whether to ask for this forced call through the prompted mode."""
    if not (turn.must_call and turn.corrections and profile.response_format == "json_schema"):
        return False
    if profile.required_lets_talk:
        said = (one.content for one in turn.corrections if isinstance(one, Message))
        return any(len(text) > _MOST_TALK for text in said)
    return not profile.required_choice and turn.budget.left <= _REQUESTS_KEPT


async def interrupted(deltas: Deltas, count_input: Callable[[], Awaitable[int | None]]) -> Deltas:
    """Ends a streamed reply that only talks. No usage comes, so a piece counts as a token."""
    talk = pieces = 0
    async with aclosing(deltas):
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
    read = await count_input() or 0
    yield [Finish("stop", Usage(read, output_tokens=pieces, total_tokens=read + pieces))]
