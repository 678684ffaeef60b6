"""Finds the response that a request is a retry of, and lets one try at a time work on it.

A retry has the `Idempotency-Key` of an earlier request, or its body and a positive retry count, or
its body and a used approval. Any other request begins a new response, whatever its body.
"""

import asyncio
import hashlib
import time
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from callwright.auth.locker import Locker
from callwright.errors import ApiError, InvalidRequest
from callwright.loop.services import Services
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.ids import new_id
from callwright.protocol.items import Item, McpApprovalResponse, McpCall
from callwright.protocol.request import Request
from callwright.protocol.response import ResponseStatus
from callwright.runs.keeper import LeaseKeeper
from callwright.store.database import Statement
from callwright.store.leases import POLL_SECONDS

# An SDK retries soon after its time-out. The same body on another day is another request.
_RETRY_SECONDS = 15 * 60
_ONLY = "only"  # A key or an approval has one response. A body alone may have many.


class Sent(NamedTuple):
    """A request as it arrived."""

    headers: Mapping[str, str]
    body: bytes

    @property
    def key(self) -> str:
        return self.headers.get("Idempotency-Key", "")

    @property
    def retry_count(self) -> int:
        count = self.headers.get("X-Stainless-Retry-Count", "")
        return int(count[:9]) if count.isdecimal() else 0

    def digest(self) -> str:
        """Neither the layout of the JSON counts, nor whether the answer is streamed."""
        body = self.body
        with suppress(*DECODE_FAULTS):
            fields = msgspec.json.decode(body, type=dict)
            if not fields.get("background"):  # There it decides what is stored.
                fields.pop("stream", None)
            body = msgspec.json.encode(fields, order="sorted")
        return hashlib.sha256(body).hexdigest()


class Claim(Struct, frozen=True, kw_only=True):
    """A response, and the latest try at it."""

    response_id: str
    created_at: int
    body_mark: str
    lease: str  # The try holds it until it has ended, and all of its calls have.
    retry_count: int
    answered: ResponseStatus | None = None  # What its client was told, if it was still there.


class _Seat(NamedTuple):
    """Where a claim is kept."""

    claims: Locker[Claim]
    name: str


class Try(NamedTuple):
    claim: Claim
    digest: str
    continued: Claim | None  # That of the try before, if this is a retry.
    seat: _Seat | None  # None if the response is in the background, and needs no further try.


