"""Leases on the responses that others wait for: in the background, or in a conversation.

The process that writes such a response renews its lease, and commits only while it has it. A
conversation has at most one. When a process dies its leases run out, and any other cleans up.

A try at a response with MCP servers has a lease too, under an id of its own.
"""

import time
from collections.abc import Collection

from callwright.store.database import Database, Row, Statement, placeholders

LEASE_SECONDS = 10
POLL_SECONDS = 0.1  # For whoever waits on what another process holds.


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def taking(self, tenant: str, response_id: str, conversation_id: str | None) -> Statement:
        query = "INSERT INTO leases VALUES (?, ?, ?, ?, 0) ON CONFLICT DO NOTHING RETURNING 1"
        return query, (response_id, tenant, conversation_id, lease_expiry())

    def holding(self, response_id: str) -> Statement:
        query = "UPDATE leases SET expires_at = ? WHERE response_id = ? RETURNING 1"
        return query, (lease_expiry(), response_id)

    def releasing(self, response_id: str) -> Statement:
        return "DELETE FROM leases WHERE response_id = ? RETURNING 1", [response_id]

    def reclaiming(self, response_id: str) -> Statement:
        query = "DELETE FROM leases WHERE response_id = ? AND expires_at < ? RETURNING 1"
        return query, (response_id, int(time.time()))

    async def renew(self, response_ids: Collection[str]) -> set[str]:
        """Returns those that may go on: not cancelled, deleted or reclaimed."""
        query = f"""
            UPDATE leases SET expires_at = ? WHERE response_id IN ({placeholders(response_ids)})
            RETURNING response_id, is_cancelled
        """
        rows = await self._database.write((query, (lease_expiry(), *response_ids)))
        return {response_id for response_id, is_cancelled in rows if not is_cancelled}

    async def cancel(self, response_id: str) -> None:
        query = "UPDATE leases SET is_cancelled = 1 WHERE response_id = ?"
        await self._database.write((query, [response_id]))

    async def expiries(self, ids: Collection[str]) -> dict[str, int]:
        """Of those that have been neither released nor reclaimed."""
        among = f"response_id IN ({placeholders(ids)})"
        query = f"SELECT response_id, expires_at FROM leases WHERE {among}"
        return dict(await self._database.read(query, *ids)) if ids else {}

    async def expired(self) -> list[Row]:
        """The tenant, the response and whether it was cancelled, for each."""
        query = "SELECT tenant, response_id, is_cancelled FROM leases WHERE expires_at < ?"
        return await self._database.read(query, int(time.time()))


def lease_expiry() -> int:
    return int(time.time()) + LEASE_SECONDS
