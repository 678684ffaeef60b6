"""Counts what each credential uses, and holds it to its tokens for the day.

Counts gather in memory and reach the store together, so a request costs no commit.
"""

import asyncio
import time
from contextlib import suppress
from functools import lru_cache

from callwright.concurrency.periodic import every
from callwright.config.rights import Grant
from callwright.errors import ApiError, RateLimited
from callwright.store.usage import WRITE_SECONDS, Account, Counts, UsageTable

_DAY = 86400
_NOTHING = Counts()


class Meter:
    def __init__(self, table: UsageTable) -> None:
        self._table = table
        self._unwritten: dict[Account, Counts] = {}
        self._spent: dict[tuple[str, str], int] = {}  # By holder and day, until the next write.
        self._lock = asyncio.Lock()  # No total is read while counts are on their way to the store.
        self._writing = every(WRITE_SECONDS, lambda: asyncio.shield(self._write()))

    def count(self, grant: Grant, model: str, counts: Counts) -> None:
        day = _today()
        self._keep(Account(day, grant.tenant, grant.holder, grant.key_name, model), counts)
        if (grant.holder, day) in self._spent:
            self._spent[grant.holder, day] += counts.tokens

    async def require_tokens(self, grant: Grant) -> None:
        limit = grant.rights.tokens_per_day
        if limit and await self._spent_by(grant.holder, _today()) >= limit:
            raise RateLimited(
                f"This key has used its {limit:,} tokens for today. It has more from 00:00 UTC.",
                code="insufficient_quota",
                retry_after=_DAY - time.time() % _DAY,
            )

    async def close(self) -> None:
        self._writing.cancel()
        with suppress(ApiError):
            await self._write()

    def _keep(self, account: Account, counts: Counts) -> None:
        self._unwritten[account] = self._unwritten.get(account, _NOTHING).plus(counts)

    async def _spent_by(self, holder: str, day: str) -> int:
        if (holder, day) in self._spent:
            return self._spent[holder, day]
        async with self._lock:
            if (holder, day) not in self._spent:
                self._spent[holder, day] = await self._table.tokens_of(holder, day) + sum(
                    counts.tokens
                    for account, counts in self._unwritten.items()
                    if (account.holder, account.day) == (holder, day)
                )
            return self._spent[holder, day]

    async def _write(self) -> None:
        async with self._lock:
            counted, self._unwritten = self._unwritten, {}
            try:
                if counted:
                    await self._table.add(counted)
            except ApiError:
                for account, counts in counted.items():
                    self._keep(account, counts)
                raise
            finally:
                self._spent.clear()  # Other replicas have counted too.


def _today() -> str:
    return _date(int(time.time()) // _DAY)


@lru_cache(maxsize=1)
def _date(day: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day * _DAY))
