"""One MCP call, from its start to its item. It runs beside others, and is never repeated.

Its intent is committed before it goes out, and its outcome after. Whoever finds the intent, in
whatever try or process, takes that outcome in place of calling.
"""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import Struct

from callwright.errors import ApiError
from callwright.loop.context import Context
from callwright.mcp.results import McpFault
from callwright.protocol.items import McpCall
from callwright.store.leases import POLL_SECONDS
from callwright.telemetry.timeline import CallOutcome, CallRecord

_USED = "its approval was used before, so it was not run again"
_DIED = "Callwright stopped while it ran, and did not run it again"
_ENTRY = "call"


class _State(Struct):
    lease: str  # Of the try that makes the call.
    output: str | None = None
    error: dict[str, Any] | str | None = None


class RunningCall:
    def __init__(
        self,
        context: Context,
        item: McpCall,
        record: CallRecord,
        secret: tuple[str, ...],
        *,
        is_new: bool,
    ) -> None:
        """`secret` is the same wherever this call comes up. A new one has not come up before."""
        assert context.ledger
        self._context = context
        self._ledger = context.ledger
        self._item = item
        self._record = record
        approval = context.transcript.open_approvals.get(item.approval_request_id)
        self._reason = approval.reason if approval else None
        self._locker = context.services.locker(context.tenant, _State, "call", *secret)
        self._may_have_run = not is_new  # Until the store says that nobody has begun it.
        self._is_ours = self._is_recorded = False
        self._is_announced = self._is_written = False
        self._task: asyncio.Task[None] | None = None

    def start(self, slots: asyncio.Semaphore) -> None:
        self._task = asyncio.create_task(self._run(slots))

    async def write(self) -> None:
        assert self._task
        self._announce()
        await self._context.watcher.flush()
        await asyncio.shield(self._task)
        self._finish()

    def abandon(self) -> None:
        """The response ends early. Its output must still say what came of this call.

        One that has gone out runs on, for a retry to find. In the background nobody can hang up,
        so there it is meant to stop.
        """
        if self._is_written:
            return
        item, task = self._item, self._task
        runs_on = False
        if task and self._is_ours and not (task.done() or self._context.request.background):
            runs_on = True
            self._ledger.outlast(task, item)
        elif task and not task.cancel() and not task.cancelled():
            task.exception()
        if item.output is None and item.error is None:
            outcome = self._fail(McpFault.lost("the response ended first"))
            if runs_on:
                self._record.outcome = outcome
            else:
                self._report(outcome)
        self._announce()
        self._finish()

    async def _run(self, slots: asyncio.Semaphore) -> None:
        context = self._context
        pool, server = context.services.mcp_pool, context.servers[self._item.server_label]
        while not (self._may_have_run and await self._take_earlier_outcome()):
            async with slots:
                try:
                    await pool.connect(context.tenant, server)  # A dead server uses up no approval.
                except McpFault as fault:
                    self._report(self._fail(fault))
                    return
                if await self._commit_intent():
                    await self._call()
                    return

    async def _take_earlier_outcome(self) -> bool:
        """False if nobody has begun this call. Waits for a try that is still making it."""
        store, approval = self._context.services.store, self._item.approval_request_id
        is_used = approval and await store.approvals.is_used(approval)
        state = (await self._locker.read()).get(_ENTRY)
        self._may_have_run = is_alive = bool(state or is_used)
        if not self._may_have_run:
            return False
        self._context.watcher.note_effect()
        while is_alive and state and state.output is None and state.error is None:
            await asyncio.sleep(POLL_SECONDS)
            is_alive = bool(await store.leases.expiries({state.lease} - {self._ledger.lease}))
            state = (await self._locker.read()).get(_ENTRY)
        if state and (state.output is not None or state.error):
            self._item.output, self._item.error = state.output, state.error
        else:
            self._report(self._fail(McpFault.lost(_DIED if state else _USED)))
        return True

    async def _commit_intent(self) -> bool:
        """False if another try was quicker."""
        store, approval = self._context.services.store, self._item.approval_request_id
        intent = self._locker.swapping(_ENTRY, None, _State(self._ledger.lease))
        using = [store.approvals.using(approval)] if approval else []
        self._is_ours = self._may_have_run = True  # From here on, a hang-up does not stop it.
        self._context.watcher.note_effect()
        self._is_ours = bool(await store.database.write_if(intent, *using))
        return self._is_ours

    async def _call(self) -> None:
        context, item, services = self._context, self._item, self._context.services
        server = context.servers[item.server_label]
        self._report("started")
        try:
            await services.audit.flush()
            for_program = self._record.program is not None
            calling = services.mcp_pool.call(
                context.tenant, server, item.name, item.arguments, for_program=for_program
            )
            item.output, item.error = await services.shutdown.bound(calling)
        except McpFault as fault:
            item.error = fault.as_error(item.server_label, is_unknown=fault.may_have_run)
            self._report("unknown" if fault.may_have_run else "error")
        except ApiError:
            self._report(self._fail(McpFault.lost(_DIED)))
        else:
            self._report("error" if item.error else "ok")
        item.status = "failed" if item.error else "completed"
        state = _State(self._ledger.lease, item.output, item.error)
        with suppress(ApiError):  # This response has the outcome all the same.
            await services.store.database.write(self._locker.putting(_ENTRY, state))

    def _fail(self, fault: McpFault) -> CallOutcome:
        self._item.error = fault.as_error(self._item.server_label, is_unknown=self._may_have_run)
        return "unknown" if self._may_have_run else "not_run"

    def _report(self, outcome: CallOutcome) -> None:
        context, item = self._context, self._item
        self._record.outcome = outcome
        self._record.end()
        report = context.audit if self._is_recorded else context.record
        self._is_recorded = True
        result = None if outcome == "started" else item.error or item.output
        report(self._record, arguments=item.arguments, result=result, reason=self._reason)

    def _announce(self) -> None:
        if not self._is_announced:
            self._is_announced = True
            self._context.writer.begin(self._item)

    def _finish(self) -> None:
        self._is_written = True
        self._item.status = "failed" if self._item.error else "completed"
        self._context.writer.end(self._item)
