"""A model's vocabulary: the turn that goes down to it, and the deltas that come back.

To an upstream every tool is a function, and history has only messages, thoughts, function calls
and their outputs. Nothing that it yields is trusted to be valid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Raw, Struct

from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message, Program
from callwright.protocol.request import JsonFormat, Stop
from callwright.protocol.response import Usage
from callwright.protocol.tools import JsonSchema

RUN_PROGRAM = "run_program"
NO_RESULT = "The program printed nothing and returned nothing."

Channel = Literal["output_text", "refusal", "reasoning_text"]


@dataclass(slots=True, eq=False)
class Function:
    name: str
    description: str
    parameters: JsonSchema
    strict: bool = False
    # An upstream's encodings of this function, which live as long as the cached catalog.
    encodings: dict[object, Raw] = field(default_factory=dict)


class Signature(Struct, omit_defaults=True):
    """Opaque fields that came with a reply, and must go back on its message and its first call."""

    message: dict[str, Any] = {}
    call: dict[str, Any] = {}


class Thought(Struct, omit_defaults=True):
    text: str = ""
    signature: Signature | None = None


class ProgramResult(FunctionCallOutput, kw_only=True):
    """What came of a program, with the calls that it made, in their order, and their outputs."""

    program: Program
    ran: list[tuple[FunctionCall, FunctionCallOutput]]


HistoryItem = Message | Thought | FunctionCall | FunctionCallOutput


class Sampling(Struct, frozen=True):
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: str | None = None
    top_logprobs: int | None = None  # None asks for no log probabilities, 0 for no alternatives.
    stop: Stop = Stop()
    server_fields: dict[str, Any] = {}


class Sketch(Struct, frozen=True):
    """What a tool seems to be for. The sets hold the stems of words."""

    name: str
    path: str  # As a script calls it.
    brief: str
    reads: bool
    changes: bool  # Both are false if its words leave that open.
    only_key: str  # Its one required parameter, if it has just one.
    needs: frozenset[str]
    gives: frozenset[str]  # From its name and its result's fields.
    mentions: frozenset[str]  # From its description.


class ProgramTools(Struct):
    """What programs can call, for an upstream that prompts for programs in its own way."""

    functions: Sequence[Function]
    declarations: str  # As a script calls them.
    sketches: Sequence[Sketch]


class Turn(Struct, frozen=True, kw_only=True):
    """A value: whoever wants it different makes another."""

    model: str
    instructions: str | None = None
    history: list[HistoryItem]
    corrections: list[HistoryItem] = []  # This turn's failed tries, and what was wrong with them.
    functions: Sequence[Function] = ()
    withheld: Sequence[Function] = ()  # Not on offer now, but the model may write a call of one.
    program_tools: ProgramTools | None = None
    programs_first: bool = False  # Whether to lead the model to call those tools from programs.
    continues: bool = False  # Whether the reply is the rest of the last message, which is its own.
    must_call: bool = False
    forced_name: str | None = None
    parallel: bool = True
    format: JsonFormat | None = None
    sampling: Sampling = Sampling()
    stream: bool = False
    cache_salt: str | None = None  # A secret of the tenant.
    tenant_mark: str | None = None  # What its prompts start with, on a server with keys.
    only_counts: bool = False  # The reply is then a `Finish` with the prompt's tokens.


class TopLogprob(Struct):
    token: str
    logprob: float
    bytes: list[int]


class Logprob(TopLogprob):
    top_logprobs: list[TopLogprob]


class Text(Struct, gc=False):
    channel: Channel
    text: str
    logprobs: Sequence[Logprob] = ()


class Call(Struct, gc=False):
    name: str
    arguments: str
    untyped: bool = False  # From a text format that writes every value as a string.
    format: str | None = None  # The one in which it stood in the text, if it did.


class Finish(Struct):
    reason: Literal["stop", "length", "content_filter"]
    usage: Usage
    signature: Signature | None = None
    lost_call: bool = False  # The server says that the model tried to call, and may send no call.
    stop_text: str | None = None  # The one of the turn's that ended the answer.


class Tokens(Struct):
    """What the model wrote, before it is known which of it is text that a client will see."""

    logprobs: list[Logprob]


class Rethought(Struct):
    """The text so far has proved to be reasoning. This is all of it, and no answer has begun."""

    text: str


class AnsweredBy(Struct):
    """Opens a reply that may come from another model than the turn names."""

    model: str


class SampledWith(Struct):
    """Opens a reply from a model that does not take all of the turn's settings."""

    sampling: Sampling


Delta = Text | Call | Finish | Tokens | Rethought | AnsweredBy | SampledWith
