"""The approvals that were used. A hash says nothing of the call, so none is ever deleted."""

import hashlib

from callwright.store.database import Database, Statement


class Approvals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def using(self, request_id: str) -> Statement:
        """Returns a row once for each approval, whichever replica asks."""
        query = "INSERT INTO used_approvals VALUES (?) ON CONFLICT DO NOTHING RETURNING 1"
        return query, [_digest(request_id)]

    async def is_used(self, request_id: str) -> bool:
        query = "SELECT 1 FROM used_approvals WHERE digest = ?"
        return bool(await self._database.read(query, _digest(request_id)))


def _digest(request_id: str) -> bytes:
    return hashlib.sha256(request_id.encode()).digest()
