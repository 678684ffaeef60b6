"""What the store asks of a database."""

from collections.abc import Sequence
from typing import Any, Protocol

from callwright.errors import ApiError

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[object]]


class StoreUnavailable(ApiError):
    status = 503

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"The store is unavailable: {cause}.")


class Database(Protocol):
    async def read(self, query: str, *values: object) -> list[Row]: ...

    async def write(self, *statements: Statement) -> list[Row]:
        """Commits all of the statements or none, and returns the rows of the last."""

    async def close(self) -> None: ...
