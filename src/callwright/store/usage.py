"""Requests and tokens, summed by day, tenant, key and model. No row has any content."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from callwright.store.database import Database

WRITE_SECONDS = 0.5  # How long a server keeps its counts before it adds them here.
GROUPS = {"day": "day", "tenant": "tenant", "key": "key_name", "model": "model"}

_ADD = """
    INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
        requests = usage.requests + excluded.requests,
        input_tokens = usage.input_tokens + excluded.input_tokens,
        output_tokens = usage.output_tokens + excluded.output_tokens
"""


class Account(NamedTuple):
    day: str  # In UTC, as 2027-01-31.
    tenant: str
    holder: str
    key_name: str
    model: str


class Counts(NamedTuple):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Counts") -> "Counts":
        return Counts(self[0] + other[0], self[1] + other[1], self[2] + other[2])


class UsageTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, counted: Mapping[Account, Counts]) -> None:
        """In one order, so that two such commits cannot wait for each other."""
        rows = [(_id_of(account), *account, *counts) for account, counts in sorted(counted.items())]
        await self._database.write(*((_ADD, row) for row in rows))

    async def tokens_of(self, holder: str, day: str) -> int:
        query = "SELECT sum(input_tokens + output_tokens) FROM usage WHERE day = ? AND holder = ?"
        return int((await self._database.read(query, day, holder))[0][0] or 0)

    async def sums(
        self, by: Sequence[str], first_day: str, last_day: str, tenant: str | None
    ) -> list[tuple[list[str], Counts]]:
        """`by` has names from `GROUPS`, and each row their values."""
        columns = ", ".join(GROUPS[name] for name in by)
        query = f"""
            SELECT {columns}, sum(requests), sum(input_tokens), sum(output_tokens) FROM usage
            WHERE day BETWEEN ? AND ? AND tenant = coalesce(?, tenant) GROUP BY {columns}
        """
        rows = await self._database.read(query, first_day, last_day, tenant)
        return sorted((list(row[:-3]), Counts(*map(int, row[-3:]))) for row in rows)


def _id_of(account: Account) -> bytes:
    return hashlib.sha256(msgspec.json.encode(account)).digest()[:16]
