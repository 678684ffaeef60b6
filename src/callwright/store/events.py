"""The events of background responses, so that any replica can stream them from any point."""

from callwright.protocol.events import Frame
from callwright.store.database import Database, Statement

_BATCH = 2000


class Events:
    def __init__(self, database: Database) -> None:
        self._database = database

    def appending(self, response_id: str, first: int, frames: list[Frame]) -> list[Statement]:
        query = "INSERT INTO events VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        return [(query, (response_id, at, *frame)) for at, frame in enumerate(frames, first)]

    def clearing(self, response_id: str) -> Statement:
        return "DELETE FROM events WHERE response_id = ?", [response_id]

    async def count(self, response_id: str) -> int:
        query = "SELECT coalesce(max(sequence) + 1, 0) FROM events WHERE response_id = ?"
        return int((await self._database.read(query, response_id))[0][0])

    async def starting_at(self, response_id: str, first: int) -> list[Frame]:
        query = """
            SELECT kind, data FROM events WHERE response_id = ? AND sequence >= ?
            ORDER BY sequence LIMIT ?
        """
        rows = await self._database.read(query, response_id, first, _BATCH)
        return [(kind, data) for kind, data in rows]
