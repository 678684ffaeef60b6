"""`run` and `arun`: the I/O around an `Exchange`, blocking and async."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from typing import Any

from openai import AsyncOpenAI, OpenAI
from openai.types import Model
from typing_extensions import TypeVar

from callwright.client.calls import Call, Pending, PendingFunction, awaited
from callwright.client.exchange import AnyTool, Exchange, Result
from callwright.config.settings import Config

T = TypeVar("T", default=str)


def run(
    input: str | Iterable[Any],
    *,
    tools: Iterable[AnyTool] = (),
    model: str | None = None,
    client: OpenAI | None = None,
    answer: type[T] = str,  # type: ignore[assignment]
    confirm: Callable[[Call], bool] | None = None,
    max_requests: int = 100,
    concurrency: int = 16,
    **fields: Any,
) -> Result[T]:
    """Asks the model, and runs its calls until it answers.

    Args:
        input: A question, or the items of a conversation.
        tools: Functions, and the definitions of tools that the server runs, such as MCP.
        model: May be left out if the server has only one.
        client: By default, one for `OPENAI_BASE_URL`, or else for Callwright on this machine.
        answer: The type of the final answer.
        confirm: Is asked before a tool marked `confirm` runs, and for MCP approvals.
        max_requests: Each round of a program's calls is a request too.
        concurrency: How many of a round's calls run at a time.
        **fields: Go into every request: `instructions`, `temperature`, `store` and so on.
    """
    if isinstance(client, AsyncOpenAI):
        raise TypeError("`run` takes an `OpenAI` client. For `AsyncOpenAI`, await `arun`.")
    exchange = Exchange(input, tools, answer, confirm is not None, max_requests, fields)
    with nullcontext(client) if client else OpenAI(**_default_server()) as client:
        model = model or _only(client.models.list().data)
        while not exchange.result:
            calls = exchange.read(client.responses.create(model=model, **exchange.request()))
            for call in calls:
                if confirm and call.to_confirm:
                    call.decide(confirm(call.to_confirm))
            _run_in_threads(_unanswered(calls), concurrency)
    return exchange.result


async def arun(
    input: str | Iterable[Any],
    *,
    tools: Iterable[AnyTool] = (),
    model: str | None = None,
    client: AsyncOpenAI | None = None,
    answer: type[T] = str,  # type: ignore[assignment]
    confirm: Callable[[Call], bool | Awaitable[bool]] | None = None,
    max_requests: int = 100,
    concurrency: int = 16,
    **fields: Any,
) -> Result[T]:
    """`run`, for async code. `confirm` may be async too."""
    if isinstance(client, OpenAI):
        raise TypeError("`arun` takes an `AsyncOpenAI` client. For `OpenAI`, call `run`.")
    exchange = Exchange(input, tools, answer, confirm is not None, max_requests, fields)
    async with nullcontext(client) if client else AsyncOpenAI(**_default_server()) as client:
        model = model or _only((await client.models.list()).data)
        while not exchange.result:
            calls = exchange.read(await client.responses.create(model=model, **exchange.request()))
            for call in calls:
                if confirm and call.to_confirm:
                    call.decide(await awaited(confirm(call.to_confirm)))
            await _run_in_tasks(_unanswered(calls), concurrency)
    return exchange.result


def _unanswered(calls: list[Pending]) -> list[PendingFunction]:
    return [call for call in calls if isinstance(call, PendingFunction) and not call.answer]


def _run_in_threads(calls: list[PendingFunction], concurrency: int) -> None:
    # An async tool always needs a thread, since this one may have an event loop, as in a notebook.
    if 1 in (len(calls), concurrency) and not any(call.is_async for call in calls):
        for call in calls:
            call.run()
        return
    contexts = [copy_context() for _ in calls]
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(lambda context, call: context.run(call.run), contexts, calls))


async def _run_in_tasks(calls: list[PendingFunction], concurrency: int) -> None:
    waiting = iter(calls)

    async def work() -> None:
        for call in waiting:
            await call.arun()

    await asyncio.gather(*(work() for _ in range(max(1, concurrency))))


def _default_server() -> dict[str, Any]:
    """A key that was meant for OpenAI does not go to a port on this machine."""
    if os.environ.get("OPENAI_BASE_URL"):
        return {"api_key": os.environ.get("OPENAI_API_KEY") or "unused"}
    defaults = Config()
    return {"base_url": f"http://{defaults.host}:{defaults.port}/v1", "api_key": "unused"}


def _only(models: Sequence[Model]) -> str:
    if len(models) != 1:
        names = ", ".join(model.id for model in models[:10]) or "none"
        raise ValueError(f"Pass `model=`. The server lists: {names}.")
    return models[0].id
