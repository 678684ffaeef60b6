"""A turn in two stages: choose what to do, then write the program or the answer.

A small model does well at one narrow job with a worked example, and badly at several in one
prompt: with tools in view, it calls again where it should answer. A direct call is whole after
the first stage.

The first try at a new request is unconstrained, because a model that is held to a list of calls
hardly ever declines. A second try, and any other choice, is held to a schema.
"""

import re
from collections.abc import Sequence
from contextlib import aclosing

from msgspec.structs import replace

from callwright.protocol.encoding import encode
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message
from callwright.protocol.model import (
    RUN_PROGRAM,
    Call,
    Finish,
    Function,
    HistoryItem,
    Text,
    Turn,
)
from callwright.protocol.response import Usage
from callwright.upstreams.interface import Budget, Deltas, Upstream, whole_reply
from callwright.upstreams.prompted import prompts
from callwright.upstreams.recovery import calls_made_in, identity

_PROGRAM_TRIES = 3
_FIRST_FENCE = re.compile(r"```[\w+-]*\n(.*?)(?:\n```|\Z)", re.DOTALL)


class Prompted:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        stages = _Stages(self._upstream, turn, budget)
        calls = await stages.choose()
        if _mean_a_program(calls, turn):
            calls = [await stages.write_program()]
        if calls or stages.finish.reason != "stop":
            yield [*calls, stages.finish]
            return
        answering = stages.within_limit(prompts.to_answer(turn))
        async with aclosing(self._upstream.generate(answering, budget)) as deltas:
            async for batch in deltas:
                if batch and isinstance(batch[-1], Finish):
                    batch[-1].usage.add(stages.finish.usage)
                yield batch


class _Stages:
    def __init__(self, upstream: Upstream, turn: Turn, budget: Budget) -> None:
        self._upstream = upstream
        self._turn = turn
        self._budget = budget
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

    def within_limit(self, stage: Turn) -> Turn:
        if stage.sampling.max_tokens is None:
            return stage
        left = max(1, stage.sampling.max_tokens - self.finish.usage.output_tokens)
        return replace(stage, sampling=replace(stage.sampling, max_tokens=left))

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

    async def _ask(self, stage: Turn) -> str:
        if self.finish.reason != "stop":
            return ""
        deltas, finish = await whole_reply(self._upstream, self.within_limit(stage), self._budget)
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
