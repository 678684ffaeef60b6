"""Encodes events as Messages streams them. A block opens with its content, and closes in turn."""

import msgspec

from callwright.frontends.messages.errors import error_body
from callwright.frontends.messages.message import ending_of, fault_of, head_of, usage_of
from callwright.frontends.messages.output import Blocks, Json, text_block
from callwright.protocol.events import (
    Began,
    Ended,
    Event,
    Frame,
    ItemEnded,
    PartBegan,
    PartEnded,
    TextAdded,
)
from callwright.protocol.items import Item, Message, Reasoning, ReasoningText
from callwright.protocol.response import Response

_PING: Frame = "ping", b'{"type":"ping"}'

_encode = msgspec.json.Encoder().encode


class EventEncoder:
    """For the events of one response, in their order."""

    def __init__(self, response: Response, blocks: Blocks) -> None:
        self._response = response
        self._blocks = blocks
        self._frames: list[Frame] = []
        self._index = -1
        self._open: str | None = None  # The type of the block that the model is writing.

    def encode(self, events: list[Event]) -> list[Frame]:
        self._frames = []
        for event in events:
            match event:
                case TextAdded() if self._open:
                    self._add(self._open, event.text)
                case Began():
                    head = head_of(event.response) | {"model": self._response.model}
                    self._emit("message_start", message=head)
                case PartBegan():
                    self._begin(isinstance(event.part, ReasoningText))
                case PartEnded() if self._open == "text":
                    self._stop()
                case ItemEnded():
                    self._end_item(event.item)
                case Ended():
                    self._end(event)
        return self._frames or [_PING]  # Also while the model thinks unseen.

    def _begin(self, is_thought: bool) -> None:
        if not is_thought:
            self._start(text_block(""))
            self._open = "text"
        elif self._blocks.shown_thinking == "all":
            self._start({"type": "thinking", "thinking": "", "signature": ""})
            self._open = "thinking"

    def _end_item(self, item: Item) -> None:
        if isinstance(item, Reasoning) and self._open:
            self._add("signature", item.encrypted_content or "")
            self._stop()
        elif not isinstance(item, Message):
            for block in self._blocks.of(item):
                self._send_whole(block)

    def _send_whole(self, block: Json) -> None:
        if "input" in block:
            self._start(block | {"input": {}})
            self._add("input_json", bytes(block["input"]).decode(), "partial_json")
        elif block["type"] == "thinking":
            self._start(block | {"thinking": "", "signature": ""})
            self._add("thinking", block["thinking"])
            self._add("signature", block["signature"])
        else:
            self._start(block)
        self._stop()

    def _end(self, ended: Ended) -> None:
        if fault := fault_of(ended):
            self._frames.append(("error", _encode(error_body(fault))))
        else:
            usage = usage_of(ended.usage_of_one_prompt)
            self._emit("message_delta", delta=ending_of(ended), usage=usage)
            self._emit("message_stop")

    def _start(self, block: Json) -> None:
        self._index += 1
        self._emit("content_block_start", index=self._index, content_block=block)

    def _add(self, kind: str, text: str, field: str | None = None) -> None:
        delta = {"type": f"{kind}_delta", field or kind: text}
        self._emit("content_block_delta", index=self._index, delta=delta)

    def _stop(self) -> None:
        self._open = None
        self._emit("content_block_stop", index=self._index)

    def _emit(self, kind: str, **fields: object) -> None:
        self._frames.append((kind, _encode({"type": kind, **fields})))
