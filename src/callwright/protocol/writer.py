"""The event writer: the one owner of item ids, indices, sequence numbers and the final Response.

It does no I/O. A transport drains `events`; when nobody listens, none are built. At most one item
is open at a time, and `conclude` closes it, so every item that is added is also done.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from callwright.errors import ApiError, ErrorFields
from callwright.protocol.ids import item_id
from callwright.protocol.items import (
    CustomToolCall,
    FunctionCall,
    Item,
    McpCall,
    McpListTools,
    Message,
    OutputText,
    Program,
    ProgramOutput,
    Reasoning,
    ReasoningText,
    Refusal,
    Status,
    SummaryText,
)
from callwright.protocol.response import (
    IncompleteDetails,
    IncompleteReason,
    Response,
    ResponseStatus,
    Usage,
)

Channel = Literal["output_text", "refusal", "reasoning_text"]
Event = tuple[str, bytes]  # Its type, and its JSON.


class _PartShape(NamedTuple):
    build: Callable[..., Any]
    text_events: str
    text_field: str = "text"
    part_events: str = "content_part"
    listed_in: str = "content"


_PARTS: dict[Channel, _PartShape] = {
    "output_text": _PartShape(OutputText, "output_text"),
    "refusal": _PartShape(Refusal, "refusal", "refusal"),
    "reasoning_text": _PartShape(ReasoningText, "reasoning_text"),
}
# A client that asks for a summary shows only that, so the reasoning itself stands in for one.
_SUMMARY = _PartShape(
    SummaryText, "reasoning_summary_text", "text", "reasoning_summary_part", "summary"
)
_PARTS_WITH_SUMMARY: dict[Channel, _PartShape] = _PARTS | {"reasoning_text": _SUMMARY}

# For an item that is known whole: the field that is announced empty, and the events that fill it.
_PAYLOADS: dict[type[Item], tuple[str, str | None]] = {
    FunctionCall: ("arguments", "function_call_arguments"),
    CustomToolCall: ("input", "custom_tool_call_input"),
    McpCall: ("arguments", "mcp_call_arguments"),
    Program: ("code", None),
    ProgramOutput: ("result", None),
}

_encode = msgspec.json.Encoder().encode


class EventWriter:
    def __init__(
        self,
        response: Response,
        *,
        streaming: bool,
        on_done: Callable[[Item], None],
        seal_reasoning: Callable[[str], str],
    ) -> None:
        self.response = response
        self.usage = Usage()
        self.events: list[Event] = []
        self._streaming = streaming
        self._on_done = on_done
        self._seal_reasoning = seal_reasoning
        self.sequence = 0
        self._open: Message | Reasoning | None = None
        self._shapes = _PARTS_WITH_SUMMARY if response.reasoning.summary else _PARTS
        self._parts: list[Any] = []
        self._channel: Channel | None = None
        self._pieces: list[str] = []
        self._logprobs: list[Any] = []
        self._place: dict[str, Any] = {}
        self._delta: dict[str, Any] = {}  # The open part's event, which each delta fills in anew.
        if response.background:
            queued = replace(response, status="queued")
            self._emit("response.created", response=queued)
            self._emit("response.queued", response=queued)
        else:
            self._emit("response.created", response=response)
        self.keep_alive()

    def next_id(self, kind: type[Item], suffix: str = "") -> str:
        """The id of the item that is added next. An item that is added without one gets this."""
        self.close()
        place = f"o{len(self.response.output)}{suffix}"
        return item_id(kind.id_prefix, self.response.id, place)

    def keep_alive(self) -> None:
        """Says that work goes on. An event, since clients time out on events, not on bytes."""
        self._emit("response.in_progress", response=self.response)

    def write(self, channel: Channel, text: str, logprobs: Sequence[Any] = ()) -> None:
        """Appends to the open part of a message or of reasoning, opening one as needed."""
        if channel != self._channel:
            self._open_part(channel)
        self._pieces.append(text)
        self._delta["delta"] = text
        if channel == "output_text":
            self._logprobs += logprobs
            self._delta["logprobs"] = logprobs
        self._send(self._delta)

    def add(self, item: Item) -> None:
        """Adds an item that is already whole."""
        self.begin(item)
        self.end(item)

    def begin(self, item: Item) -> None:
        """Announces an item whose outcome is not known yet. Nothing else may come before `end`."""
        item.id = item.id or self.next_id(type(item))
        field, events = _PAYLOADS.get(type(item), (None, None))
        blank: dict[str, object] = {field: ""} if field else {}
        if isinstance(item, McpCall):
            blank |= {"output": None, "error": None}
        if events:
            blank["status"] = "in_progress"
        self._announce(item, blank)
        if isinstance(item, McpCall | McpListTools):
            self._emit(f"response.{item.type}.in_progress", **self._place)
        if field and events:
            value = getattr(item, field)
            self._emit(f"response.{events}.delta", delta=value, **self._place)
            self._emit(f"response.{events}.done", **{field: value}, **self._place)

    def end(self, item: Item) -> None:
        if isinstance(item, McpCall | McpListTools):
            outcome = "failed" if item.error else "completed"
            self._emit(f"response.{item.type}.{outcome}", **self._place)
        self._done(item)

    def close(self, status: Status = "completed") -> None:
        """Ends the open message or reasoning, if there is one."""
        item, self._open = self._open, None
        if item is None:
            return
        self._close_part()
        parts, self._parts = self._parts, []
        if isinstance(item, Message):
            item.content, item.status = parts, status
        else:
            setattr(item, self._shapes["reasoning_text"].listed_in, parts)
            item.encrypted_content = self._seal_reasoning(parts[0].text)
        self._done(item)

    def conclude(
        self,
        status: ResponseStatus,
        *,
        reason: IncompleteReason | None = None,
        error: ApiError | None = None,
    ) -> None:
        """Settles the Response but tells nobody, so that it can be stored first."""
        self.close("completed" if status == "completed" else "incomplete")
        response = self.response
        response.status = status
        response.usage = self.usage
        response.completed_at = int(time.time()) if status == "completed" else None
        response.incomplete_details = IncompleteDetails(reason) if reason else None
        response.error = error.as_failure() if error else None

    def announce_end(self) -> None:
        if self._streaming:
            response = self.response
            self.events += closing_events(response, response.status, response.error, self.sequence)

    def _open_part(self, channel: Channel) -> None:
        if isinstance(self._open, Message) and channel != "reasoning_text":
            self._close_part()
        else:
            if channel == "reasoning_text":
                self._open = Reasoning([], content=[], id=self.next_id(Reasoning))
            else:
                self._open = Message("assistant", [], "in_progress", id=self.next_id(Message))
            self._announce(self._open, {})
        self._channel, shape = channel, self._shapes[channel]
        self._place[f"{shape.listed_in}_index"] = len(self._parts)
        self._emit(f"response.{shape.part_events}.added", part=shape.build(""), **self._place)
        self._delta = {"type": f"response.{shape.text_events}.delta", **self._place}

    def _close_part(self) -> None:
        assert self._channel
        shape = self._shapes[self._channel]
        text = "".join(self._pieces)
        extra = {"logprobs": self._logprobs} if self._channel == "output_text" else {}
        self._parts.append(shape.build(text, **extra))
        done = f"response.{shape.text_events}.done"
        self._emit(done, **{shape.text_field: text}, **self._place, **extra)
        self._emit(f"response.{shape.part_events}.done", part=self._parts[-1], **self._place)
        self._channel, self._pieces, self._logprobs = None, [], []

    def _announce(self, item: Item, blank: dict[str, object]) -> None:
        index = len(self.response.output)
        self._place = {"item_id": item.id, "output_index": index}
        self._emit("response.output_item.added", output_index=index, item=replace(item, **blank))

    def _done(self, item: Item) -> None:
        self._emit("response.output_item.done", output_index=len(self.response.output), item=item)
        self.response.output.append(item)
        self._on_done(item)

    def _emit(self, kind: str, **fields: Any) -> None:
        self._send({"type": kind, **fields})

    def _send(self, event: dict[str, Any]) -> None:
        if self._streaming:
            event["sequence_number"] = self.sequence
            self.events.append((event["type"], _encode(event)))
            self.sequence += 1


def closing_events(
    response: object, status: str, error: ErrorFields | None, sequence: int
) -> list[Event]:
    """The end of a stream. The protocol has no event of its own for a cancelled response."""
    kind = "response.incomplete" if status == "cancelled" else f"response.{status}"
    events = [error_event(error, sequence)] if error else []
    last = {"type": kind, "sequence_number": sequence + len(events), "response": response}
    return [*events, (kind, _encode(last))]


def error_event(error: ErrorFields, sequence: int, **extra: object) -> Event:
    """Flat for the SDK's type, and nested because only that makes the SDK raise."""
    head = {"type": "error", "sequence_number": sequence}
    return "error", _encode(error | head | {"error": error} | extra)
