"""What happened in a response and when: its model turns, its programs and its calls."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct, field

from callwright.protocol.items import Item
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
    reasks: list[str] = []  # What was wrong with each rejected try.
    rejected: list[str] = []  # What the model sent in each.
    repairs: list[tuple[str, str, str]] = []  # A tool, and its arguments before and after.


class Timeline(Span):
    turns: list[TurnRecord] = []
    calls: list[CallRecord] = []
    program_seconds: dict[str, float] = {}  # In the sandbox, by the program's call id.
    hidden: list[Item] = []  # The items of kept programs, which the output lacks.
    http_status: int | None = None  # Of the error that the client got in place of a response.

    def forget_quotes(self) -> None:
        """Leaves nothing of what the model wrote, but how often it was corrected."""
        self.hidden = []
        for turn in self.turns:
            turn.reasks, turn.rejected = [""] * len(turn.reasks), []
            turn.repairs = [(tool, "", "") for tool, _, _ in turn.repairs]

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
