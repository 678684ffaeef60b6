"""How a command works on the store that servers may be using."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from callwright.config.loading import load_config
from callwright.errors import ApiError, SetupError

if TYPE_CHECKING:
    from callwright.store.store import Store

T = TypeVar("T")


def in_store(
    config: Path | None,
    store: str | None,
    work: Callable[["Store"], Awaitable[T]],
    *,
    must_exist: bool = False,
) -> T:
    from callwright.store.opening import is_postgres, open_store

    location = load_config(config, store=store).store
    if must_exist and not (is_postgres(location) or Path(location).expanduser().exists()):
        raise SetupError(f"There is no store at {location}. Pass the server's --store.")

    async def main() -> T:
        async with open_store(location) as opened:
            return await work(opened)

    try:
        return asyncio.run(main())
    except ApiError:
        raise SetupError("The store failed, for the reason above.") from None
