"""Asks a model, in plain words, which tool a request is for.

A small model knows that far better than it shows in code, where it walks through the tools' list.
"""

from collections.abc import Sequence
from hashlib import sha256

from cachetools import LRUCache

from callwright.errors import excerpt
from callwright.protocol.items import Message, text_of
from callwright.protocol.model import Finish, HistoryItem, Sampling, Sketch, Text, Turn
from callwright.upstreams.interface import Budget, Upstream, whole_reply

_BEGUN = "\nTo do this, I need to call the `"
_SAMPLING = Sampling(max_tokens=24, temperature=0, server_fields={"stop": ["`", "("]})
_SPEAKERS = ("user", "assistant")
_MESSAGES_SHOWN = 3
_CHARACTERS_OF_A_MESSAGE = 1000
_REQUESTS_REMEMBERED = 4096


class Aims:
    def __init__(self) -> None:
        self._paths: LRUCache[bytes, str] = LRUCache(_REQUESTS_REMEMBERED)

    async def of(
        self, turn: Turn, upstream: Upstream, budget: Budget
    ) -> tuple[Sketch | None, Finish | None]:
        """The tool, if it named one, and the end of its reply, if it had to be asked."""
        tools = turn.program_tools.sketches if turn.program_tools else ()
        said = _up_to_the_request(turn.history)
        if len(tools) < 2 or not said:
            return None, None
        question = _question(turn, tools, said)
        key = sha256(repr((turn.model, turn.cache_salt, question.instructions, said)).encode())
        path, finish = self._paths.get(key.digest()), None
        if path is None and not turn.only_counts:
            deltas, finish = await whole_reply(upstream, question, budget)
            path = "".join(one.text for one in deltas if isinstance(one, Text)).strip(" `()")
            self._paths[key.digest()] = path if any(one.name == path for one in tools) else ""
        return next((one for one in tools if one.name == path), None), finish


def _up_to_the_request(history: list[HistoryItem]) -> list[Message]:
    spoken = [one for one in history if isinstance(one, Message) and one.role in _SPEAKERS]
    while spoken and spoken[-1].role != "user":
        spoken.pop()
    return [
        Message(one.role, excerpt(text_of(one.content), _CHARACTERS_OF_A_MESSAGE))
        for one in spoken[-_MESSAGES_SHOWN:]
    ]


def _question(turn: Turn, tools: Sequence[Sketch], said: list[Message]) -> Turn:
    return Turn(
        model=turn.model,
        instructions="You can call these functions:\n\n" + "\n".join(one.brief for one in tools),
        history=[*said, Message("assistant", _BEGUN)],
        continues=True,
        sampling=_SAMPLING,
        cache_salt=turn.cache_salt,
        tenant_mark=turn.tenant_mark,
    )
