"""Work that a server does by itself, again and again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from callwright.errors import ApiError

log = logging.getLogger(__name__)


def every(seconds: float, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
    """Runs the work now and after each pause, until the task is cancelled."""

    async def repeat() -> None:
        while True:
            try:
                await work()
            except ApiError:
                pass  # The store is away, and has logged why.
            except Exception:
                log.exception("Unexpected fault")
            await asyncio.sleep(seconds)

    return asyncio.create_task(repeat())
