"""Lets one runner at a time go on from a client's paused history, and tells the next what it did.

A resumption is a list of steps, which mean nothing to the server, and a hold on that list. Both are
in lockers whose secret is the resumption's id. A hold that is not renewed passes to whoever waits.
"""

import asyncio
import time
from typing import Annotated, Any

from msgspec import Meta, Struct

from callwright.errors import InvalidRequest
from callwright.loop.services import Services
from callwright.runs.client_calls import Token
from callwright.store.leases import POLL_SECONDS, lease_expiry

Step = dict[str, Any]

_HOLD = "hold"
_POLLS = 10  # Then the client asks again, well within its time-out.


class Taking(Struct, frozen=True):
    id: Token
    runner: Token


class Update(Taking, frozen=True):
    step: Step | None = None
    at: Annotated[int, Meta(ge=0)] = 0  # The step's place, so that a retry does not add it twice.
    release: bool = False


class _Hold(Struct, frozen=True):
    runner: str
    until: int
    length: int


class Resumption:
    def __init__(self, services: Services, tenant: str, asked: Taking) -> None:
        self._database = services.store.database
        self._runner = asked.runner
        self._holds = services.locker(tenant, _Hold, "resumption hold", asked.id)
        self._steps = services.locker(tenant, Step, "resumption steps", asked.id)

    async def take(self) -> list[Step] | None:
        """The steps so far, or None if another runner is still at work."""
        for _ in range(_POLLS):
            old = (await self._holds.read()).get(_HOLD)
            if old is None or old.runner == self._runner or old.until < time.time():
                steps = await self._read(old.length if old else 0)
                new = _Hold(self._runner, lease_expiry(), len(steps))
                if await self._database.write(self._holds.swapping(_HOLD, old, new)):
                    return steps
            await asyncio.sleep(POLL_SECONDS)
        return None

    async def update(self, asked: Update) -> bool:
        """Renews or releases the hold, and adds the step. False if another runner has taken it."""
        while (old := (await self._holds.read()).get(_HOLD)) and old.runner == self._runner:
            length, adding = old.length, []
            if asked.step is not None:
                if asked.at > length:
                    raise InvalidRequest(f"The next step's place is {length}.", param="at")
                length = max(length, asked.at + 1)
                adding = [self._steps.putting(str(asked.at), asked.step)]
            is_released = asked.release or not old.until  # A renewal may arrive after the release.
            new = _Hold(self._runner, 0 if is_released else lease_expiry(), length)
            swapping = self._holds.swapping(_HOLD, old, new)
            if await self._database.write_if(swapping, *adding) is not None:
                return True
        return False

    async def _read(self, length: int) -> list[Step]:
        steps = await self._steps.read()
        try:
            return [steps[str(at)] for at in range(length)]
        except KeyError:  # If the first have expired, the rest are of no use.
            return []
