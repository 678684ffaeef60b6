"""The audit trail: a line of JSON for each call, and one more before an MCP call goes out."""

import logging
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from callwright.config.settings import AuditConfig
from callwright.errors import SetupError
from callwright.protocol.response import Response
from callwright.telemetry.logs import request_id
from callwright.telemetry.outlet import Outlet, standard_error
from callwright.telemetry.timeline import CallRecord

log = logging.getLogger(__name__)

STANDARD_ERROR = "-"


class Audit:
    def __init__(self, config: AuditConfig) -> None:
        self._with_content = config.content
        self._outlet: Outlet | None = None
        if not config.file:
            return
        path = str(Path(config.file).expanduser())
        self._outlet = standard_error() if path == STANDARD_ERROR else Outlet(path)
        try:
            self._outlet.require_writable()
        except OSError as fault:
            message = f"Cannot write the audit file {path}: {fault.strerror}."
            raise SetupError(message) from None

    def write(self, tenant: str, response: Response, call: CallRecord, **content: object) -> None:
        if not self._outlet:
            return
        record = {
            "event": "tool_call_started" if call.outcome == "started" else "tool_call",
            "time": datetime.fromtimestamp(call.started_at, UTC),
            "request_id": request_id(),
            "tenant": tenant,
            "response": response.id,
            "call_id": call.call_id,
            "tool": call.tool,
            "server": call.server,
            "caller": call.program or "direct",
            "approval": call.approval,
            "outcome": call.outcome,
            "duration_ms": round(call.seconds * 1000, 1),
        }
        shown = record | content if self._with_content and response.store else record
        try:
            self._outlet.write(msgspec.json.encode(shown) + b"\n")
        except OSError as fault:  # The call has been made, so its response must go on.
            log.error("An audit record was not written: %s", fault, extra={"fields": record})

    async def flush(self) -> None:
        if self._outlet:
            await self._outlet.flush()
