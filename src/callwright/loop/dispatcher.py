"""Sends valid calls where they go: to the client, for approval, to an MCP server or the search.

It makes no difference whether the model made them or a program did.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import msgspec

from callwright.errors import InvalidRequest
from callwright.loop import approvals, programs
from callwright.loop.context import Context
from callwright.loop.mcp_calls import RunningCall
from callwright.protocol.ids import TURN_GOES_ON, inner_call_id_in, split_inner_call_id
from callwright.protocol.items import (
    McpApprovalRequest,
    McpCall,
    ProgramCaller,
    ToolSearchCall,
    ToolSearchOutput,
)
from callwright.telemetry.timeline import Approval, CallOutcome, CallRecord
from callwright.tools.admission import ValidCall
from callwright.tools.built_in import definitions_of
from callwright.tools.names import BUILT_IN, mcp_name, qualified
from callwright.tools.tool import Tool


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._hosted_calls = 0
        self._slots = asyncio.Semaphore(context.services.config.mcp.concurrent_calls)

    def may_host(self, count: int) -> bool:
        allowed = self._context.request.max_tool_calls
        return allowed is None or not count or self._hosted_calls + count <= allowed

    def may_run(self, calls: Iterable[ValidCall]) -> bool:
        return self.may_host(sum(call.tool.is_hosted for call in calls))

    async def dispatch(self, calls: dict[str, ValidCall], caller: ProgramCaller | None) -> None:
        """MCP calls run side by side, and every item is written in the order of the calls."""
        unwritten = {call_id: call for call_id, call in calls.items() if self._count(call.tool)}
        running: dict[str, RunningCall] = {}
        for call_id, (tool, payload) in unwritten.items():
            if tool.runner == "mcp" and not self._needs_approval(tool):
                item = McpCall(**_mcp_fields(tool, payload, caller))
                running[call_id] = self._start(item, _record(tool, call_id, "not_run"))
        try:
            for call_id, call in list(unwritten.items()):
                id_suffix = TURN_GOES_ON if len(unwritten) > 1 else ""
                if call_id in running:
                    await running[call_id].write(id_suffix)
                elif call.tool.runner == "search":
                    await self._search(call_id, call, id_suffix)
                else:
                    self._write(call_id, call, caller)
                del unwritten[call_id]
        finally:
            for call_id, call in unwritten.items():
                if call_id in running:
                    running[call_id].abandon()
                elif caller:  # A program can go on only from a whole round.
                    self._write(call_id, call, caller)

    async def follow_decisions(self) -> None:
        """Runs the calls that the user has approved."""
        context = self._context
        granted = [approval.request for approval in context.transcript.open_approvals.values()]
        tools = [self._tool_of(request) for request in granted]
        for request in context.transcript.new_denials:
            record = CallRecord(request.name, _call_id(request), "not_run", request.server_label)
            context.record(_placed(record, "denied"), arguments=request.arguments)
        running = []
        try:
            for request, tool in zip(granted, tools, strict=True):
                fields = _mcp_fields(tool, request.arguments, _caller_of(_call_id(request)))
                record = _record(tool, _call_id(request), "not_run", "approved")
                running.append(
                    self._start(McpCall(**fields, approval_request_id=request.id), record)
                )
            self._hosted_calls += len(running)
            for one in running:
                await one.write()
        finally:
            for one in running:
                one.abandon()

    def _write(self, call_id: str, call: ValidCall, caller: ProgramCaller | None) -> None:
        context, (tool, payload) = self._context, call
        if tool.runner == "client":
            context.writer.add(tool.call(call_id, payload, caller))
            record = _record(tool, call_id, "sent_to_client")
        elif tool.runner == "mcp":
            request = McpApprovalRequest(**_mcp_fields(tool, payload, caller))
            stem = context.writer.next_id(McpApprovalRequest, f"_{call_id}" if caller else "")
            request.id = approvals.signed(context, request, stem)
            context.writer.add(request)
            record = _record(tool, _call_id(request), "awaiting_approval", "requested")
        else:
            context.writer.add(programs.new(context, payload))
            return
        context.record(record, arguments=payload)

    async def _search(self, call_id: str, call: ValidCall, id_suffix: str) -> None:
        context, writer = self._context, self._context.writer
        inventory, limit = context.catalog.inventory, context.services.config.limits.search_results
        arguments, record = msgspec.json.decode(call.payload), _record(call.tool, call_id, "ok")
        # The first search of a catalog builds its index.
        found = await asyncio.to_thread(lambda: inventory.index.search(arguments["query"], limit))
        item_id = writer.next_id(ToolSearchCall, id_suffix)
        writer.add(ToolSearchCall(arguments, execution="server", id=item_id))
        writer.add(ToolSearchOutput(definitions_of(found), execution="server"))
        record.end()
        context.record(record, arguments=call.payload)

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

    def _start(self, item: McpCall, record: CallRecord) -> RunningCall:
        return RunningCall(self._context, item, record, self._slots)

    def _tool_of(self, request: McpApprovalRequest) -> Tool:
        tool = self._context.catalog.find(None, mcp_name(request.server_label, request.name))
        if tool is None or tool.server_label != request.server_label:
            message = f"The approved tool '{request.name}' is no longer allowed. Deny the call."
            raise InvalidRequest(message, param="tools")
        return tool


def _mcp_fields(tool: Tool, arguments: str, caller: ProgramCaller | None) -> dict[str, Any]:
    named = {"server_label": tool.server_label, "name": tool.own_name}
    return named | {"arguments": arguments, "caller": caller}


def _call_id(request: McpApprovalRequest) -> str:
    """Without the signature, which would let a reader of the audit trail approve the call."""
    stem = (request.id or "").rpartition("-")[0]
    return inner_call_id_in(stem) or stem


def _caller_of(call_id: str) -> ProgramCaller | None:
    place = split_inner_call_id(call_id) if inner_call_id_in(call_id) else None
    return ProgramCaller(place[0]) if place else None


def _record(
    tool: Tool, call_id: str, outcome: CallOutcome, approval: Approval = "not_required"
) -> CallRecord:
    name = qualified(None if tool.namespace == BUILT_IN else tool.namespace, tool.own_name)
    return _placed(CallRecord(name, call_id, outcome, tool.server_label), approval)


def _placed(record: CallRecord, approval: Approval) -> CallRecord:
    caller = _caller_of(record.call_id)
    record.program, record.approval = caller.caller_id if caller else None, approval
    return record
