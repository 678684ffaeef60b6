"""The audit trail: one line of JSON for each call, in the log or in a file of its own."""

import logging
import os
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from pathlib import Path

import msgspec

from callwright.config import AuditConfig
from callwright.errors import SetupError
from callwright.protocol.response import Response
from callwright.telemetry.logs import request_id
from callwright.timeline import CallRecord


class Audit:
    def __init__(self, config: AuditConfig) -> None:
        self._with_content = config.content
        self._log = logging.getLogger(__name__)
        self._file = _open(Path(config.file).expanduser()) if config.file else None
        if self._file:
            self._log = logging.Logger(__name__)  # Not shared with another server in this process.
            self._log.addHandler(self._file)

    def write(self, tenant: str, response: Response, call: CallRecord, **content: object) -> None:
        if not self._log.isEnabledFor(logging.INFO):
            return
        record = {
            "event": "tool_call",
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
        self._log.info("%s", msgspec.json.encode(shown).decode())

    def close(self) -> None:
        if self._file:
            self._file.close()


def _open(path: Path) -> logging.Handler:
    try:
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        return WatchedFileHandler(path, encoding="utf-8")
    except OSError as fault:
        raise SetupError(f"Cannot write the audit file {path}: {fault.strerror}.") from None
