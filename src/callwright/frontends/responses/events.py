"""Encodes events as the Responses API streams them, and numbers them."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from callwright.errors import ErrorFields
from callwright.protocol.events import (
    Began,
    Ended,
    Event,
    Frame,
    ItemBegan,
    ItemEnded,
    PartBegan,
    PartEnded,
    StillWorking,
    TextAdded,
    TextPart,
)
from callwright.protocol.items import (
    CustomToolCall,
    FunctionCall,
    Item,
    McpCall,
    McpListTools,
    OutputText,
    Program,
    ProgramOutput,
    ReasoningText,
    Refusal,
    SummaryText,
)
from callwright.protocol.response import Response


class _PartNames(NamedTuple):
    text_events: str
    text_field: str = "text"
    part_events: str = "content_part"
    index_field: str = "content_index"


_PARTS: dict[type[TextPart], _PartNames] = {
    OutputText: _PartNames("output_text"),
    Refusal: _PartNames("refusal", "refusal"),
    ReasoningText: _PartNames("reasoning_text"),
    SummaryText: _PartNames(
        "reasoning_summary_text", "text", "reasoning_summary_part", "summary_index"
    ),
}
# For an item that is known whole: the field that is announced empty, and the events that fill it.
_PAYLOADS: dict[type[Item], tuple[str, str | None]] = {
    FunctionCall: ("arguments", "function_call_arguments"),
    CustomToolCall: ("input", "custom_tool_call_input"),
    McpCall: ("arguments", "mcp_call_arguments"),
    Program: ("code", None),
    ProgramOutput: ("result", None),
}

_encode = msgspec.json.Encoder().encode


class EventEncoder:
    """For the events of one response, in their order."""

    def __init__(self) -> None:
        self._sequence = 0
        self._frames: list[Frame] = []
        self._place: dict[str, Any] = {}
        self._delta: dict[str, Any] = {}  # The open part's event, which each delta fills in anew.

    def encode(self, events: list[Event]) -> list[Frame]:
        self._frames = []
        for event in events:
            if type(event) is TextAdded:
                delta = self._delta
                delta["delta"] = event.text
                if "logprobs" in delta:
                    delta["logprobs"] = event.logprobs
                self._send(delta)
            else:
                self._encode_other(event)
        return self._frames

    def _encode_other(self, event: Event) -> None:
        match event:
            case Began():
                self._begin(event.response)
            case StillWorking():  # An event, since clients time out on events, not on bytes.
                self._emit("response.in_progress", response=event.response)
            case ItemBegan():
                self._begin_item(event.index, event.item)
            case PartBegan():
                self._begin_part(event.index, event.part)
            case PartEnded():
                self._end_part(event.part)
            case ItemEnded():
                self._end_item(event.item)
            case Ended(response):
                status, error = response.status, response.error
                self._frames += closing_frames(response, status, error, self._sequence)

    def _begin(self, response: Response) -> None:
        if response.background:
            queued = replace(response, status="queued")
            self._emit("response.created", response=queued)
            self._emit("response.queued", response=queued)
        else:
            self._emit("response.created", response=response)
        self._emit("response.in_progress", response=response)

    def _begin_item(self, index: int, item: Item) -> None:
        self._place = {"item_id": item.id, "output_index": index}
        field, events = _PAYLOADS.get(type(item), (None, None))
        blank: dict[str, object] = {field: ""} if field else {}
        if isinstance(item, McpCall):
            blank |= {"output": None, "error": None}
        if events:
            blank["status"] = "in_progress"
        self._emit("response.output_item.added", output_index=index, item=replace(item, **blank))
        if isinstance(item, McpCall | McpListTools):
            self._emit(f"response.{item.type}.in_progress", **self._place)
        if field and events:
            value = getattr(item, field)
            self._emit(f"response.{events}.delta", delta=value, **self._place)
            self._emit(f"response.{events}.done", **{field: value}, **self._place)

    def _end_item(self, item: Item) -> None:
        if isinstance(item, McpCall | McpListTools):
            outcome = "failed" if item.error else "completed"
            self._emit(f"response.{item.type}.{outcome}", **self._place)
        self._emit("response.output_item.done", output_index=self._place["output_index"], item=item)

    def _begin_part(self, index: int, part: TextPart) -> None:
        names = _PARTS[type(part)]
        self._place[names.index_field] = index
        self._emit(f"response.{names.part_events}.added", part=part, **self._place)
        kind = f"response.{names.text_events}.delta"
        self._delta = {"type": kind, **self._place, "delta": "", **_logprobs_of(part)}

    def _end_part(self, part: TextPart) -> None:
        names = _PARTS[type(part)]
        text = {names.text_field: getattr(part, names.text_field)}
        self._emit(
            f"response.{names.text_events}.done", **text, **self._place, **_logprobs_of(part)
        )
        self._emit(f"response.{names.part_events}.done", part=part, **self._place)

    def _emit(self, kind: str, **fields: Any) -> None:
        self._send({"type": kind, **fields})

    def _send(self, event: dict[str, Any]) -> None:
        event["sequence_number"] = self._sequence
        self._frames.append((event["type"], _encode(event)))
        self._sequence += 1


def closing_frames(
    response: object, status: str, error: ErrorFields | None, sequence: int
) -> list[Frame]:
    """The end of a stream. The protocol has no event of its own for a cancelled response."""
    kind = "response.incomplete" if status == "cancelled" else f"response.{status}"
    frames = [error_frame(error, sequence)] if error else []
    last = {"type": kind, "sequence_number": sequence + len(frames), "response": response}
    return [*frames, (kind, _encode(last))]


def error_frame(error: ErrorFields, sequence: int, **extra: object) -> Frame:
    """Flat for the SDK's type, and nested because only that makes the SDK raise."""
    head = {"type": "error", "sequence_number": sequence}
    return "error", _encode(error | head | {"error": error} | extra)


def _logprobs_of(part: TextPart) -> dict[str, object]:
    return {"logprobs": part.logprobs} if isinstance(part, OutputText) else {}
