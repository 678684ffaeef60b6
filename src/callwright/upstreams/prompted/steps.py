"""A turn in two steps: choose what to do, then write the program or the answer.

A small model does well at one narrow job with a worked example, and badly at several in one
prompt: with tools in view, it calls again where it should answer. A direct call is whole after
the first step.

The first try at a new request is unconstrained, because a model that is held to a list of calls
hardly ever declines. A second try, and any other choice, is held to a schema.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import aclosing

from msgspec.structs import replace

from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message
from callwright.protocol.response import Usage
from callwright.schema.repair import encode
from callwright.upstreams.interface import (
    RUN_PROGRAM,
    Call,
    Delta,
    Deltas,
    Finish,
    Function,
    HistoryItem,
    Text,
    Turn,
)
from callwright.upstreams.prompted import prompts
from callwright.upstreams.recovery import calls_made_in, identity

Complete = Callable[[Turn], Deltas]

_PROGRAM_TRIES = 3
_FIRST_FENCE = re.compile(r"```[\w+-]*\n(.*?)(?:\n```|\Z)", re.DOTALL)


async def generate(turn: Turn, complete: Complete) -> Deltas:
    steps = _Steps(turn, complete)
    calls = await steps.choose()
    if _mean_a_program(calls, turn):
        calls = [await steps.write_program()]
    if calls or steps.finish.reason != "stop":
        yield [*calls, steps.finish]
        return
    async with aclosing(complete(steps.within_limit(prompts.to_answer(turn)))) as deltas:
        async for batch in deltas:
            if batch and isinstance(batch[-1], Finish):
                batch[-1].usage.add(steps.finish.usage)
            yield batch


class _Steps:
    def __init__(self, turn: Turn, complete: Complete) -> None:
        self._turn = turn
        self._complete = complete
        self._recent = _since_last_request(turn.history)
        self.finish = Finish("stop", Usage())

    async def choose(self) -> list[Call]:
        """The calls that the model picks. None means that it will answer."""
        turn = self._turn
        outcomes = _program_outcomes(self._recent)
        if turn.program_tools and outcomes[-1:] == [False] and len(outcomes) < _PROGRAM_TRIES:
            return [Call(RUN_PROGRAM, "")]
        options = self._options(may_program=turn.must_call or not outcomes)
        if not options:
            return []
        if turn.must_call and turn.program_tools and len(turn.functions) == 1:
            return [Call(RUN_PROGRAM, "")]
        if not (turn.must_call or turn.program_tools or turn.corrections or self._recent):
            calls = calls_made_in(await self._ask(prompts.to_call(turn, options)))
            if all(call.name for call in calls):
                return calls
        answer = None if turn.must_call else prompts.answer_function(options)
        text = await self._ask(prompts.to_choose(turn, options, answer))
        calls = [call for call in calls_made_in(text) if call.name]
        if answer is None:
            return calls
        # A model that asks for a result that it already has is ready to answer.
        made = [one for one in self._recent if isinstance(one, FunctionCall)]
        done = {identity(Call(one.name, one.arguments)) for one in made}
        return [call for call in calls if call.name != answer.name and identity(call) not in done]

    async def write_program(self) -> Call:
        text = await self._ask(prompts.to_program(self._turn))
        fenced = _FIRST_FENCE.search(text)
        return Call(RUN_PROGRAM, encode({"code": (fenced[1] if fenced else text).strip()}))

    def within_limit(self, step: Turn) -> Turn:
        if step.sampling.max_tokens is None:
            return step
        left = max(1, step.sampling.max_tokens - self.finish.usage.output_tokens)
        return replace(step, sampling=replace(step.sampling, max_tokens=left))

    def _options(self, *, may_program: bool) -> Sequence[Function]:
        """Picking a tool that only programs may call is how a small model picks a program."""
        turn = self._turn
        functions = [one for one in turn.functions if turn.forced_name in (None, one.name)]
        if not turn.program_tools or turn.forced_name not in (None, RUN_PROGRAM):
            return functions
        direct = [one for one in functions if one.name != RUN_PROGRAM]
        if not may_program:
            return direct
        indirect = [one for one in turn.program_tools.functions if one not in direct]
        return [*direct, *indirect, prompts.PROGRAM_FUNCTION]

    async def _ask(self, step: Turn) -> str:
        if self.finish.reason != "stop":
            return ""
        deltas: list[Delta] = []
        async with aclosing(self._complete(self.within_limit(step))) as batches:
            async for batch in batches:
                deltas += batch
        finish = deltas.pop()
        assert isinstance(finish, Finish)
        self.finish.usage.add(finish.usage)
        self.finish.reason = finish.reason
        return "".join(
            delta.text
            for delta in deltas
            if isinstance(delta, Text) and delta.channel == "output_text"
        )


def _mean_a_program(calls: list[Call], turn: Turn) -> bool:
    if not turn.program_tools:
        return False
    direct = {function.name for function in turn.functions}
    indirect = {function.name for function in turn.program_tools.functions} - direct
    return any(call.name == RUN_PROGRAM or call.name in indirect for call in calls)


def _since_last_request(history: list[HistoryItem]) -> list[HistoryItem]:
    for index in reversed(range(len(history))):
        item = history[index]
        if isinstance(item, Message) and item.role == "user":
            return history[index + 1 :]
    return history


def _program_outcomes(items: list[HistoryItem]) -> list[bool]:
    """Whether each program succeeded."""
    programs = {
        one.call_id for one in items if isinstance(one, FunctionCall) and one.name == RUN_PROGRAM
    }
    return [
        item.status != "incomplete"
        for item in items
        if isinstance(item, FunctionCallOutput) and item.call_id in programs
    ]
