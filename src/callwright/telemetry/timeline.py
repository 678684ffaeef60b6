"""What happened in a response and when: its model turns, its programs and its calls."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Literal

from msgspec import Struct, field

from callwright.errors import excerpt
from callwright.protocol.ids import response_id_in
from callwright.protocol.items import Item, Message, text_of
from callwright.protocol.writer import EventWriter

Approval = Literal["not_required", "requested", "approved", "denied"]
CallOutcome = Literal[
    "sent_to_client", "awaiting_approval", "started", "ok", "error", "unknown", "not_run"
]


class Span(Struct, kw_only=True, omit_defaults=True):
    started_at: float = field(default_factory=time.time)
    seconds: float = 0

    def end(self) -> None:
        self.seconds = round(time.time() - self.started_at, 6)


class CallRecord(Span):
    tool: str
    call_id: str
    outcome: CallOutcome
    server: str | None = None
    program: str | None = None  # The call id of the program that made it.
    approval: Approval = "not_required"
    item: str | None = None  # The id of the item of a call that Callwright ran.


class TurnRecord(Span):
    first_item: int  # How many items had been written before it.
    input_tokens: int = 0
    output_tokens: int = 0
    reasks: Sequence[str] = ()  # What was wrong with each rejected try.
    repairs: Sequence[tuple[str, str, str]] = ()  # A tool, and its arguments before and after.


class Timeline(Span):
    turns: list[TurnRecord] = []
    calls: list[CallRecord] = []
    program_seconds: dict[str, float] = {}  # In the sandbox, by the program's call id.
    # So that a list of responses can be read without their items:
    question: str = ""
    asked_in: str | None = None  # The response that has the question, if this one has not.
    follows: str | None = None  # The response that this one continues.

    def describe(
        self, earlier: Sequence[Item], inputs: Sequence[Item], previous_id: str | None
    ) -> None:
        """An earlier response's question is not copied, or it would outlast that one's deletion."""
        writers = (response_id_in(item.id) for item in reversed(inputs) if item.id)
        self.follows = previous_id or next(filter(None, writers), None)
        for back, item in enumerate(chain(reversed(inputs), reversed(earlier))):
            if isinstance(item, Message) and item.role == "user":
                since = earlier[len(earlier) + len(inputs) - back :]
                self.asked_in = next(
                    filter(None, (response_id_in(one.id or "") for one in since)), None
                )
                self.question = "" if self.asked_in else excerpt(text_of(item.content), 200)
                return

    @contextmanager
    def program(self, call_id: str) -> Iterator[None]:
        span = Span()
        try:
            yield
        finally:
            span.end()
            self.program_seconds[call_id] = self.program_seconds.get(call_id, 0) + span.seconds

    @contextmanager
    def turn(self, writer: EventWriter) -> Iterator[TurnRecord]:
        usage = writer.usage
        read, written = usage.input_tokens, usage.output_tokens
        self.turns.append(record := TurnRecord(len(writer.written)))
        try:
            yield record
        finally:
            record.input_tokens = usage.input_tokens - read
            record.output_tokens = usage.output_tokens - written
            record.end()
