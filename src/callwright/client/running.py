"""`run`, `arun`, `stream` and `astream`: four ways to follow one `Loop`."""

import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Mapping
from typing import Any, Generic, Literal, Self

from openai import AsyncOpenAI, OpenAI
from typing_extensions import TypeVar

from callwright.client.calls import Call, Decision
from callwright.client.events import Event
from callwright.client.exchange import AnyTool, Exchange, Result
from callwright.client.history import History, Item
from callwright.client.loop import Loop
from callwright.client.waiting import Async, Blocking, finished
from callwright.config.settings import Config

T = TypeVar("T", default=str)
Answer = bool | Decision

_MAX_REQUESTS, _CONCURRENCY = 100, 16


class _Followed:
    def __init__(self, loop: Loop) -> None:
        self._history = loop.exchange.history

    @property
    def items(self) -> list[Item]:
        """The history so far. Once the stream is closed, a run can go on from it."""
        return self._history.state


class Stream(_Followed, Generic[T]):
    """A run's events, and last its result. The run goes on only while it is read."""

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self._events = _blocking(loop.events(is_streamed=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event | Result[T]:
        return next(self._events)

    def close(self) -> None:
        """Waits for the calls that are running, and starts no more."""
        self._events.close()


class AsyncStream(_Followed, Generic[T]):
    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self._events = loop.events(is_streamed=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *fault: object) -> None:
        await self.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event | Result[T]:
        return await anext(self._events)

    async def aclose(self) -> None:
        await self._events.aclose()


def run(
    input: str | Iterable[Any],
    *,
    tools: Iterable[AnyTool] = (),
    model: str | None = None,
    client: OpenAI | None = None,
    answer: type[T] = str,  # type: ignore[assignment]
    confirm: Callable[[Call], Answer] | Literal["pause"] | None = None,
    decisions: Mapping[str, Answer] | None = None,
    max_requests: int = _MAX_REQUESTS,
    concurrency: int = _CONCURRENCY,
    **fields: Any,
) -> Result[T]:
    """Asks the model, and runs its calls until it answers. Any error has the `items` so far.

    Args:
        input: A question, or the items of a conversation, a paused run or an error.
        tools: Functions, and the definitions of tools that the server runs, such as MCP.
        model: May be left out if the server has only one.
        client: By default, one for `OPENAI_BASE_URL`, or else for Callwright on this machine.
        answer: The type of the final answer.
        confirm: Is asked before a tool marked `confirm` runs, and for MCP approvals. With "pause",
            the run returns instead, with those calls as `pending`.
        decisions: For pending calls, by their ids.
        max_requests: Each round of a program's calls is a request too.
        concurrency: How many of a round's calls run at a time.
        **fields: Go into every request: `instructions`, `temperature`, `store` and so on.
    """
    loop = _loop(
        OpenAI,
        input,
        tools=tools,
        model=model,
        client=client,
        answer=answer,
        confirm=confirm,
        decisions=decisions,
        max_requests=max_requests,
        concurrency=concurrency,
        **fields,
    )
    return finished(loop.result())


async def arun(
    input: str | Iterable[Any],
    *,
    tools: Iterable[AnyTool] = (),
    model: str | None = None,
    client: AsyncOpenAI | None = None,
    answer: type[T] = str,  # type: ignore[assignment]
    confirm: Callable[[Call], Answer | Awaitable[Answer]] | Literal["pause"] | None = None,
    decisions: Mapping[str, Answer] | None = None,
    max_requests: int = _MAX_REQUESTS,
    concurrency: int = _CONCURRENCY,
    **fields: Any,
) -> Result[T]:
    """`run`, for async code. `confirm` may be async too."""
    loop = _loop(
        AsyncOpenAI,
        input,
        tools=tools,
        model=model,
        client=client,
        answer=answer,
        confirm=confirm,
        decisions=decisions,
        max_requests=max_requests,
        concurrency=concurrency,
        **fields,
    )
    return await loop.result()


def stream(
    input: str | Iterable[Any],
    *,
    answer: type[T] = str,  # type: ignore[assignment]
    **options: Any,
) -> Stream[T]:
    """`run`, as it happens: yields each `Text`, `Call` and `Output`, and then the `Result`."""
    return Stream(_loop(OpenAI, input, answer=answer, **options))


def astream(
    input: str | Iterable[Any],
    *,
    answer: type[T] = str,  # type: ignore[assignment]
    **options: Any,
) -> AsyncStream[T]:
    """`stream`, for `async for`. It takes the arguments of `arun`."""
    return AsyncStream(_loop(AsyncOpenAI, input, answer=answer, **options))


def _loop(
    kind: type[OpenAI] | type[AsyncOpenAI],
    /,
    input: str | Iterable[Any],
    *,
    answer: object,
    tools: Iterable[AnyTool] = (),
    model: str | None = None,
    client: OpenAI | AsyncOpenAI | None = None,
    confirm: Callable[[Call], object] | Literal["pause"] | None = None,
    decisions: Mapping[str, Answer] | None = None,
    max_requests: int = _MAX_REQUESTS,
    concurrency: int = _CONCURRENCY,
    **fields: Any,
) -> Loop:
    history, concurrency = History(input), max(1, concurrency)
    with history.carried_by_errors():
        if isinstance(client, AsyncOpenAI if kind is OpenAI else OpenAI):
            raise TypeError(
                "`run` and `stream` take an `OpenAI` client, and `arun` and `astream` an "
                "`AsyncOpenAI` one."
            )
        if not (confirm in (None, "pause") or callable(confirm)):
            raise TypeError(f'`confirm` is a function or "pause", not {confirm!r}.')
        if not isinstance(decisions, Mapping | None):
            raise TypeError("`decisions` is a dict, such as `{call.id: True}`.")
        exchange = Exchange(
            history,
            tools=tools,
            answer=answer,
            can_confirm=confirm is not None or decisions is not None,
            decisions=decisions or {},
            max_requests=max_requests,
            fields=fields,
        )
    used: Any = client or kind(**_default_server())
    return Loop(
        exchange,
        Blocking(used, concurrency) if kind is OpenAI else Async(used),
        model,
        confirm if callable(confirm) else None,
        concurrency,
        owns_client=client is None,
    )


def _blocking(events: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while (event := finished(anext(events, None))) is not None:
            yield event
    finally:
        finished(events.aclose())


def _default_server() -> dict[str, Any]:
    """A key that was meant for OpenAI does not go to a port on this machine."""
    if os.environ.get("OPENAI_BASE_URL"):
        return {"api_key": os.environ.get("OPENAI_API_KEY") or "unused"}
    defaults = Config()
    return {"base_url": f"http://{defaults.host}:{defaults.port}/v1", "api_key": "unused"}
