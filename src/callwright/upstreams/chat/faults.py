"""What an upstream's refusal means: try again, ask differently, or tell the client."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from time import time
from typing import Any, NamedTuple

import aiohttp
import msgspec

from callwright.config.profiles import Profile
from callwright.errors import ApiError, InvalidRequest, UpstreamError, excerpt
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.upstreams.retrying import Lesson

_TRANSIENT = (408, 409, 429, 500, 502, 503, 504, 529)
_OVERFLOW = re.compile(
    "maximum context length|maximum allowed length|exceed_context_size|context_length_exceeded"
    "|greater than the context length|exceeds the maximum number of tokens|prompt is too long"
    "|reduce the length of the messages|too large for model with|input is too long"
    "|exceeds the (available )?context (size|length|window)|longer than the (model's )?context"
    "|maximum model length|context size has been exceeded",
    re.IGNORECASE,
)
_UNREADABLE_CALL = re.compile(
    "tool_use_failed|error parsing tool call|failed to parse (input at pos|tool call)"
    "|malformed.function.call|does not match the expected .* format",
    re.IGNORECASE,
)
# Worded like an overflow, but the input fits: what is left of the context is the tighter limit.
_LIMIT_TOO_LARGE = re.compile(r"max_(completion_)?tokens'? is too large")


class Adaptation(NamedTuple):
    """If we sent `field` and the refusal matches `complaint`, ask again with these settings."""

    field: str
    complaint: str
    settings: dict[str, Any]
    lasting: bool = True  # False where the cause lies in one request, not in the server.
    kind: type = object  # What the field must have held.


_BAD_SCHEMA = r"grammar|schema|pattern|regex|\$ref|unknown name|template|\.parameters\b"
_LOOSE = {"tool_schemas": "loose", "format_schemas": "loose", "strict": "never"}
_ADAPTATIONS = (
    Adaptation("logprobs", "log.?prob", {"logprobs_field": False}, lasting=False),
    Adaptation(
        "tools",
        r"(not support|n't support) (tool|function)(s| use| call)|enable-auto-tool-choice"
        r"|requires --jinja|support tool use|(tools?|function)( use| calling)? (is|are) not "
        r"(supported|enabled)",
        {"native_tools": False},
    ),
    Adaptation(
        "max_tokens", "max_completion_tokens", {"token_limit_field": "max_completion_tokens"}
    ),
    Adaptation(
        "max_completion_tokens", "max_completion_tokens", {"token_limit_field": "max_tokens"}
    ),
    Adaptation("stream_options", "stream_options|include_usage", {"stream_usage_field": False}),
    Adaptation("parallel_tool_calls", "parallel.tool.calls", {"parallel_field": False}),
    Adaptation("tool_choice", "tool.choice", {"named_choice": False}, kind=dict),
    Adaptation("tool_choice", "tool.choice", {"required_choice": False}),
    Adaptation(
        "reasoning_effort",
        "reasoning.effort|support thinking|think value",
        {"reasoning_effort_field": False},
        lasting=False,
    ),
    Adaptation(
        "messages",
        r"(?=.*reasoning)(?=.*(unsupported|not permitted|unknown|extra))",
        {"reasoning_field": "none"},
    ),
    Adaptation(
        "messages",
        "reasoning_content.* (missing|must)|(missing|must).*reasoning_content",
        {"reasoning_required": True, "reasoning_field": "reasoning_content"},
    ),
    Adaptation(
        "messages",
        "system role (is )?not supported|developer instruction is not enabled|not support 'system'",
        {"system_role": False},
    ),
    Adaptation(
        "messages",
        "roles must alternate|no user query|(first message|start with).* user",
        {"user_first": True},
    ),
    Adaptation("messages", "tool.call.id.*length of 9", {"call_ids": "nine_characters"}),
    Adaptation("messages", "role 'user' after role 'tool'", {"user_after_tool": False}),
    Adaptation("tools", _BAD_SCHEMA, _LOOSE, lasting=False),
    Adaptation("response_format", _BAD_SCHEMA, _LOOSE, lasting=False),
    Adaptation(
        "response_format", "response.format|json", {"response_format": "none"}, lasting=False
    ),
)


class ServerFault(Exception):
    """An error from the upstream. Without a status, it came inside a 200."""

    def __init__(
        self, status: int | None, body: Any, headers: Mapping[str, str] | None = None
    ) -> None:
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict) and error.get("error"):
            error = error["error"]
        self.details: dict[str, Any] = error if isinstance(error, dict) else {}
        said = self.details.get("message") or self.details.get("detail") or error
        self.message = said if isinstance(said, str) else msgspec.json.encode(said).decode()
        code = self.details.get("code")
        self.status = status or (code if isinstance(code, int) else 500)
        self.retry_after = _retry_after(headers or {})
        # Only the start is searched: further on, some servers quote the whole request.
        self._gist = f"{self.details.get('type')} {code} {self.message[:500]}"

    @property
    def is_overflow(self) -> bool:
        return self.status != 429 and bool(_OVERFLOW.search(self._gist))

    @property
    def is_transient(self) -> bool:
        out_of_credit = "insufficient_quota" in self._gist
        return self.status in _TRANSIENT and not self.is_overflow and not out_of_credit

    @property
    def is_about_a_call(self) -> bool:
        """Whether the model is at fault: the server parses calls itself, and could not."""
        return bool(_UNREADABLE_CALL.search(self._gist))

    @property
    def failed_generation(self) -> str:
        """What the model wrote, from a server that checks it and refuses what is bad."""
        written = self.details.get("failed_generation")
        return written if isinstance(written, str) else ""

    def lesson(self, sent: Mapping[str, Any], profile: Profile) -> Lesson | None:
        if profile.token_limit_field in sent and _LIMIT_TOO_LARGE.search(self._gist):
            return Lesson({"token_limit_field": "none"}, lasting=False)
        if self.status not in (400, 403, 404, 422, 500, 501) or self.is_overflow:
            return None
        for rule in _ADAPTATIONS:
            is_new = any(getattr(profile, name) != value for name, value in rule.settings.items())
            was_sent = rule.field in sent and isinstance(sent[rule.field], rule.kind)
            if is_new and was_sent and re.search(rule.complaint, self._gist, re.I):
                return Lesson(rule.settings, rule.lasting)
        return None

    def for_client(self, secret: str | None) -> ApiError:
        said = excerpt(self.message.replace(secret, "***") if secret else self.message, 600)
        if self.is_overflow:
            return context_overflow(f"The upstream said: {said}")
        if self.status in (401, 403):  # Its message may quote part of the key.
            return UpstreamError(
                f"The upstream refused Callwright's key (HTTP {self.status}). The operator sets it "
                "in the environment, by default in CALLWRIGHT_UPSTREAM_API_KEY."
            )
        message = f"The upstream answered with an error (HTTP {self.status}): {said}"
        if self.status == 429:
            code = "rate_limit_exceeded" if self.is_transient else "insufficient_quota"
            return UpstreamError(message, code=code, status=429, retry_after=self.retry_after)
        if self.status == 404 and "model" in said.lower():
            return InvalidRequest(message, param="model", code="model_not_found", status=404)
        if self.status in (400, 413, 422):
            return InvalidRequest(message)
        return UpstreamError(message, retry_after=self.retry_after)


async def fault_in(answer: aiohttp.ClientResponse) -> ServerFault:
    data = await answer.read()
    try:
        body = msgspec.json.decode(data)
    except DECODE_FAULTS:
        body = data.decode(errors="replace").strip() or answer.reason
    return ServerFault(answer.status, body, answer.headers)


def context_overflow(evidence: str) -> InvalidRequest:
    message = f"The input does not fit in the model's context window. {evidence}"
    return InvalidRequest(message, param="input", code="context_length_exceeded")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time())
    except ValueError:
        return None
