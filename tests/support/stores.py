"""What a store really holds."""

import sqlite3
from contextlib import closing
from pathlib import Path

from callwright.store.opening import is_postgres
from support import postgres


def query(store, text):
    if is_postgres(store):
        return postgres.query(store, text)
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(text).fetchall()


def rows(store, table):
    return query(store, f"SELECT * FROM {table}")


def copies(store, text):
    """How often a text stands in the tables that have content."""
    columns = {
        "responses": ("envelope", "timeline", "input", "output"),
        "parts": ("content",),
        "events": ("data",),
        "conversation_items": ("item",),
    }
    selects = (f"SELECT {one} FROM {table}" for table, names in columns.items() for one in names)
    values = [value for (value,) in query(store, " UNION ALL ".join(selects))]
    searched = query(store, "SELECT title || labels || words FROM summaries")
    values += [one.encode() for (one,) in searched]
    return sum(value.count(text.encode()) for value in values)


def is_gone(store, text):
    """From the tables and, with SQLite, from every byte of its files."""
    files = [] if is_postgres(store) else Path(store).parent.glob(f"{Path(store).name}*")
    return not (copies(store, text) or any(text.encode() in file.read_bytes() for file in files))
