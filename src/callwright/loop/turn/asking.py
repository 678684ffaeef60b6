"""Asks the model until a judge takes its reply. The turn's budget bounds how often."""

import asyncio
from contextlib import aclosing
from typing import NamedTuple, Protocol, TypeVar

from callwright.errors import excerpt
from callwright.loop.context import Context
from callwright.loop.turn.building import echo_sampling
from callwright.loop.turn.estimates import tokens_read, tokens_written
from callwright.protocol.model import (
    AnsweredBy,
    Call,
    Channel,
    Finish,
    Rethought,
    SampledWith,
    Text,
    Turn,
)
from callwright.protocol.response import Usage
from callwright.upstreams.interface import Budget

T = TypeVar("T", covariant=True)

_LONGEST_QUOTE = 8000


class Reply(NamedTuple):
    texts: list[Text]
    calls: list[Call]
    finish: Finish

    def said(self, channel: Channel) -> str:
        return "".join([piece.text for piece in self.texts if piece.channel == channel])

    def quoted(self) -> str:
        """For a person who wants to know why it was not taken."""
        calls = [f"{call.name}({call.arguments})" for call in self.calls]
        sent = "\n".join([self.said("output_text").strip(), *calls]).strip()
        return excerpt(sent or self.said("reasoning_text"), _LONGEST_QUOTE)


class Judge(Protocol[T]):
    is_for_client: bool

    def overhear(self, piece: Text | Rethought) -> None:
        """Gets each piece of text as it comes."""

    async def judge(self, turn: Turn, reply: Reply) -> T | Turn:
        """The result, or else the turn with which to ask again."""


async def ask(context: Context, turn: Turn, budget: Budget, judge: Judge[T]) -> T:
    """Raises `BudgetSpent` if no reply is taken."""
    while True:
        verdict = await judge.judge(turn, await _listen(context, turn, budget, judge))
        if not isinstance(verdict, Turn):
            return verdict
        turn = verdict


async def _listen(context: Context, turn: Turn, budget: Budget, judge: Judge[object]) -> Reply:
    texts: list[Text] = []
    calls: list[Call] = []
    writer, allowed = context.writer, budget.left
    try:
        finish = await _read_into(texts, calls, context, turn, budget, judge)
    except BaseException as fault:
        # A model that is hung up on has worked, even if it has sent nothing yet.
        was_stopped = isinstance(fault, asyncio.CancelledError | ConnectionResetError)
        if texts or calls or (was_stopped and budget.left < allowed):
            read, written = _count(context, turn, texts, calls, Usage())
            writer.usage.add(Usage(read, output_tokens=written))
        raise
    _count(context, turn, texts, calls, finish.usage)
    writer.usage.add(finish.usage)
    writer.last_usage, writer.stop_text = finish.usage, finish.stop_text
    return Reply(texts, calls, finish)


def _count(
    context: Context, turn: Turn, texts: list[Text], calls: list[Call], said: Usage
) -> tuple[int, int]:
    read = said.input_tokens or tokens_read(turn)
    written = said.output_tokens or tokens_written(texts, calls)
    context.tab.add(context.writer.response.model, read, written)
    return read, written


async def _read_into(
    texts: list[Text],
    calls: list[Call],
    context: Context,
    turn: Turn,
    budget: Budget,
    judge: Judge[object],
) -> Finish:
    finish = None
    async with aclosing(context.route.upstream.generate(turn, budget)) as batches:
        async for batch in batches:
            for delta in batch:
                if isinstance(delta, Text):
                    texts.append(delta)
                    judge.overhear(delta)
                elif isinstance(delta, Call):
                    calls.append(delta)
                elif isinstance(delta, Finish):
                    finish = delta
                elif isinstance(delta, Rethought):
                    texts[:] = [Text("reasoning_text", delta.text)]
                    judge.overhear(delta)
                elif isinstance(delta, AnsweredBy):
                    context.writer.response.model = delta.model
                elif isinstance(delta, SampledWith) and judge.is_for_client:
                    echo_sampling(context.writer.response, delta.sampling)
            # The last events go out in one write with the terminal one.
            if finish is None and judge.is_for_client:
                await context.watcher.flush()
    assert finish
    return finish
