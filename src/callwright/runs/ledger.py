"""Writes down what a try has done and is about to do, so that a retry can go on from there.

Only a request with an MCP server has a ledger. Each step is committed before its calls go out.
"""

import asyncio
from contextlib import suppress

from msgspec import Struct

from callwright.errors import ApiError
from callwright.loop.context import Context
from callwright.loop.respond import respond
from callwright.loop.resuming import rewrite
from callwright.loop.services import Services
from callwright.protocol.items import Item, McpCall
from callwright.protocol.response import (
    IncompleteDetails,
    IncompleteReason,
    Response,
    ResponseStatus,
    Usage,
)
from callwright.protocol.writer import EventWriter
from callwright.runs.record import Record, lease_lost
from callwright.runs.tries import Tries, Try

_FINISHED = ("completed", "incomplete")


class Step(Struct):
    output: list[Item]  # Since the step before.
    planned: list[Item]  # What comes next: a round with MCP calls. The last step has none.
    model: str
    usage: Usage
    cut_off: IncompleteDetails | None = None
    last_usage: Usage | None = None


class Ledger:
    def __init__(self, services: Services, tries: Tries, tenant: str, current: Try) -> None:
        self.lease = current.claim.lease
        self.secret = current.digest, current.claim.response_id
        self.record: Record | None = None
        self._store = services.store
        self._tries = tries
        self._tenant = tenant
        self._current = current
        self._locker = services.locker(tenant, Step, "steps", *self.secret)
        self._earlier: list[Step] = []  # The steps of the tries before this one.
        self._steps = self._items = 0
        self._late: dict[asyncio.Task[None], McpCall] = {}
        self._is_closed = False
        self.needs_storing = current.seat is not None

    async def load(self) -> None:
        continued = self._current.continued
        if not (continued and self.needs_storing):
            return
        steps = await self._locker.read()
        with suppress(KeyError):  # If the first have expired, the rest are of no use.
            self._earlier = [steps[str(number)] for number in range(len(steps))]
        self._steps = len(self._earlier)
        self._items = sum(len(step.output) for step in self._earlier)
        if self._has_last_step and continued.answered in _FINISHED:
            self.needs_storing = False  # If it is not there, its client has deleted it.
        elif self._has_last_step:
            stored = self._store.responses.status_if_stored(self._tenant, continued.response_id)
            self.needs_storing = await stored not in _FINISHED

    @property
    def _has_last_step(self) -> bool:
        return bool(self._earlier) and not self._earlier[-1].planned

    @property
    def was_begun(self) -> bool:
        return bool(self._earlier)

    @property
    def was_finished(self) -> bool:
        """Then nothing is left but to say it again."""
        return self._has_last_step or not self.needs_storing

    def adopt(self, response: Response) -> None:
        """Every try at a response gives it the same id."""
        claim = self._current.claim
        response.id, response.created_at = claim.response_id, claim.created_at

    async def resume(self, context: Context) -> IncompleteReason | None:
        last, done = self._earlier[-1], [item for step in self._earlier for item in step.output]
        context.writer.response.model = last.model
        context.writer.usage.add(last.usage)
        context.writer.last_usage = last.last_usage or Usage()
        if last.planned:
            return await respond(context, done, last.planned)
        rewrite(context, done)
        return last.cut_off.reason if last.cut_off else None

    async def plan(self, writer: EventWriter, items: list[Item]) -> None:
        output = writer.written[self._items :]
        await self._add(Step(output, items, writer.response.model, writer.usage))
        if self.record:
            await self.record.join(items)

    async def settle(self) -> None:
        if self.record:
            await self.record.join([])

    def outlast(self, task: asyncio.Task[None], call: McpCall) -> None:
        self._late[task] = call

    async def finish(self, writer: EventWriter) -> None:
        response = writer.response
        if response.usage and response.status != "failed" and not self.was_finished:
            output, cut_off = writer.written[self._items :], response.incomplete_details
            with suppress(ApiError):  # A retry then asks the model again, after the last round.
                await self._add(
                    Step(output, [], response.model, response.usage, cut_off, writer.last_usage)
                )

    async def close(self, answered: ResponseStatus | None = None) -> None:
        """Lets the next try in, once the calls that outlast this one have ended."""
        if not self._is_closed:
            self._is_closed = True
            if self._late:
                self._tries.end_later(self._end(answered))
            else:
                await self._end(answered)

    async def _end(self, answered: ResponseStatus | None) -> None:
        current, record = self._current, self.record
        self.record = None  # It holds this ledger, and a cycle would keep every result alive.
        await asyncio.gather(*self._late, return_exceptions=True)
        if record and self._late:
            with suppress(ApiError):
                await record.amend(list(self._late.values()))
        has_left_something = current.continued or self._steps or (record and record.is_saved)
        await self._tries.end(current, answered, left_nothing=not has_left_something)

    async def _add(self, step: Step) -> None:
        store, putting = self._store, self._locker.putting(str(self._steps), step)
        self._steps += 1  # Already, since a cancelled wait does not stop the commit.
        self._items += len(step.output)
        if await store.database.write_if(store.leases.holding(self.lease), putting) is None:
            raise lease_lost()
