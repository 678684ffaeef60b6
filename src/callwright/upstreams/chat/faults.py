"""What an upstream's error means, and what the client is told of it."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import aiohttp
import msgspec

from callwright.errors import ApiError, ContextOverflow, InvalidRequest, UpstreamError, excerpt
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.surrogates import mended_bytes

_TRANSIENT = (408, 409, 429, 500, 502, 503, 504, 529)
_OVERFLOW = re.compile(
    "maximum context length|maximum allowed length|exceed_context_size|context_length_exceeded"
    "|greater than the context length|exceeds the maximum number of tokens|prompt is too long"
    "|reduce the length of the messages|too large for model with|input is too long"
    "|exceeds the (available )?context (size|length|window)|longer than the (model's )?context"
    "|maximum model length|context size has been exceeded"
    r"|context (the )?overflow|n_keep\b.{0,20}>= n_ctx|exceeds? context limit|exceeds max length"
    r"|`inputs` tokens \+ `max_new_tokens` must be",
    re.IGNORECASE,
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_WINDOW = re.compile(
    r"(?:context (?:length is|length of|size)|n_ctx|\+ \S+ (?:>|must be <=)|\d tokens >) \(?(\d+)"
)
_UNREADABLE_CALL = re.compile(
    "tool_use_failed|error parsing tool call|failed to parse (input at pos|tool call)"
    "|malformed.function.call|does not match the expected .* format|xml syntax error"
    "|failed to parse xml|unexpected tokens remaining in message header",
    re.IGNORECASE,
)
_CUT_OFF = re.compile("output limit was reached|max_\\w*tokens.*below minimum value")
# Ollama passes on the bare error of whichever parser its model has.
_PARSERS_ERROR = re.compile(
    r"\bpars(e|ing)\b|invalid (\w+ ){0,2}(format|character|argument|entry)|tool call|function name"
    r"|end of JSON|cannot unmarshal|tool .* not (found|declared)|argument .*(missing|name)"
    "|empty argument|arg_key|unterminated|malformed",
    re.IGNORECASE,
)


class ServerFault(Exception):
    """An error from the upstream. Without a status, it came inside a 200."""

    def __init__(
        self, status: int | None, body: Any, headers: Mapping[str, str] | None = None
    ) -> None:
        self.details, self.message = _error_in(body)
        metadata = self.details.get("metadata")
        if raw := isinstance(metadata, dict) and metadata.get("raw"):
            # OpenRouter's own message is only "Provider returned error".
            details, self.message = _error_in(parsed(raw.encode()) if isinstance(raw, str) else raw)
            self.details = details | self.details
        else:
            details = self.details
        code = self.details.get("code")
        self.status = status or (code if isinstance(code, int) else 500)
        self.retry_after = _retry_after(headers or {})
        # Only the start is searched: further on, some servers quote the whole request.
        self.gist = f"{details.get('type')} {details.get('code')} {self.message[:500]}"

    @property
    def is_overflow(self) -> bool:
        return self.status != 429 and bool(_OVERFLOW.search(self.gist))

    @property
    def words(self) -> str:
        """The start of the message, with its numbers in plain digits."""
        return _THOUSANDS.sub("", self.message[:500])

    @property
    def figures(self) -> set[int]:
        return {int(one) for one in re.findall(r"\d+", self.words)}

    @property
    def window(self) -> int | None:
        named = _WINDOW.search(self.words)
        return int(named[1]) if named else None

    @property
    def is_transient(self) -> bool:
        out_of_credit = "insufficient_quota" in self.gist
        return self.status in _TRANSIENT and not self.is_overflow and not out_of_credit

    @property
    def is_about_a_call(self) -> bool:
        """Whether the model is at fault: the server parses calls itself, and could not."""
        return bool(_UNREADABLE_CALL.search(self.gist))

    @property
    def may_be_a_parsers(self) -> bool:
        return self.status == 500 and bool(_PARSERS_ERROR.search(self.gist))

    @property
    def is_cut_off(self) -> bool:
        """OpenAI's reasoning models answer a very small limit with an error."""
        return bool(_CUT_OFF.search(self.gist))

    @property
    def failed_generation(self) -> str:
        """What the model wrote, from a server that checks it and refuses what is bad."""
        written = self.details.get("failed_generation")
        return written if isinstance(written, str) else ""

    def for_client(self, secret: str | None) -> ApiError:
        said = excerpt(self.message.replace(secret, "***") if secret else self.message, 600)
        if self.is_overflow:
            return ContextOverflow(f"The upstream said: {said}", *self._sizes())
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

    def _sizes(self) -> tuple[int | None, int | None]:
        """Of the prompt and of the context, as far as the server has named them."""
        tokens, window = self.details.get("n_prompt_tokens"), self.details.get("n_ctx")
        if isinstance(tokens, int) and isinstance(window, int):
            return tokens, window
        window = self.window
        return min((one for one in self.figures if window and one > window), default=None), window


async def fault_in(answer: aiohttp.ClientResponse) -> ServerFault:
    return ServerFault(answer.status, parsed(await answer.read()) or answer.reason, answer.headers)


def parsed(data: bytes) -> Any:
    """An error's JSON, or else its text."""
    text = mended_bytes(data).decode(errors="replace").strip()
    try:
        return msgspec.json.decode(text)
    except DECODE_FAULTS:
        return text


def _error_in(body: Any) -> tuple[dict[str, Any], str]:
    error = body[0] if isinstance(body, list) and body else body
    if isinstance(error, dict) and error.get("error"):
        error = error["error"]
    details = error if isinstance(error, dict) else {}
    said = details.get("message") or details.get("detail") or error
    return details, said if isinstance(said, str) else msgspec.json.encode(said).decode()


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time())
    except ValueError:
        return None
