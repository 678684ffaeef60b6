"""Holds a credential to its limits. One without limits costs the store nothing."""

import asyncio
from contextlib import suppress

from callwright.concurrency.periodic import every
from callwright.config.rights import Grant
from callwright.errors import ApiError, RateLimited
from callwright.store.quotas import QuotaUse

_RENEWAL_SECONDS = 3


class Quotas:
    def __init__(self, use: QuotaUse) -> None:
        self._use = use
        self.slots: set[str] = set()
        self._renewal = every(_RENEWAL_SECONDS, self._renew)

    async def count_request(self, grant: Grant) -> None:
        limit = grant.rights.requests_per_minute
        if limit and not await self._use.count_request(grant.holder, limit):
            message = f"This key may make {limit} requests a minute."
            raise RateLimited(message, retry_after=60 / limit)

    async def count_error(self, grant: Grant) -> bool:
        """False if it is one too many to record. These take nothing from the requests' share."""
        limit = grant.rights.requests_per_minute
        return not limit or await self._use.count_request(f"errors of {grant.holder}", limit)

    async def take_slot(self, grant: Grant, response_id: str) -> None:
        """Must be followed by `free_slot`, even if it raises."""
        limit = grant.rights.concurrent_responses
        if limit and response_id not in self.slots:
            self.slots.add(response_id)  # Already, since a cancelled wait still commits.
            if not await self._use.take_slot(grant.holder, response_id, limit):
                self.slots.remove(response_id)
                message = f"This key may have {limit} responses under way at once."
                raise RateLimited(message, retry_after=1)

    async def free_slot(self, response_id: str) -> None:
        if response_id in self.slots:
            self.slots.remove(response_id)
            with suppress(ApiError):  # Then it runs out by itself.
                await asyncio.shield(self._use.free_slot(response_id))

    def close(self) -> None:
        self._renewal.cancel()

    async def _renew(self) -> None:
        if self.slots:
            await self._use.renew_slots(list(self.slots))
