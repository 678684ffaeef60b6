"""The one loop behind `run`, `arun`, `stream` and `astream`: do what the history leaves open.

That is a round of calls, or else a request. So going on from a pause or an error is the ordinary
path. Whatever ends the loop, each call that has begun has an answer in the history.
"""

import asyncio
import sys
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from openai import APIConnectionError, APIError, APIStatusError
from openai.types import Model

from callwright.client.calls import Call, Pending, PendingFunction, as_decision
from callwright.client.events import Event, Reader, retold
from callwright.client.exchange import Exchange, Result, RunError
from callwright.client.resumption import Resumption
from callwright.client.waiting import Waiting

Events = AsyncGenerator[Event, None]

_ENDS = ("response.completed", "response.incomplete", "response.failed")


@dataclass
class Loop:
    exchange: Exchange
    waiting: Waiting
    model: str | None
    confirm: Callable[[Call], object] | None  # Without it, a call that needs one pauses the run.
    concurrency: int
    owns_client: bool

    def __post_init__(self) -> None:
        self._history = self.exchange.history
        self._resumption = Resumption(self.exchange, self.waiting)

    async def result(self) -> Result[Any]:
        async for _ in self.events(is_streamed=False):
            pass
        assert self.exchange.result
        return self.exchange.result

    async def events(self, *, is_streamed: bool) -> AsyncGenerator[Event | Result[Any], None]:
        with self._history.carried_by_errors():
            try:
                async with aclosing(self._go_on(is_streamed)) as events:
                    async for event in events:
                        with self._resumption.idle():
                            yield event
            finally:
                await self.waiting.complete(self._close)
        assert self.exchange.result
        yield self.exchange.result

    async def _go_on(self, is_streamed: bool) -> Events:
        exchange, history, waiting = self.exchange, self._history, self.waiting
        if not self.model:
            self.model = _only((await waiting.on(waiting.client.models.list())).data)
        done, is_answered = await self._resumption.join()
        for event in retold(done, history):
            yield event
        if is_answered:
            exchange.conclude(history.items)
        while not exchange.result:
            await self._resumption.save()
            calls = exchange.round()
            ready = await self._decided(calls)
            if calls and not ready:
                exchange.pause(call for call in calls if call.is_undecided)
                return
            async with aclosing(self._answer(ready) if ready else self._ask(is_streamed)) as step:
                async for event in step:
                    yield event

    async def _ask(self, is_streamed: bool) -> Events:
        exchange, waiting = self.exchange, self.waiting
        request = exchange.request(self._resumption.id)
        request["model"] = self.model
        if not is_streamed:
            exchange.read(await waiting.on(waiting.client.responses.create(**request)))
            return
        stream = await waiting.on(waiting.client.responses.create(stream=True, **request))
        reader, response = Reader(self._history), None
        try:
            async for sent in waiting.over(stream):
                if sent.type in _ENDS:
                    response = sent.response
                elif event := reader.read(sent):
                    yield event
        except (APIConnectionError, APIStatusError):
            raise
        except APIError as fault:  # The SDK raises at the event before `response.failed`.
            raise exchange.ended_badly(reader.items, "failed", fault.message) from None
        finally:
            await waiting.on(stream.close())
        if response is None:
            raise RunError("The server's stream ended before the response did.")
        exchange.read(response)

    async def _answer(self, calls: list[Pending]) -> Events:
        waiting, is_alone = self.waiting, 1 in (len(calls), self.concurrency)
        begun: list[PendingFunction] = []  # Until their answers are in the history.
        running: dict[Any, PendingFunction] = {}
        try:
            for call in calls:
                if isinstance(call, PendingFunction):
                    yield call.call
                    if not await self._resumption.may_begin(call):
                        call.give_up()
                    elif not call.answer:
                        begun.append(call)
                        running[waiting.start(call, is_alone=is_alone)] = call
                if call not in running.values():  # It was answered without running.
                    for event in await self._note(call):
                        yield event
                may_stay = 0 if call is calls[-1] else self.concurrency - 1
                while len(running) > may_stay:
                    future = await waiting.first_of(running)
                    future.result()  # Such as the `SystemExit` of a tool.
                    begun.remove(done := running.pop(future))
                    for event in await self._note(done):
                        yield event
        finally:
            is_cancelled = isinstance(sys.exception(), asyncio.CancelledError)
            try:
                await waiting.end(running, cancel=is_cancelled)
            finally:
                self._history.add(call.answer or call.give_up() for call in begun)

    async def _decided(self, calls: list[Pending]) -> list[Pending]:
        """Those that can be answered now. One that needs no decision may count on those that do."""
        for call in calls:
            if self.confirm and call.to_confirm and not call.decision:
                call.decide(as_decision(await self.waiting.on(self.confirm(call.to_confirm))))
        is_whole = not any(call.is_undecided for call in calls)
        return [call for call in calls if is_whole or call.decision]

    async def _note(self, call: Pending) -> list[Event]:
        assert call.answer
        self._history.add([call.answer])
        await self._resumption.save()
        events = list(retold([call.answer], self._history))
        return events[1:] if isinstance(call, PendingFunction) else events  # Its call was told.

    async def _close(self) -> None:
        try:
            await self._resumption.leave()
        finally:
            if self.owns_client:
                await self.waiting.on(self.waiting.client.close())


def _only(models: Sequence[Model]) -> str:
    if len(models) != 1:
        names = ", ".join(model.id for model in models[:10]) or "none"
        raise ValueError(f"Pass `model=`. The server lists: {names}.")
    return models[0].id
