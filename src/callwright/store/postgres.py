"""PostgreSQL, for replicas. The pool replaces lost connections, so a restart mends itself.

No query changes or counts on its session, so a pooler such as PgBouncer may stand in between.
"""

import asyncio
import itertools
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache

import asyncpg

from callwright.errors import SetupError
from callwright.store.database import Conflict, Row, Statement, StoreUnavailable
from callwright.store.migrations import VERSION_QUERY, pending_statements
from callwright.store.postgres_url import WAIT_SECONDS, target_of, without_credentials

log = logging.getLogger(__name__)

FAULTS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

_CONNECTIONS = 10
_CACHED_STATEMENTS = 100
# A replica that vanishes in the middle of a write must not keep its locks.
_BEGIN = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{WAIT_SECONDS}s'"
_PROCESS_ID = "SELECT pg_backend_pid()"
_MIGRATION_LOCK = "SELECT pg_advisory_xact_lock(hashtext('callwright'))"


class PostgresDatabase:
    def __init__(self, pool: asyncpg.Pool) -> None:
        self._pool = pool

    @classmethod
    async def open(cls, url: str) -> "PostgresDatabase":
        connection, target = await connect(url), target_of(url)
        try:
            # A pooler makes up a process id. Its next transaction may lack our prepared statements.
            is_pooled = connection.get_server_pid() != await connection.fetchval(_PROCESS_ID)
            await connection.close()
        except FAULTS as fault:
            connection.terminate()
            raise _cannot_open(url, fault) from None
        pool = await asyncpg.create_pool(
            **target.arguments,
            min_size=0,
            max_size=_CONNECTIONS,
            max_inactive_connection_lifetime=target.idle_seconds,
            command_timeout=WAIT_SECONDS,
            statement_cache_size=0 if is_pooled else _CACHED_STATEMENTS,
            reset=_leave_as_it_is,
        )
        return cls(pool)

    async def read(self, query: str, *values: object) -> list[Row]:
        return await self._run(None, [(query, values)]) or []

    async def write(self, *statements: Statement) -> list[Row]:
        return await self._commit(None, statements) or []

    async def write_if(
        self, condition: Statement | None, *statements: Statement
    ) -> list[Row] | None:
        return await self._commit(condition, statements)

    def containing(self, column: str, text: str) -> tuple[str, str]:
        return f"strpos({column}, ?) > 0", text

    async def scrub(self) -> None:
        """That is up to the server's own vacuum."""

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self._pool.close(), WAIT_SECONDS)
        except FAULTS:
            self._pool.terminate()

    async def _commit(
        self, condition: Statement | None, statements: Sequence[Statement]
    ) -> list[Row] | None:
        task = asyncio.create_task(self._run(condition, statements))
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            # Or the caller's cleaning up could overtake this write, on another connection.
            await asyncio.shield(asyncio.gather(task, return_exceptions=True))
            raise

    async def _run(
        self, condition: Statement | None, statements: Sequence[Statement]
    ) -> list[Row] | None:
        try:
            async with self._pool.acquire(timeout=WAIT_SECONDS) as connection:
                if condition is None and len(statements) == 1:
                    return await _execute(connection, statements)
                async with _transaction(connection):
                    rows = await _execute(connection, [condition]) if condition else []
                    if condition and not rows:
                        return None
                    return await _execute(connection, statements) if statements else rows
        except asyncpg.ForeignKeyViolationError:
            raise Conflict from None
        except asyncpg.DeadlockDetectedError:
            log.warning("The store undid one of two commits that waited for each other.")
            raise Conflict from None
        except FAULTS as fault:
            log.error("The store failed: %r", fault)
            raise StoreUnavailable from None


async def connect(url: str) -> asyncpg.Connection:
    """A connection to a store that is of our format, or has been brought to it."""
    try:
        arguments = target_of(url).arguments
        connection: asyncpg.Connection = await asyncpg.connect(**arguments, statement_cache_size=0)
        try:
            await _migrate(connection, without_credentials(url))
        except BaseException:
            connection.terminate()
            raise
    except (*FAULTS, ValueError) as fault:
        raise _cannot_open(url, fault) from None
    return connection


def _cannot_open(url: str, fault: Exception) -> SetupError:
    cause = str(fault).splitlines()[0] if str(fault) else "it does not answer"
    return SetupError(f"Cannot open the store {without_credentials(url)}: {cause}.")


@asynccontextmanager
async def _transaction(connection: asyncpg.pool.PoolConnectionProxy) -> AsyncIterator[None]:
    try:
        await connection.execute(_BEGIN)
        yield
    except Exception:
        await connection.execute("ROLLBACK")
        raise
    await connection.execute("COMMIT")


async def _migrate(connection: asyncpg.Connection, name: str) -> None:
    async with connection.transaction():
        await connection.execute(_MIGRATION_LOCK)
        exists = await connection.fetchval("SELECT to_regclass('callwright_format') IS NOT NULL")
        version = await connection.fetchval(VERSION_QUERY) if exists else 0
        for statement in pending_statements(version, name):
            await connection.execute(statement.replace("WITHOUT ROWID", ""))  # SQLite's own.


async def _execute(
    connection: asyncpg.pool.PoolConnectionProxy, statements: Sequence[Statement]
) -> list[Row]:
    """Statements of one kind that follow each other share a round trip."""
    records: list[asyncpg.Record] = []
    for query, group in itertools.groupby(statements, key=lambda statement: statement[0]):
        arguments = [[storable(value) for value in values] for _, values in group]
        records = await connection.fetchmany(_numbered(query), arguments)
    return [tuple(record) for record in records]


def storable(value: object) -> object:
    """PostgreSQL's text has no NUL. Only ids are text; content is bytes."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


@lru_cache(maxsize=256)
def _numbered(query: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", query)


async def _leave_as_it_is(connection: asyncpg.Connection) -> None:
    """No query changes its session, so the pool need not spend a round trip to reset it."""
