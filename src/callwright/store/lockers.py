"""Rows that expire, and that the server cannot read by itself. `auth/locker.py` has their keys."""

import time

from callwright.store.database import Database, Statement, placeholders

Place = tuple[str, str]  # A locker, and an entry in it.

_BATCH = 200
_PUT = """
    INSERT INTO lockers VALUES (?, ?, ?, ?, ?) ON CONFLICT (locker, entry) DO UPDATE SET
    expires_at = excluded.expires_at, content = excluded.content, response_id = excluded.response_id
"""
_IS_THERE = "locker = ? AND entry = ? AND content = ?"


class Lockers:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def contents(self, locker: str) -> list[bytes]:
        query = "SELECT content FROM lockers WHERE locker = ? AND expires_at > ?"
        return [one for (one,) in await self._database.read(query, locker, int(time.time()))]

    def putting(
        self, place: Place, content: bytes, seconds: int, response_id: str | None
    ) -> Statement:
        return _PUT, (*place, int(time.time()) + seconds, content, response_id)

    def clearing(self, tenant: str, response_id: str | None) -> Statement:
        owned = "SELECT id FROM responses WHERE id = ? AND tenant = ?"
        return f"DELETE FROM lockers WHERE response_id IN ({owned})", (response_id, tenant)

    def swapping(self, place: Place, old: bytes | None, new: bytes, seconds: int) -> Statement:
        now = int(time.time())
        if old is None:
            query = f"{_PUT} WHERE lockers.expires_at <= ? RETURNING 1"
            return query, (*place, now + seconds, new, None, now)
        query = f"UPDATE lockers SET expires_at = ?, content = ? WHERE {_IS_THERE} RETURNING 1"
        return query, (now + seconds, new, *place, old)

    def removing(self, place: Place, content: bytes) -> Statement:
        return f"DELETE FROM lockers WHERE {_IS_THERE}", (*place, content)

    async def sweep(self) -> None:
        """Deletes what has expired, in commits short enough to hold nobody up."""
        now, database = int(time.time()), self._database
        find = f"SELECT locker FROM lockers WHERE expires_at <= ? LIMIT {_BATCH}"
        while lockers := [one for (one,) in await database.read(find, now)]:
            among = f"locker IN ({placeholders(lockers)})"
            query = f"DELETE FROM lockers WHERE expires_at <= ? AND {among}"
            await database.write((query, (now, *lockers)))
