"""SQLite, off the event loop. Writes that arrive during a commit share the next one."""

import asyncio
import logging
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from callwright.errors import SetupError
from callwright.store.database import Conflict, Row, Statement, StoreUnavailable
from callwright.store.migrations import VERSION_QUERY, pending_statements

log = logging.getLogger(__name__)


class Operation(NamedTuple):
    condition: Statement | None
    statements: Sequence[Statement]
    future: asyncio.Future[list[Row] | None]


Result = list[Row] | Exception | None
Work = Callable[[sqlite3.Connection, list[Operation]], list[Result]]

_BUSY_SECONDS = 10
_SCRUB_TRIES = 4
_LONGEST_PATTERN = 16  # LIKE is quicker, but a long pattern can cost its length at every character.
# Writers wait while this does, so it gives up soon. A backup may read for minutes.
_SCRUB: list[Statement] = [
    ("PRAGMA busy_timeout = 100", ()),
    ("PRAGMA wal_checkpoint(TRUNCATE)", ()),
]


class SqliteDatabase:
    def __init__(self, path: Path) -> None:
        path = path.expanduser()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its side files the same mode.
            with closing(_connect(path)) as connection:
                _migrate(connection, path)
            self._reads = _Lane(_connect(path), _run_each)
            self._writes = _Lane(_connect(path), _write)
        except (OSError, sqlite3.Error) as fault:
            raise SetupError(f"Cannot open the store {path}: {fault}.") from None

    async def read(self, query: str, *values: object) -> list[Row]:
        return await self._reads.submit(None, [(query, values)]) or []

    async def write(self, *statements: Statement) -> list[Row]:
        return await self._writes.submit(None, statements) or []

    async def write_if(
        self, condition: Statement | None, *statements: Statement
    ) -> list[Row] | None:
        return await self._writes.submit(condition, statements)

    def containing(self, column: str, text: str) -> tuple[str, str]:
        if len(text) > _LONGEST_PATTERN:
            return f"instr({column}, ?) > 0", text
        return f"{column} LIKE ? ESCAPE '!'", "%{}%".format(re.sub("[!%_]", r"!\g<0>", text))

    async def scrub(self) -> None:
        """Deleted rows are overwritten in the file, but its log has earlier copies of them."""
        for _ in range(_SCRUB_TRIES):
            [(was_busy, *_)] = await self._writes.submit(None, _SCRUB) or []
            if not was_busy:
                return
            await asyncio.sleep(0.05)

    async def close(self) -> None:
        await self._reads.stop()
        await self._writes.stop()


class _Lane:
    """A thread with a connection of its own. It is handed operations in batches, one at a time."""

    def __init__(self, connection: sqlite3.Connection, work: Work) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: list[Operation] = []
        self._is_busy = False
        self._batches: SimpleQueue[list[Operation] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, args=(connection, work), daemon=True)
        self._thread.start()

    def submit(
        self, condition: Statement | None, statements: Sequence[Statement]
    ) -> asyncio.Future[list[Row] | None]:
        future = self._loop.create_future()
        self._waiting.append(Operation(condition, statements, future))
        self._plan()
        return future

    async def stop(self) -> None:
        self._hand_over()
        self._batches.put(None)
        await asyncio.to_thread(self._thread.join)

    def _plan(self) -> None:
        if self._waiting and not self._is_busy:
            self._is_busy = True
            self._loop.call_soon(self._hand_over)  # Others that are ready now join the batch.

    def _hand_over(self) -> None:
        operations, self._waiting = self._waiting, []
        self._batches.put(operations)

    def _take_back(self, operations: list[Operation], results: list[Result]) -> None:
        self._is_busy = False
        _settle(operations, results)
        self._plan()

    def _serve(self, connection: sqlite3.Connection, work: Work) -> None:
        while (operations := self._batches.get()) is not None:
            results = work(connection, operations) if operations else []
            self._loop.call_soon_threadsafe(self._take_back, operations, results)
        connection.close()


def _settle(operations: list[Operation], results: list[Result]) -> None:
    for (_, _, future), result in zip(operations, results, strict=True):
        is_conflict = getattr(result, "sqlite_errorname", "") == "SQLITE_CONSTRAINT_FOREIGNKEY"
        if isinstance(result, Exception) and not is_conflict:
            log.error("The store failed: %s", result)
        if future.cancelled():
            continue
        if isinstance(result, Exception):
            future.set_exception(Conflict() if is_conflict else StoreUnavailable())
        else:
            future.set_result(result)


def _run(connection: sqlite3.Connection, operation: Operation) -> list[Row] | None:
    rows = connection.execute(*operation.condition).fetchall() if operation.condition else None
    if operation.condition and not rows:
        return None
    for query, values in operation.statements:
        rows = connection.execute(query, values).fetchall()
    return rows


def _run_each(connection: sqlite3.Connection, operations: list[Operation]) -> list[Result]:
    results: list[Result] = []
    for operation in operations:
        try:
            results.append(_run(connection, operation))
        except Exception as fault:
            results.append(fault)
    return results


def _write(connection: sqlite3.Connection, operations: list[Operation]) -> list[Result]:
    """A scrub cannot be a part of a transaction, so it follows the others."""
    scrubs = [one for one in operations if one.statements is _SCRUB]
    if not scrubs:
        return _commit_together(connection, operations)
    others = [one for one in operations if one.statements is not _SCRUB]
    committed = iter(_commit_together(connection, others) if others else [])
    [scrubbed] = _run_each(connection, scrubs[:1])
    connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
    return [scrubbed if one.statements is _SCRUB else next(committed) for one in operations]


def _commit_together(connection: sqlite3.Connection, operations: list[Operation]) -> list[Result]:
    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            return [_run(connection, operation) for operation in operations]
    except Exception as fault:
        if len(operations) == 1 or isinstance(fault, sqlite3.OperationalError):
            return [fault] * len(operations)
    # One operation's own fault must not fail the others.
    return [
        result for operation in operations for result in _commit_together(connection, [operation])
    ]


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master")]
        if tables and "callwright_format" not in tables:
            raise SetupError(f"{path} is another program's database. Pass a new path as --store.")
        version = connection.execute(VERSION_QUERY).fetchone()[0] if tables else 0
        for statement in pending_statements(version, str(path)):
            connection.execute(statement)
    # This switch does not wait for a lock, and another process may be starting too.
    for _ in range(100):
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.05)
    raise SetupError(f"Another program keeps the store {path} locked.")
