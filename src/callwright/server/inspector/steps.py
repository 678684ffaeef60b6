"""What the page draws: the steps of a trace."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from callwright.errors import InvalidRequest
from callwright.protocol.bounds import check_bounds
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import unescaped
from callwright.protocol.items import Content, images_of, text_of
from callwright.store.questions import Question
from callwright.telemetry.timeline import Approval

_CHARACTERS_SHOWN = 100_000
_DEEPEST_INDENTED = 20
_ONE_LINE = 80


class Text(Struct, omit_defaults=True):
    text: str
    bytes: int  # Of the whole, which may be more than is shown.
    is_json: bool = False
    is_cut: bool = False
    images: int = 0


def shown(content: Content) -> Text:
    whole = text_of(content)
    text, size, is_json = whole[:_CHARACTERS_SHOWN], len(whole.encode()), False
    is_cut = len(text) < len(whole)
    if text.lstrip()[:1] in ("{", "[") and not is_cut:
        with suppress(InvalidRequest, *DECODE_FAULTS):
            check_bounds(text.encode(), _DEEPEST_INDENTED, _CHARACTERS_SHOWN)
            # This keeps every digit and every key, as the browser's own parser would not.
            text, is_json = (
                unescaped(msgspec.json.format(text, indent=2 * (size > _ONE_LINE))),
                True,
            )
    return Text(text, size, is_json, is_cut, len(images_of(content)))


class Step(Struct, tag_field="kind", tag=str.lower, omit_defaults=True):
    pass


class Trace(Struct):
    question: Question  # As it stood after the response that was asked for.
    model: str
    labels: dict[str, str]  # Its `user` and its `metadata`, by the names that a search takes.
    is_recording: bool
    earlier: list[Step]  # The history before the question.
    steps: list[Step]


class Response(Step):
    """The steps up to the next of these were written by this response, or sent after it."""

    id: str
    status: str
    started_at: float
    seconds: float
    is_aside: bool = False  # The client went on without its output.


class Said(Step):
    role: str
    text: Text


class Turn(Step):
    seconds: float
    input_tokens: int
    output_tokens: int
    rejected: Sequence[tuple[str, str | None]]  # What was wrong, and what the model had sent.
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
    is_kept: bool = False
    failed_line: int | None = None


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
