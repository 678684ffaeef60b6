"""The events of background responses, so that any replica can stream them from any point.

Some events repeat the response's large fields. In the store, a field's name between two NULs stands
for its value: JSON has no NUL.
"""

from callwright.protocol.events import Frame
from callwright.protocol.response import Response
from callwright.store.database import Database, Statement
from callwright.store.envelopes import Fields, split
from callwright.store.packing import WORTH_SHARING

_BATCH = 2000


class Events:
    def __init__(self, database: Database) -> None:
        self._database = database

    def appending(self, response: Response, first: int, frames: list[Frame]) -> list[Statement]:
        query = "INSERT INTO events VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        return [
            (query, (response.id, at, kind, _abridged(data, response)))
            for at, (kind, data) in enumerate(frames, first)
        ]

    def clearing(self, response_id: str) -> Statement:
        return "DELETE FROM events WHERE response_id = ?", [response_id]

    async def count(self, response_id: str) -> int:
        query = "SELECT coalesce(max(sequence) + 1, 0) FROM events WHERE response_id = ?"
        return int((await self._database.read(query, response_id))[0][0])

    async def starting_at(self, response_id: str, first: int, response: Fields) -> list[Frame]:
        query = """
            SELECT kind, data FROM events WHERE response_id = ? AND sequence >= ?
            ORDER BY sequence LIMIT ?
        """
        rows = await self._database.read(query, response_id, first, _BATCH)
        return [(kind, _in_full(data, response)) for kind, data in rows]


def _abridged(data: bytes, response: Response) -> bytes:
    for name, value in split(response).setup.items() if len(data) > WORTH_SHARING else ():
        data = data.replace(bytes(value), b"\0%b\0" % name.encode())
    return data


def _in_full(data: bytes, response: Fields) -> bytes:
    pieces = data.split(b"\0")
    pieces[1::2] = [bytes(response[name.decode()]) for name in pieces[1::2]]
    return b"".join(pieces)
