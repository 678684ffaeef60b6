"""Offers more tools than a server takes: the rest are listed in the prompt, behind one function."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.model import Call, Delta, Function, Turn
from callwright.upstreams.interface import Budget, Deltas, Upstream

_RELAY = "call_listed_tool"


class _Relayed(Struct):
    name: str
    arguments: Raw = Raw(b"{}")


@dataclass(slots=True)
class ManyTools:
    upstream: Upstream
    most: int

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        if len(turn.functions) <= self.most:
            return self.upstream.generate(turn, budget)
        if turn.forced_name:
            forced = [one for one in turn.functions if one.name == turn.forced_name]
            return self.upstream.generate(replace(turn, functions=forced), budget)
        return self._relaying(turn, budget)

    async def _relaying(self, turn: Turn, budget: Budget) -> Deltas:
        declared, listed = turn.functions[: self.most - 1], turn.functions[self.most - 1 :]
        instructions = "\n\n".join(filter(None, [turn.instructions, _listing(listed)]))
        turn = replace(turn, instructions=instructions, functions=[*declared, _relay(listed)])
        async with aclosing(self.upstream.generate(turn, budget)) as deltas:
            async for batch in deltas:
                yield [_unwrapped(delta) for delta in batch]


def _listing(functions: Sequence[Function]) -> str:
    lines = (
        encode({"name": one.name, "description": one.description, "parameters": one.parameters})
        for one in functions
    )
    return "\n".join([f"You also have these tools. Call them through {_RELAY}.", *lines])


def _relay(functions: Sequence[Function]) -> Function:
    properties = {
        "name": {"type": "string", "enum": [one.name for one in functions]},
        "arguments": {"type": "object", "description": "What that tool's parameters ask for."},
    }
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return Function(_RELAY, "Calls one of the tools that the instructions list.", parameters)


def _unwrapped(delta: Delta) -> Delta:
    if not (isinstance(delta, Call) and delta.name == _RELAY):
        return delta
    try:
        relayed = msgspec.json.decode(delta.arguments, type=_Relayed)
    except DECODE_FAULTS:
        return delta
    return Call(relayed.name, bytes(relayed.arguments).decode())
