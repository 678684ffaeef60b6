"""The event writer: the one owner of item ids, of the order of events and of the final Response.

It does no I/O. Its reader calls `take`; when nobody reads, no event is kept. At most one item is
open at a time, and `conclude` closes it, so every item that begins also ends.

For a client that knows nothing of programs, their items are written but never shown.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from callwright.errors import ApiError
from callwright.protocol.events import (
    Began,
    Ended,
    Event,
    ItemBegan,
    ItemEnded,
    PartBegan,
    PartEnded,
    StillWorking,
    TextAdded,
    TextPart,
)
from callwright.protocol.ids import item_id, key_from
from callwright.protocol.items import (
    Item,
    McpApprovalRequest,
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
from callwright.protocol.model import Channel, Logprob
from callwright.protocol.response import (
    IncompleteDetails,
    IncompleteReason,
    Response,
    ResponseStatus,
    Usage,
)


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
        self.last_usage = Usage()  # Of the latest request to the model alone.
        self.written = response.output  # With the hidden items, if there are any.
        self.hides_programs = False
        self.hidden_program: str | None = None  # The id of the latest.
        self.stop_text: str | None = None  # That which ended the model's latest reply.
        self._fault: ApiError | None = None
        self._streaming = streaming
        self._on_done = on_done
        self._seal_reasoning = seal_reasoning
        self._events: list[Event] = []
        self._taken = 0
        self._open: Message | Reasoning | None = None
        self._parts: list[Any] = []
        self._channel: Channel | None = None
        self._pieces: list[str] = []
        self._logprobs: list[Logprob] = []
        if streaming:
            self._events.append(Began(self._snapshot()))

    @property
    def event_count(self) -> int:
        return self._taken + len(self._events)

    def hide_programs(self) -> None:
        self.hides_programs, self.written = True, []

    def shows(self, item: Item) -> bool:
        return not (self.hides_programs and isinstance(item, Program | ProgramOutput))

    def take(self) -> list[Event]:
        """The events since the last call."""
        events, self._events = self._events, []
        self._taken += len(events)
        return events

    def next_id(self, kind: type[Item], suffix: str = "", ahead: int = 0) -> str:
        """The id of the item that is added next, or after `ahead` others. It is the default."""
        self.close()
        place = f"o{len(self.written) + ahead}"
        if self.hidden_program and kind in (Message, McpApprovalRequest) and not suffix:
            place += key_from(self.hidden_program + place)  # A response may end with one of these.
        return item_id(kind.id_prefix, self.response.id, place + suffix)

    def keep_alive(self) -> None:
        self._emit(StillWorking(self._snapshot()))

    def write(self, channel: Channel, text: str, logprobs: Sequence[Logprob] = ()) -> None:
        """Appends to the open part of a message or of reasoning, opening one as needed."""
        if channel != self._channel:
            self._open_part(channel)
        self._pieces.append(text)
        self._logprobs += logprobs
        if self._streaming:
            self._events.append(TextAdded(text, logprobs))

    def add(self, item: Item) -> None:
        """Adds an item that is already whole."""
        self.begin(item)
        self.end(item)

    def begin(self, item: Item) -> None:
        """Announces an item whose outcome is not known yet. Nothing else may come before `end`."""
        item.id = item.id or self.next_id(type(item))
        if self.shows(item):
            self._emit(ItemBegan(len(self.response.output), replace(item)))

    def end(self, item: Item) -> None:
        if self.shows(item):
            self._emit(ItemEnded(item))
            self.response.output.append(item)
        elif isinstance(item, Program):
            self.hidden_program = item.call_id
        if self.hides_programs:
            self.written.append(item)
        self._on_done(item)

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
            setattr(item, "summary" if self.response.reasoning.summary else "content", parts)
            item.encrypted_content = self._seal_reasoning(parts[0].text)
        self.end(item)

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
        self._fault = error

    def announce_end(self) -> Ended:
        self._emit(ended := Ended(self.response, self._fault, self.stop_text, self.last_usage))
        return ended

    def _open_part(self, channel: Channel) -> None:
        if isinstance(self._open, Message) and channel != "reasoning_text":
            self._close_part()
        else:
            is_thought = channel == "reasoning_text"
            item = (
                Reasoning([], content=[]) if is_thought else Message("assistant", [], "in_progress")
            )
            self.begin(item)
            self._open = item
        self._channel = channel
        self._emit(PartBegan(len(self._parts), self._part("", [])))

    def _close_part(self) -> None:
        self._parts.append(part := self._part("".join(self._pieces), self._logprobs))
        self._emit(PartEnded(part))
        self._channel, self._pieces, self._logprobs = None, [], []

    def _part(self, text: str, logprobs: list[Logprob]) -> TextPart:
        if self._channel == "output_text":
            return OutputText(text, logprobs=logprobs)
        if self._channel == "refusal":
            return Refusal(text)
        # A client that asks for a summary shows only that, so the reasoning stands in for one.
        return SummaryText(text) if self.response.reasoning.summary else ReasoningText(text)

    def _snapshot(self) -> Response:
        return replace(self.response, output=self.response.output[:])

    def _emit(self, event: Event) -> None:
        if self._streaming:
            self._events.append(event)
