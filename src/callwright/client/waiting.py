"""The two ways to wait: by blocking, and in an event loop. All else in a run is written once.

The loop is a coroutine. Given `Blocking`, it never suspends, so `finished` runs it with no event
loop, in the caller's thread.
"""

import asyncio
import concurrent.futures
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from contextvars import copy_context
from typing import Any, Protocol, TypeVar

from openai import AsyncOpenAI, OpenAI

from callwright.client.calls import PendingFunction, awaited

T = TypeVar("T")
Work = Callable[[], Coroutine[Any, Any, None]]


class Waiting(Protocol):
    @property
    def client(self) -> OpenAI | AsyncOpenAI: ...

    async def on(self, outcome: Any) -> Any:
        """The value of what the client or a callback has returned."""

    def over(self, stream: Any) -> AsyncIterator[Any]: ...

    def start(self, call: PendingFunction, *, is_alone: bool) -> Any:
        """Returns a future."""

    async def first_of(self, futures: Collection[Any]) -> Any:
        """One that is done, as soon as one is."""

    async def end(self, futures: Collection[Any], *, cancel: bool) -> None: ...

    def repeat(self, seconds: float, work: Work) -> Callable[[], object]:
        """Does the work after each pause. Returns what stops it."""

    async def complete(self, work: Work) -> None:
        """Does the work to its end, even if the run is cancelled."""


class Blocking:
    def __init__(self, client: OpenAI, concurrency: int) -> None:
        self.client = client
        self._pool = concurrent.futures.ThreadPoolExecutor(concurrency)  # Ends with this object.

    async def on(self, outcome: Any) -> Any:
        return outcome

    async def over(self, stream: Any) -> AsyncIterator[Any]:
        for event in stream:
            yield event

    def start(self, call: PendingFunction, *, is_alone: bool) -> concurrent.futures.Future[None]:
        # An async tool always needs a thread: this one may have an event loop, as in a notebook.
        if call.is_async or not is_alone:
            return self._pool.submit(copy_context().run, call.run)
        call.run()
        done = concurrent.futures.Future[None]()
        done.set_result(None)
        return done

    async def first_of(self, futures: Collection[Any]) -> Any:
        return concurrent.futures.wait(futures, return_when="FIRST_COMPLETED").done.pop()

    async def end(self, futures: Collection[Any], *, cancel: bool) -> None:
        concurrent.futures.wait(futures)  # A thread cannot be cancelled.

    def repeat(self, seconds: float, work: Work) -> Callable[[], object]:
        stopped = threading.Event()

        def repeat() -> None:
            while not stopped.wait(seconds):
                finished(work())

        def stop() -> None:
            stopped.set()
            if thread is not threading.current_thread():  # The garbage collector runs anywhere.
                thread.join()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return stop

    async def complete(self, work: Work) -> None:
        await work()


_endings: set[asyncio.Task[None]] = set()  # The event loop holds its tasks only weakly.


class Async:
    def __init__(self, client: AsyncOpenAI) -> None:
        self.client = client

    async def on(self, outcome: Any) -> Any:
        return await awaited(outcome)

    def over(self, stream: Any) -> AsyncIterator[Any]:
        return aiter(stream)  # type: ignore[no-any-return]

    def start(self, call: PendingFunction, *, is_alone: bool) -> asyncio.Task[None]:
        return asyncio.create_task(call.arun())

    async def first_of(self, futures: Collection[Any]) -> Any:
        done, _ = await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        return done.pop()

    async def end(self, futures: Collection[Any], *, cancel: bool) -> None:
        for task in futures if cancel else ():
            task.cancel()
        await asyncio.gather(*futures, return_exceptions=True)

    def repeat(self, seconds: float, work: Work) -> Callable[[], object]:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                await work()

        return asyncio.create_task(repeat()).cancel

    async def complete(self, work: Work) -> None:
        _endings.add(task := asyncio.create_task(work()))
        task.add_done_callback(_endings.discard)
        await asyncio.shield(task)


def finished(work: Awaitable[T]) -> T:
    try:
        work.__await__().send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise RuntimeError("A blocking run cannot wait for an event loop.")
