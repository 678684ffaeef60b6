"""Runs a service: as the process's main job, or in a thread beside blocking code."""

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from typing import TypeVar

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

T = TypeVar("T")


def run_until_stopped(
    service: AbstractAsyncContextManager[T], on_ready: Callable[[T], None]
) -> None:
    async def main() -> None:
        async with service as ready:
            stopped = asyncio.Event()
            loop = asyncio.get_running_loop()

            def stop(*_: object) -> None:
                signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.
                loop.call_soon_threadsafe(stopped.set)

            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, stop)
            # Requests make many objects and few cycles, so the collector can look less often.
            gc.freeze()
            gc.set_threshold(20_000)
            sys.setswitchinterval(0.001)  # So that offloaded work soon lets the loop go on.
            on_ready(ready)
            await stopped.wait()

    allow_many_connections()
    run(main())


def allow_many_connections() -> None:
    """Each stream takes two files, and a process starts with room for about a thousand."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = 65536 if hard == resource.RLIM_INFINITY else hard
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


@contextmanager
def in_thread(service: AbstractAsyncContextManager[T]) -> Iterator[T]:
    started: Future[T] = Future()
    stopped: Future[None] = Future()

    async def main() -> None:
        try:
            async with service as ready:
                started.set_result(ready)
                await asyncio.wrap_future(stopped)
        except BaseException as fault:
            if started.done():
                raise
            started.set_exception(fault)

    thread = threading.Thread(target=lambda: run(main()), daemon=True)
    thread.start()
    ready = started.result()
    try:
        yield ready
    finally:
        stopped.set_result(None)
        thread.join()
