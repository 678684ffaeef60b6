"""Encodes events as the chunks of a streamed chat completion."""

from collections.abc import Sequence

import msgspec

from callwright.frontends.chat.completion import (
    BETWEEN_TURNS,
    TEXT_FIELDS,
    Json,
    error_body,
    finish_reason,
    head_of,
    signature_of,
    tool_call,
    usage_of,
)
from callwright.protocol.events import (
    Began,
    Ended,
    Event,
    Frame,
    ItemEnded,
    PartBegan,
    StillWorking,
    TextAdded,
)
from callwright.protocol.items import CustomToolCall, FunctionCall
from callwright.protocol.model import Logprob
from callwright.protocol.response import Response

_encode = msgspec.json.Encoder().encode


class ChunkEncoder:
    """For the events of one response, in their order."""

    def __init__(self, response: Response, wants_usage: bool) -> None:
        self._response = response
        self._wants_usage = wants_usage
        self._chunk = head_of(response, "chat.completion.chunk")
        self._frames: list[Frame] = []
        self._field = ""
        self._fields_used: set[str] = set()
        self._calls = 0

    def encode(self, events: list[Event]) -> list[Frame]:
        self._frames = []
        self._chunk["model"] = self._response.model  # A fallback may have answered.
        for event in events:
            match event:
                case TextAdded():
                    self._send({self._field: event.text}, event.logprobs)
                case Began():
                    self._send({"role": "assistant"})
                case StillWorking():  # A chunk, since clients time out on those, not on bytes.
                    self._send({})
                case PartBegan():
                    self._begin(TEXT_FIELDS[type(event.part)])
                case ItemEnded(FunctionCall() | CustomToolCall() as call):
                    self._send({"tool_calls": [{"index": self._calls} | tool_call(call)]})
                    self._calls += 1
                case Ended():
                    self._end(event)
        return self._frames

    def _begin(self, field: str) -> None:
        if field in self._fields_used:
            self._send({field: BETWEEN_TURNS})
        self._fields_used.add(field)
        self._field = field

    def _end(self, ended: Ended) -> None:
        response = ended.response
        if ended.fault:
            self._frames.append(("", _encode(error_body(ended.fault))))
        else:
            self._send(signature_of(response), reason=finish_reason(response))
            if self._wants_usage:
                last = self._chunk | {"choices": [], "usage": usage_of(ended)}
                self._frames.append(("", _encode(last)))
        self._frames.append(("", b"[DONE]"))

    def _send(
        self, delta: Json, logprobs: Sequence[Logprob] = (), reason: str | None = None
    ) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        if logprobs:
            choice["logprobs"] = {"content": logprobs}
        self._chunk["choices"] = (choice,)
        self._frames.append(("", _encode(self._chunk)))
