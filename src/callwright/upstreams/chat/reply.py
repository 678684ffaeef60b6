"""Reads a Chat Completions reply, streamed or whole, into deltas. It does no I/O."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Raw, Struct

from callwright.errors import UpstreamError, excerpt
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.model import Delta, Finish, Signature, Text, Tokens
from callwright.protocol.surrogates import mended_bytes
from callwright.upstreams.chat.faults import ServerFault, parsed
from callwright.upstreams.chat.fragments import CallAssembler, Fragment, FunctionFragment
from callwright.upstreams.chat.logprobs import read_logprobs
from callwright.upstreams.chat.usage import read_usage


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
    usage: Any = None
    error: Any = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: Any = None
    x_groq: _Vendor | None = None
    error: Any = None
    object: str | None = None


_CHUNK = msgspec.json.Decoder(_Chunk, strict=False, float_hook=float)  # Takes 1e999 too.
_CUT_OFF = ("length", "model_length", "max_tokens")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_DATA = (b"data:", b"\xef\xbb\xbfdata:")  # The first line may follow a byte order mark.
_NO_CHUNK = (b"[DONE]", b"", b"null")
_FIRST_HALF = re.compile(rb'(?<!\\)(?:\\\\)*+(\\u[dD][89abAB][0-9a-fA-F]{2})"')
_STRING_OR_NON_NUMBER = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|-?(?:NaN|Infinity)')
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
        self._usage: Any = None
        self._reasoning_details: list[dict[str, Any]] = []
        self._call_signature: dict[str, Any] = {}
        self.has_said = self.is_over = False
        self._unfinished = b""
        self._held = b""  # A chunk that ends in half a character, until the next has come.

    @property
    def is_finished(self) -> bool:
        return self._reason is not None

    def read(self, payload: bytes, deltas: list[Delta]) -> None:
        """Reads one chunk, or a whole reply, and appends the text that it brings."""
        if self._held:
            payload = self._after_held(payload, deltas)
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
            raise ServerFault(None, parsed(payload))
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

    def finish(self, *, hides_lost_calls: bool = False) -> list[Delta]:
        deltas: list[Delta] = []
        if self._held:
            self._after_held(b"", deltas)
        if self._reason is None:
            if hides_lost_calls:  # Calls before the lost one must not go out alone.
                return [*deltas, Finish("stop", read_usage(self._usage), lost_call=True)]
            raise ServerFault(None, "it broke off before the model had finished")
        finish = Finish("stop", read_usage(self._usage))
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
        return [*deltas, *calls, finish]

    def _after_held(self, payload: bytes, deltas: list[Delta]) -> bytes:
        """Reads the held chunk. Its half of a character moves to this one, if the other is here."""
        held, self._held = self._held, b""
        first, second = _FIRST_HALF.search(held), _BEFORE_SECOND_HALF.search(payload)
        if first and second:
            held = held[: first.start(1)] + held[first.end(1) :]
            payload = payload[: second.start()] + first[1] + payload[second.start() :]
        self.read(mended_bytes(held), deltas)
        return payload

    def _pieced_together(self, payload: bytes) -> _Chunk:
        """Reads on where an event spans lines, a UTF-16 pair spans events, or a number is none."""
        if payload.strip() in _NO_CHUNK:
            self.is_over |= b"DONE" in payload
            return _Chunk()
        payload, self._unfinished = self._unfinished + payload, b""
        if _FIRST_HALF.search(payload):
            self._held = payload
            return _Chunk()
        payload = mended_bytes(payload)
        if b"NaN" in payload or b"Infinity" in payload:  # As Python writes them.
            payload = _STRING_OR_NON_NUMBER.sub(lambda found: found[1] or b"null", payload)
        try:
            return _CHUNK.decode(payload.decode(errors="replace"))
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
