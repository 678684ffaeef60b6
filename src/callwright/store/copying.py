"""Copies a SQLite store into PostgreSQL: one snapshot of the first, one commit in the second."""

import sqlite3
from contextlib import closing
from pathlib import Path

import asyncpg

from callwright.errors import SetupError
from callwright.store import postgres
from callwright.store.opening import is_postgres, open_store

_TABLES = """
    SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'callwright_format'
    ORDER BY sql LIKE '%REFERENCES%'
"""


async def copy_store(source: Path, target: str) -> dict[str, int]:
    """Returns the number of rows of each table."""
    if not is_postgres(target):
        raise SetupError("The target must be a postgresql:// URL.")
    async with open_store(str(source)):  # Brings it to the format that the target gets.
        connection = await postgres.connect(target)
    try:
        with closing(sqlite3.connect(source, isolation_level=None)) as snapshot:
            snapshot.execute("BEGIN")
            return await _copy(snapshot, connection)
    except (*postgres.FAULTS, sqlite3.Error) as fault:
        raise SetupError(f"The copy failed, and nothing was changed: {fault}.") from None
    finally:
        connection.terminate()


async def _copy(source: sqlite3.Connection, target: asyncpg.Connection) -> dict[str, int]:
    counts = {}
    async with target.transaction():
        # A server that was only tried on the target has left its own sealing key there.
        await target.execute("DELETE FROM secrets")
        for (table,) in source.execute(_TABLES).fetchall():
            if await target.fetchval(f'SELECT 1 FROM "{table}" LIMIT 1'):
                raise SetupError(f"The target already holds {table}. Copy into an empty database.")
            rows = source.execute(f'SELECT * FROM "{table}"')
            records = (tuple(map(postgres.storable, row)) for row in rows)
            status = await target.copy_records_to_table(table, records=records)
            counts[table] = int(status.removeprefix("COPY "))
    return counts
