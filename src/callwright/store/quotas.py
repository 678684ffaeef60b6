"""What each limited credential is using, counted in one place for all replicas."""

import time
from collections.abc import Collection

from callwright.store.database import Database, placeholders
from callwright.store.leases import lease_expiry

_MINUTE = 60_000_000  # In microseconds.

# Each request puts `clear_at` off by its share of a minute, up to a minute from now.
_COUNT = """
    INSERT INTO rates VALUES (?, ?) ON CONFLICT (holder) DO UPDATE
    SET clear_at = CASE WHEN rates.clear_at + ? > excluded.clear_at
        THEN rates.clear_at + ? ELSE excluded.clear_at END
    WHERE rates.clear_at + ? <= ? RETURNING 1
"""
_WAIT_FOR_OTHERS = """
    INSERT INTO rates VALUES (?, 0) ON CONFLICT (holder) DO UPDATE SET clear_at = rates.clear_at
"""
_TAKE_SLOT = """
    INSERT INTO slots SELECT ?, ?, ? WHERE (SELECT count(*) FROM slots WHERE holder = ?) < ?
    RETURNING 1
"""


class QuotaUse:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def count_request(self, holder: str, per_minute: int) -> bool:
        """False if the request is one too many."""
        now, share = time.time_ns() // 1000, _MINUTE // per_minute
        values = (holder, now + share, share, share, share, now + _MINUTE)
        return bool(await self._database.write((_COUNT, values)))

    async def take_slot(self, holder: str, response_id: str, limit: int) -> bool:
        """A slot lasts as long as a lease, so those of a dead process come free."""
        expired = "DELETE FROM slots WHERE holder = ? AND expires_at < ?"
        taken = await self._database.write(
            (_WAIT_FOR_OTHERS, [holder]),
            (expired, (holder, int(time.time()))),
            (_TAKE_SLOT, (response_id, holder, lease_expiry(), holder, limit)),
        )
        return bool(taken)

    async def renew_slots(self, response_ids: Collection[str]) -> None:
        query = f"UPDATE slots SET expires_at = ? WHERE id IN ({placeholders(response_ids)})"
        await self._database.write((query, (lease_expiry(), *response_ids)))

    async def free_slot(self, response_id: str) -> None:
        await self._database.write(("DELETE FROM slots WHERE id = ?", [response_id]))
