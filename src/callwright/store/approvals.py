"""The approvals that were used. A hash says nothing of the call, so none is ever deleted."""

import hashlib

from callwright.store.database import Database


class Approvals:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, request_id: str) -> bool:
        """True once for each approval, whichever replica asks."""
        query = "INSERT INTO used_approvals VALUES (?) ON CONFLICT DO NOTHING RETURNING 1"
        digest = hashlib.sha256(request_id.encode()).digest()
        return bool(await self._database.write((query, [digest])))