class Tries:
    def __init__(self, services: Services, keeper: LeaseKeeper) -> None:
        self._services = services
        self._store = services.store
        self._keeper = keeper
        self._endings: set[asyncio.Task[None]] = set()

    async def begin(self, tenant: str, sent: Sent, request: Request, inputs: list[Item]) -> Try:
        """Waits for an earlier try that is still at work. `end` must follow."""
        digest, approvals = sent.digest(), _new_approvals(inputs)
        fresh = Claim(
            response_id=new_id("resp"),
            created_at=int(time.time()),
            body_mark=self._services.seal_for(tenant).sign("body", digest),
            lease=new_id("try"),
            retry_count=sent.retry_count,
        )
        claims, name = self._claims(tenant, sent.key, digest), _ONLY
        if not (sent.key or approvals):
            name = await self._among_equals(claims, sent.retry_count) or fresh.response_id
        while True:
            earlier = (await claims.read()).get(name)
            if earlier and earlier.body_mark != fresh.body_mark:
                raise _key_reused()
            stands = earlier and await self._outwait(tenant, earlier, request)
            continued = earlier
            if earlier and stands != "in_progress" and not (sent.key or sent.retry_count):
                continued = await self._if_resent(earlier, approvals, request)
            if continued and stands:
                return Try(continued, digest, continued, seat=None)
            claim, seat = fresh, _Seat(claims, name)
            if continued:
                claim = replace(
                    fresh, response_id=continued.response_id, created_at=continued.created_at
                )
            if await self._take(tenant, seat, earlier, claim):
                return Try(claim, digest, continued, seat)

    async def refuse(self, tenant: str, sent: Sent) -> None:
        """For a first try that is turned away. Its retry must not continue an older request."""
        if not (sent.key or sent.retry_count):
            await self._among_equals(self._claims(tenant, "", sent.digest()), 0)

    async def end(self, one: Try, answered: ResponseStatus | None, *, left_nothing: bool) -> None:
        if one.seat is None:
            return
        claim, (claims, name) = one.claim, one.seat
        if left_nothing and name == _ONLY:  # So a refused request can be mended under its key.
            change = claims.removing(name, claim)
        else:
            seconds = None if name == _ONLY else _RETRY_SECONDS
            change = claims.swapping(name, claim, replace(claim, answered=answered), seconds)
        await self._release(claim, change)

    def end_later(self, ending: Coroutine[None, None, None]) -> None:
        self._endings.add(task := asyncio.create_task(ending))
        task.add_done_callback(self._endings.discard)

    async def drain(self) -> None:
        if self._endings:
            await asyncio.wait(self._endings)

    def _claims(self, tenant: str, key: str, digest: str) -> Locker[Claim]:
        secret = ("key", key) if key else ("body", digest)
        return self._services.locker(tenant, Claim, "tries", *secret)

    async def _among_equals(self, claims: Locker[Claim], retry_count: int) -> str | None:
        """Which of the responses to one body a retry most likely means.

        A first try makes those that have ended obsolete: a retry that follows is its own.
        """
        known = await claims.read()
        known.pop(_ONLY, None)
        running = await self._store.leases.expiries([one.lease for one in known.values()])
        if not retry_count:
            # In one order, so that two such commits cannot wait for each other.
            if ended := sorted(name for name, one in known.items() if one.lease not in running):
                await self._store.database.write(*(claims.removing(n, known[n]) for n in ended))
            return None

        def likelihood(name: str) -> tuple[bool, bool, bool, str]:
            one = known[name]
            is_running = one.lease in running
            is_cut_off = not (is_running or one.answered)
            return one.retry_count < retry_count, is_cut_off, is_running, one.response_id

        return max(known, key=likelihood, default=None)

    async def _if_resent(
        self, earlier: Claim, approvals: list[str], request: Request
    ) -> Claim | None:
        """An approval alone makes a retry only once it is used."""
        if request.conversation_id and earlier.answered == "failed":
            return None  # The client has seen the call, and the conversation goes on from it.
        used = [await self._store.approvals.is_used(one) for one in approvals]
        return earlier if any(used) else None

    async def _outwait(self, tenant: str, earlier: Claim, request: Request) -> str | None:
        """Until the try is over, or else the status of a background response that needs no other.

        One in progress is alive if its lease is being renewed.
        """
        store, response_id, first_expiry = self._store, earlier.response_id, None
        while True:
            leases = await store.leases.expiries([earlier.lease, response_id])
            if request.background:
                status = await store.responses.status_if_stored(tenant, response_id)
                first_expiry = first_expiry or leases.get(response_id)
                is_renewed = leases.get(response_id) not in (None, first_expiry)
                if status not in (None, "failed") and (status != "in_progress" or is_renewed):
                    return status
            if not leases:
                return None
            await asyncio.sleep(POLL_SECONDS)

    async def _take(self, tenant: str, seat: _Seat, earlier: Claim | None, claim: Claim) -> bool:
        swapping = seat.claims.swapping(seat.name, earlier, claim)
        taking = self._store.leases.taking(tenant, claim.lease, None)
        try:
            if await self._store.database.write_if(swapping, taking) is None:
                return False
        except asyncio.CancelledError:  # The commit goes on all the same.
            await self._release(claim)
            raise
        self._keeper.keep(claim.lease)
        return True

    async def _release(self, claim: Claim, *changes: Statement) -> None:
        self._keeper.drop(claim.lease)
        with suppress(ApiError):  # Then the lease runs out by itself.
            await self._store.database.write(*changes, self._store.leases.releasing(claim.lease))


def _new_approvals(inputs: list[Item]) -> list[str]:
    """Not those that a client which keeps its history sends again, with their calls."""
    made = {item.approval_request_id for item in inputs if isinstance(item, McpCall)}
    given = (item for item in inputs if isinstance(item, McpApprovalResponse) and item.approve)
    return [one.approval_request_id for one in given if one.approval_request_id not in made]


def _key_reused() -> InvalidRequest:
    message = "This Idempotency-Key was used with another body. Give each request its own."
    return InvalidRequest(message, code="idempotency_key_reused")
