"""One MCP call, from its start to its item. It runs beside others, and is never repeated."""

import asyncio

from callwright.loop.context import Context
from callwright.mcp.results import McpFault, execution_error, output_from
from callwright.protocol.items import McpCall, ProgramCaller
from callwright.telemetry.timeline import CallOutcome, CallRecord

_USED = "its approval was used before, so it was not run again. See whether it had its effect"


class RunningCall:
    def __init__(
        self, context: Context, item: McpCall, record: CallRecord, slots: asyncio.Semaphore
    ) -> None:
        self._context = context
        self._item = item
        self._record = record
        self._was_sent = False
        self._is_announced = self._is_written = False
        self._task = asyncio.create_task(self._run(slots))

    async def write(self, id_suffix: str = "") -> None:
        self._announce(id_suffix)
        await self._context.watcher.flush()
        await self._task
        self._finish()

    def abandon(self) -> None:
        """The response ends early. Its output must still say what came of this call."""
        if self._is_written:
            return
        if not self._task.cancel() and not self._task.cancelled():
            self._task.exception()
        if self._item.output is None and self._item.error is None:
            self._fail(McpFault.lost("the response ended first"))
        self._announce()
        self._finish()

    async def _run(self, slots: asyncio.Semaphore) -> None:
        context, item = self._context, self._item
        pool, server = context.services.mcp_pool, context.servers[item.server_label]
        approval = item.approval_request_id
        async with slots:
            try:
                await pool.connect(context.tenant, server)  # A dead server uses up no approval.
                if approval and not await context.services.store.approvals.claim(approval):
                    raise McpFault.unreached(_USED)
                self._was_sent = True
                context.watcher.note_effect()
                result = await pool.call(context.tenant, server, item.name, item.arguments)
            except McpFault as fault:
                self._fail(fault)
                return
        if result.get("isError"):
            item.error = execution_error(result)
            self._conclude("error")
        else:
            item.output = output_from(result, for_program=isinstance(item.caller, ProgramCaller))
            self._conclude("ok")

    def _fail(self, fault: McpFault) -> None:
        is_unknown = self._was_sent and fault.may_have_run
        self._item.error = fault.as_error(self._item.server_label, is_unknown=is_unknown)
        self._conclude("unknown" if is_unknown else "error" if self._was_sent else "not_run")

    def _conclude(self, outcome: CallOutcome) -> None:
        item = self._item
        self._record.outcome = outcome
        self._record.end()
        self._context.record(
            self._record, arguments=item.arguments, result=item.error or item.output
        )

    def _announce(self, id_suffix: str = "") -> None:
        if not self._is_announced:
            self._is_announced = True
            record, writer = self._record, self._context.writer
            suffix = f"_{record.call_id}" if record.program else id_suffix
            record.item = self._item.id = writer.next_id(McpCall, suffix)
            writer.begin(self._item)

    def _finish(self) -> None:
        self._is_written = True
        self._item.status = "failed" if self._item.error else "completed"
        self._context.writer.end(self._item)
