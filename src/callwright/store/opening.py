"""Opens the store that a path or a URL names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from callwright.errors import SetupError
from callwright.store.database import Database
from callwright.store.sqlite import SqliteDatabase
from callwright.store.store import Store


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


@asynccontextmanager
async def open_store(location: str) -> AsyncIterator[Store]:
    database: Database
    if is_postgres(location):
        from callwright.store.postgres import PostgresDatabase

        database = await PostgresDatabase.open(location)
    elif "://" in location or location in ("", ":memory:"):
        raise SetupError("The store must be the path of a SQLite file, or a postgresql:// URL.")
    else:
        database = SqliteDatabase(Path(location))
    try:
        yield Store(database)
    finally:
        await database.close()
