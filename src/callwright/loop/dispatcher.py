"""Sends valid calls where they go: to the client, for approval, to an MCP server or the search.

It makes no difference whether the model made them or a program did. A round of calls is first
planned, as items, and then carried out. So a retry can carry out what an earlier try had planned.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import msgspec

from callwright.concurrency.offload import UNKNOWN, breathe, offload
from callwright.errors import InvalidRequest
from callwright.loop import approvals, programs
from callwright.loop.context import Context
from callwright.loop.mcp_calls import RunningCall
from callwright.loop.transcript.dropped import call_id_of
from callwright.loop.transcript.functions import as_call
from callwright.protocol.ids import TURN_GOES_ON, inner_call_id_in, program_id_in
from callwright.protocol.items import (
    CustomToolCall,
    Item,
    McpApprovalRequest,
    McpCall,
    McpRequest,
    ProgramCaller,
    ToolCall,
    ToolSearchCall,
    ToolSearchOutput,
)
from callwright.protocol.tools import mcp_name
from callwright.telemetry.timeline import Approval, CallOutcome, CallRecord
from callwright.tools.admission import ValidCall
from callwright.tools.built_in import definitions_of
from callwright.tools.names import BUILT_IN, qualified
from callwright.tools.tool import Tool

_REFUSED = "The call was refused: it needs an approval, which this client has no way to give."


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._hosted_calls = 0
        self._slots = asyncio.Semaphore(context.services.config.mcp.concurrent_calls)
        self._granted = sorted(map(str, context.transcript.open_approvals))

    def may_host(self, count: int) -> bool:
        allowed = self._context.request.max_tool_calls
        return allowed is None or not count or self._hosted_calls + count <= allowed

    def may_run(self, calls: Iterable[ValidCall]) -> bool:
        return self.may_host(sum(call.tool.is_hosted for call in calls))

    async def dispatch(self, calls: dict[str, ValidCall]) -> None:
        within = {call_id: call for call_id, call in calls.items() if self._count(call.tool)}
        planned: list[Item] = []
        for number, (call_id, call) in enumerate(within.items(), 1):
            await breathe(number)
            goes_on = TURN_GOES_ON if number < len(within) else ""
            if call.tool.runner == "search":
                planned += await self._search(call_id, call, len(planned), goes_on)
            else:
                planned.append(self._item_for(call_id, call, len(planned), goes_on))
        await self._carry_out(planned)

    async def follow_decisions(self) -> None:
        """Runs the calls that the user has approved."""
        context = self._context
        planned: list[Item] = []
        for approval in context.transcript.open_approvals.values():
            request, call_id = approval.request, _call_id(approval.request)
            fields = _mcp_fields(self._tool_of(request), request.arguments, self._caller(call_id))
            item_id = context.writer.next_id(McpCall, _place(call_id), len(planned))
            planned.append(McpCall(**fields, approval_request_id=request.id, id=item_id))
        for denial in context.transcript.new_denials:
            request = denial.request
            was_approved = await context.services.store.approvals.is_used(request.id or "")
            record = _mcp_record(request, "unknown" if was_approved else "not_run", "denied")
            context.record(record, arguments=request.arguments, reason=denial.reason)
        self._hosted_calls += len(planned)
        await self._carry_out(planned)

    async def take_over(self, planned: list[Item]) -> None:
        """Goes on after the output of an earlier try, with the round that it had planned."""
        done = self._context.writer.written
        hosted = [one for one in done + planned if isinstance(one, McpRequest | ToolSearchCall)]
        self._hosted_calls += sum(getattr(one, "execution", None) != "client" for one in hosted)
        await self._carry_out(planned, is_new=False)

    async def _carry_out(self, planned: list[Item], *, is_new: bool = True) -> None:
        """MCP calls run side by side, and every item is written in the order of the calls."""
        context = self._context
        calls = [item for item in planned if isinstance(item, McpCall) and not item.error]
        ledger = context.ledger if calls else None
        running = {call.id: self._prepare(call, is_new and not self._granted) for call in calls}
        written = 0
        try:
            if ledger:
                await ledger.plan(context.writer, planned)
            for number, call in enumerate(running.values()):
                await breathe(number)
                call.start(self._slots)
            for item in planned:
                if item.id in running:
                    await running[item.id].write()
                else:
                    self._write(item)
                written += 1
                await breathe(written)
        finally:
            for item in filter(must_be_kept, planned[written:]):
                if item.id in running:
                    running[item.id].abandon()
                else:
                    self._write(item)
        if ledger:
            await ledger.settle()

    def _item_for(self, call_id: str, call: ValidCall, ahead: int, goes_on: str) -> Item:
        context, (tool, payload) = self._context, call
        next_id, place, caller = context.writer.next_id, _place(call_id), self._caller(call_id)
        if tool.runner != "mcp":
            is_call = tool.runner == "client"
            item = (
                tool.call(call_id, payload, caller) if is_call else programs.new(context, payload)
            )
            item.id = next_id(type(item), "", ahead)
            return item
        fields = _mcp_fields(tool, payload, caller)
        needs_approval = self._needs_approval(tool)
        if needs_approval and context.extras.has_approvals:
            request, stem = McpApprovalRequest(**fields), next_id(McpApprovalRequest, place, ahead)
            request.id = approvals.signed(context, request, stem)
            return request
        if needs_approval:
            fields |= {"error": _REFUSED, "status": "failed"}
        return McpCall(**fields, id=next_id(McpCall, place or goes_on, ahead))

    def _caller(self, call_id: str) -> ProgramCaller | None:
        program_id = None if self._context.writer.hides_programs else program_id_in(call_id)
        return ProgramCaller(program_id) if program_id else None

    def _write(self, item: Item) -> None:
        context = self._context
        context.writer.add(item)
        if isinstance(item, McpApprovalRequest):
            record = _mcp_record(item, "awaiting_approval", "requested")
            context.record(record, arguments=item.arguments)
        elif isinstance(item, McpCall):
            context.record(_mcp_record(item, "not_run", "denied"), arguments=item.arguments)
        elif _is_for_client(item) and (call := as_call(item)):
            name = qualified(None if call.namespace == BUILT_IN else call.namespace, call.name)
            record = CallRecord(name, call.call_id, "sent_to_client")
            record.program = program_id_in(call.call_id)
            sent = item.input if isinstance(item, CustomToolCall) else call.arguments
            context.record(record, arguments=sent)

    async def _search(self, call_id: str, call: ValidCall, ahead: int, goes_on: str) -> list[Item]:
        context, next_id = self._context, self._context.writer.next_id
        inventory, limit = context.catalog.inventory, context.services.config.limits.search_results
        arguments = msgspec.json.decode(call.payload)
        record, query = CallRecord(call.tool.own_name, call_id, "ok"), arguments["query"]
        # The first search of a catalog builds its index.
        found = await offload(lambda: inventory.index.search(query, limit), seconds=UNKNOWN)
        record.end()
        context.record(record, arguments=call.payload)
        ids = next_id(ToolSearchCall, goes_on, ahead), next_id(ToolSearchOutput, "", ahead + 1)
        return [
            ToolSearchCall(arguments, execution="server", id=ids[0]),
            ToolSearchOutput(definitions_of(found), execution="server", id=ids[1]),
        ]

    def _count(self, tool: Tool) -> bool:
        """Whether a call is within `max_tool_calls`. As at OpenAI, one beyond it is ignored."""
        if not tool.is_hosted:
            return True
        is_within = self.may_host(1)
        self._hosted_calls += is_within
        return is_within

    def _needs_approval(self, tool: Tool) -> bool:
        assert tool.server_label
        server = self._context.servers[tool.server_label]
        return server.needs_approval(tool.own_name, is_read_only=tool.is_read_only)

    def _prepare(self, item: McpCall, is_new: bool) -> RunningCall:
        context, approval = self._context, item.approval_request_id
        assert context.ledger
        record = _mcp_record(item, "started", "approved" if approval else "not_required")
        record.item = item.id
        # An approval is used once. So is all that a program does next, whatever else was sent.
        scope = self._granted or context.ledger.secret
        call = record.call_id, item.server_label, item.name, item.arguments
        secret = (approval,) if approval else (*scope, *call)
        return RunningCall(context, item, record, secret, is_new=is_new)

    def _tool_of(self, request: McpApprovalRequest) -> Tool:
        tool = self._context.catalog.find(None, mcp_name(request.server_label, request.name))
        if tool is None or tool.server_label != request.server_label:
            message = f"The approved tool '{request.name}' is no longer allowed. Deny the call."
            raise InvalidRequest(message, param="tools")
        return tool


def must_be_kept(item: Item) -> bool:
    """Of a round that is cut off: what may have run. A program needs the whole of its round."""
    return isinstance(item, McpCall) or bool(program_id_in(call_id_of(item)))


def _place(call_id: str) -> str:
    """What an MCP item's id ends in, if a program made the call."""
    return f"_{call_id}" if program_id_in(call_id) else ""


def _is_for_client(item: Item) -> bool:
    return isinstance(item, ToolCall) or (isinstance(item, ToolSearchCall) and bool(item.call_id))


def _mcp_fields(tool: Tool, arguments: str, caller: ProgramCaller | None) -> dict[str, Any]:
    named = {"server_label": tool.server_label, "name": tool.own_name}
    return named | {"arguments": arguments, "caller": caller}


def _call_id(item: McpRequest) -> str:
    """Without the signature, which would let a reader of the audit trail approve the call."""
    approval = item.approval_request_id if isinstance(item, McpCall) else None
    stem = (approval or item.id or "").partition("-")[0]
    return inner_call_id_in(stem) or stem


def _mcp_record(item: McpRequest, outcome: CallOutcome, approval: Approval) -> CallRecord:
    call_id = _call_id(item)
    name, server = item.name, item.server_label
    return CallRecord(name, call_id, outcome, server, program_id_in(call_id), approval)
