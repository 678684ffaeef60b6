"""The audit trail: a line of JSON for each call, and one more before an MCP call goes out."""

import logging
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from callwright.config.settings import AuditConfig
from callwright.errors import SetupError
from callwright.protocol.response import Response
from callwright.telemetry.logs import request_id
from callwright.telemetry.timeline import CallRecord

log = logging.getLogger(__name__)

STANDARD_ERROR = "-"


class Audit:
    def __init__(self, config: AuditConfig) -> None:
        self._with_content = config.content
        self._file = config.file and str(Path(config.file).expanduser())
        try:
            self._append(b"")
        except OSError as fault:
            message = f"Cannot write the audit file {self._file}: {fault.strerror}."
            raise SetupError(message) from None

    def write(self, tenant: str, response: Response, call: CallRecord, **content: object) -> None:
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
            self._append(msgspec.json.encode(shown) + b"\n")
        except OSError as fault:  # The call has been made, so its response must go on.
            log.error("An audit record was not written: %s", fault, extra={"fields": record})

    def _append(self, line: bytes) -> None:
        if self._file == STANDARD_ERROR:
            os.write(sys.stderr.fileno(), line)
        elif self._file:
            # Opened each time, so that it can be rotated and shared by several workers.
            file = os.open(self._file, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
            try:
                os.write(file, line)
            finally:
                os.close(file)
