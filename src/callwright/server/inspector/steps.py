"""What the page draws: the steps of a trace."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.items import Content, images_of, text_of
from callwright.telemetry.timeline import Approval

_CHARACTERS_SHOWN = 20_000
_ONE_LINE = 80


class Text(Struct, omit_defaults=True):
    text: str
    bytes: int  # Of the whole, which may be more than is shown.
    is_json: bool = False
    is_cut: bool = False
    images: int = 0


def shown(content: Content) -> Text:
    text = text_of(content)
    size, is_json = len(text.encode()), False
    if text.lstrip()[:1] in ("{", "[") and len(text) <= _CHARACTERS_SHOWN:
        with suppress(*DECODE_FAULTS):
            # This keeps every digit and every key, as the browser's own parser would not.
            text, is_json = msgspec.json.format(text, indent=2 * (size > _ONE_LINE)), True
    is_cut = len(text) > _CHARACTERS_SHOWN
    return Text(text[:_CHARACTERS_SHOWN], size, is_json, is_cut, len(images_of(content)))


class Summary(Struct):
    id: str
    status: str
    question: str
    follows: str | None
    started_at: float
    seconds: float
    tokens: int
    calls: int
    corrections: int  # Repairs and re-asks.
    waits_for: Literal["results", "approval"] | None


class Step(Struct, tag_field="kind", tag=str.lower, omit_defaults=True):
    pass


class Response(Step):
    """The steps up to the next of these were written by this response, or sent after it."""

    summary: Summary
    model: str


class Said(Step):
    role: str
    text: Text


class Turn(Step):
    seconds: float
    input_tokens: int
    output_tokens: int
    reasks: Sequence[str]
    repairs: Sequence[tuple[str, str, str]]


class Call(Step):
    name: str
    arguments: Text
    program: str | None = None  # The id of the program that made it.
    server: str | None = None
    approval: Approval = "not_required"
    seconds: float | None = None  # Only of a call that Callwright ran.
    result: Text | None = None
    failed: bool = False


class Program(Step):
    id: str
    code: Text
    seconds: float


class Result(Step):
    """The end of a program. The model saw `text`, and none of the `read_bytes`."""

    text: Text
    failed: bool
    calls: int
    read_bytes: int


class Note(Step):
    title: str
    text: Text | None = None
    failed: bool = False
