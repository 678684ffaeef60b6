"""What the store asks of a database."""

from collections.abc import Sequence, Sized
from typing import Any, Protocol

from callwright.errors import ApiError

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[object]]


class StoreUnavailable(ApiError):
    status = 503

    def __init__(self) -> None:
        super().__init__("The store is unavailable. The server's log says why.", retry_after=1)


class Conflict(StoreUnavailable):
    """Another commit got in this one's way. Nothing was written, so it can be tried again."""


def placeholders(values: Sized) -> str:
    return ", ".join("?" * len(values))


class Database(Protocol):
    """Values stand in a query as `?`.

    A write goes on even if its caller is cancelled, and comes before that caller's next.
    """

    async def read(self, query: str, *values: object) -> list[Row]: ...

    async def write(self, *statements: Statement) -> list[Row]:
        """Commits all of the statements or none, and returns the rows of the last."""

    async def write_if(
        self, condition: Statement | None, *statements: Statement
    ) -> list[Row] | None:
        """Like `write`, but if the first statement returns no row, no other runs: that is None."""

    def containing(self, column: str, text: str) -> tuple[str, str]:
        """The quickest condition that a column has this text in lower case, and its value."""

    async def scrub(self) -> None:
        """Removes deleted rows from the database's files, as far as a client of it can."""

    async def close(self) -> None: ...
