"""The log: one JSON object a line, each with the id of the request that caused it."""

import logging
import re
import secrets
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from callwright.telemetry.outlet import standard_error

_HARMLESS_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_encode = msgspec.json.Encoder(enc_hook=str).encode


class RequestTrace(NamedTuple):
    request_id: str
    traceparent: str | None


request_trace: ContextVar[RequestTrace | None] = ContextVar("request_trace", default=None)


def begin_request(headers: Mapping[str, str]) -> None:
    """Keeps the id that a proxy or the client gave the request, so that their logs match ours."""
    given = headers.get("X-Request-ID")
    request_id = (
        given if given and _HARMLESS_ID.fullmatch(given) else f"req_{secrets.token_hex(12)}"
    )
    request_trace.set(RequestTrace(request_id, headers.get("traceparent")))


def request_id() -> str | None:
    current = request_trace.get()
    return current.request_id if current else None


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().encode(errors="replace").decode(),
            "request_id": request_id(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return _encode(line).decode()


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            standard_error().write(self.format(record).encode() + b"\n")
        except Exception:
            self.handleError(record)


def log_as_json(level: str) -> None:
    logging.captureWarnings(True)
    handler = _ToStandardError()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("callwright").setLevel(level.upper())
