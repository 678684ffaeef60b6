"""The audit trail: a line of JSON for each call, and one more before an MCP call goes out."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from callwright.config.settings import AuditConfig
from callwright.errors import SetupError, excerpt
from callwright.telemetry.logs import request_id
from callwright.telemetry.outlet import Outlet, standard_error
from callwright.telemetry.timeline import CallRecord

log = logging.getLogger(__name__)

STANDARD_ERROR = "-"
_LONGEST_REASON = 1000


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

    def write(
        self,
        tenant: str,
        response_id: str | None,
        call: CallRecord,
        content: Mapping[str, object],
        *,
        is_stored: bool,
    ) -> None:
        """Of the content, a decision's `reason` is written even if the rest is not wanted."""
        if not self._outlet:
            return
        record = {
            "event": "tool_call_started" if call.outcome == "started" else "tool_call",
            "time": datetime.fromtimestamp(call.started_at, UTC),
            "request_id": request_id(),
            "tenant": tenant,
            "response": response_id,
            "call_id": call.call_id,
            "tool": call.tool,
            "server": call.server,
            "caller": call.program or "direct",
            "approval": call.approval,
            "outcome": call.outcome,
            "duration_ms": round(call.seconds * 1000, 1),
        }
        shown = record | dict(content) if self._with_content and is_stored else dict(record)
        shown.pop("reason", None)
        if is_stored and (reason := content.get("reason")):
            shown["reason"] = excerpt(str(reason), _LONGEST_REASON)
        try:
            self._outlet.write(msgspec.json.encode(shown) + b"\n")
        except OSError as fault:  # The call has been made, so its response must go on.
            log.error("An audit record was not written: %s", fault, extra={"fields": record})

    async def flush(self) -> None:
        if self._outlet:
            await self._outlet.flush()
