"""Reads a Chat Completions reply, streamed or whole, into deltas. It does no I/O."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Raw, Struct

from callwright.errors import UpstreamError, excerpt
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.model import Delta, Finish, Signature, Text, Tokens
from callwright.protocol.response import InputTokensDetails, OutputTokensDetails, Usage
from callwright.upstreams.chat.faults import ServerFault
from callwright.upstreams.chat.fragments import CallAssembler, Fragment, FunctionFragment
from callwright.upstreams.chat.logprobs import read_logprobs


class _TokenDetails(Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    completion_tokens_details: _TokenDetails | None = None
    prompt_cache_hit_tokens: int | None = None


class _Part(Struct):
    text: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[Fragment] | None = None
    function_call: FunctionFragment | None = None


class _Choice(Struct):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: Raw = Raw()
    error: Any = None


class _Vendor(Struct):
    usage: _Usage | None = None
    error: Any = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    x_groq: _Vendor | None = None
    error: Any = None
    object: str | None = None


_CHUNK = msgspec.json.Decoder(_Chunk, strict=False)
_CUT_OFF = ("length", "model_length", "max_tokens")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_DATA = (b"data:", b"\xef\xbb\xbfdata:")  # The first line may follow a byte order mark.
_NO_CHUNK = (b"[DONE]", b"", b"null")
_FIRST_HALF = re.compile(rb'(?<!\\)(?:\\\\)*+(\\u[dD][89abAB]\w\w)"')
_BEFORE_SECOND_HALF = re.compile(rb'(?<=")(?=\\u[dD][c-fC-F])')


class EventStream:
    """Splits server-sent events. Bytes, not text, so that only CR and LF end a line."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []

    def feed(self, data: bytes) -> list[bytes]:
        """The payload of each `data` line that these bytes complete."""
        lines = data.splitlines()
        rest = None if data.endswith((b"\n", b"\r")) else lines.pop()
        if lines and self._unfinished:
            lines[0] = b"".join([*self._unfinished, lines[0]])
            self._unfinished.clear()
        if rest:
            self._unfinished.append(rest)
        return [line.partition(b":")[2] for line in lines if line.startswith(_DATA)]


class ReplyReader:
    def __init__(self, known_names: Collection[str], top_logprobs: int | None) -> None:
        self._top_logprobs = top_logprobs
        self._calls = CallAssembler(known_names)
        self._reason: str | None = None
        self._usage: _Usage | None = None
        self._reasoning_details: list[dict[str, Any]] = []
        self._call_signature: dict[str, Any] = {}
        self.has_said = self.is_over = False
        self._unfinished = b""
        self._half_character = b""

    @property
    def is_finished(self) -> bool:
        return self._reason is not None

    def read(self, payload: bytes, deltas: list[Delta]) -> None:
        """Reads one chunk, or a whole reply, and appends the text that it brings."""
        try:
            chunk = _CHUNK.decode(self._unfinished + payload if self._unfinished else payload)
        except DECODE_FAULTS:
            chunk = self._pieced_together(payload)
        else:
            self._unfinished = b""
        vendor = chunk.x_groq
        if error := chunk.error or (vendor and vendor.error):
            raise ServerFault(None, error)
        if chunk.object == "error":
            raise ServerFault(None, msgspec.json.decode(payload))
        self._usage = chunk.usage or (vendor and vendor.usage) or self._usage
        for choice in chunk.choices or ():  # Some gateways put text and calls in a choice each.
            if choice.error or choice.finish_reason in _BROKEN_OFF:
                raise ServerFault(None, choice.error or f"it stopped with '{choice.finish_reason}'")
            wanted = self._top_logprobs
            if wanted is not None and (logprobs := read_logprobs(choice.logprobs, wanted)):
                deltas.append(Tokens(logprobs))
            if choice.delta:
                self._read_message(choice.delta, deltas, whole=False)
            # A stream may end with a whole message, which only sums it up.
            if choice.message and not (self.has_said and len(chunk.choices or ()) == 1):
                self._read_message(choice.message, deltas, whole=True)
                self._reason = self._reason or (None if choice.delta else "stop")
            if choice.finish_reason and self._reason not in _CUT_OFF:
                self._reason = choice.finish_reason.lower()

    def finish(self) -> list[Delta]:
        if self._reason is None:
            raise ServerFault(None, "it broke off before the model had finished")
        finish = Finish("stop", _usage(self._usage or _Usage()))
        if self._reason in _CUT_OFF:
            finish.reason = "length"
        elif self._reason == "content_filter":
            finish.reason = "content_filter"
        calls = self._calls.calls()
        was_announced = self._reason in ("tool_calls", "function_call") and not calls
        finish.lost_call = was_announced or "malformed" in self._reason
        if self._reasoning_details or self._call_signature:
            details = self._reasoning_details
            finish.signature = Signature(
                {"reasoning_details": details} if details else {}, self._call_signature
            )
        return [*calls, finish]

    def _pieced_together(self, payload: bytes) -> _Chunk:
        """Reads on where an event spans lines, or a UTF-16 pair spans events."""
        if payload.strip() in _NO_CHUNK:
            self.is_over |= b"DONE" in payload
            return _Chunk()
        payload, self._unfinished = self._unfinished + payload, b""
        payload = _BEFORE_SECOND_HALF.sub(lambda _: self._half_character, payload)
        if half := _FIRST_HALF.search(payload):
            self._half_character = half[1]
            payload = payload[: half.start(1)] + payload[half.end(1) :]
        try:
            return _CHUNK.decode(payload)
        except DECODE_FAULTS as fault:
            if "truncated" in str(fault):
                self._unfinished = payload
                return _Chunk()
            shown = excerpt(payload.decode(errors="replace").strip(), 120)
            message = f"The upstream sent what is not a chat completion ({fault}): {shown}"
            raise UpstreamError(message) from None

    def _read_message(self, message: _Message, deltas: list[Delta], *, whole: bool) -> None:
        if message.content or message.tool_calls:
            self.has_said = True
        if thought := message.reasoning_content or message.reasoning:
            deltas.append(Text("reasoning_text", thought))
        if isinstance(message.content, list):
            deltas += [delta for delta in map(_part, message.content) if delta.text]
        elif message.content:
            deltas.append(Text("output_text", message.content))
        if message.refusal:
            deltas.append(Text("refusal", message.refusal))
        if message.reasoning_details:
            self._reasoning_details += message.reasoning_details
        if message.function_call and not message.tool_calls:
            self._calls.add(Fragment(function=message.function_call), whole=whole)
        for fragment in message.tool_calls or ():
            self._calls.add(fragment, whole=whole)
            if fragment.extra_content and not self._call_signature:
                self._call_signature = {"extra_content": fragment.extra_content}


def _part(part: _Part) -> Text:
    if isinstance(part.thinking, list):
        return Text("reasoning_text", "".join(inner.text or "" for inner in part.thinking))
    if part.thinking:
        return Text("reasoning_text", part.thinking)
    return Text("output_text", part.text or "")


def _usage(usage: _Usage) -> Usage:
    read, written = usage.prompt_tokens or 0, usage.completion_tokens or 0
    cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
    thought = usage.completion_tokens_details and usage.completion_tokens_details.reasoning_tokens
    return Usage(
        read,
        InputTokensDetails(cached or usage.prompt_cache_hit_tokens or 0),
        written,
        OutputTokensDetails(thought or 0),
        read + written,
    )
