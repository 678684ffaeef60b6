"""What the loop asks of a model, and what it hears back.

To an upstream every tool is a function, and history has only messages, thoughts, function calls
and their outputs. Nothing that it yields is trusted to be valid.
"""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Raw, Struct

from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message
from callwright.protocol.request import JsonFormat
from callwright.protocol.response import Usage
from callwright.protocol.tools import JsonSchema
from callwright.protocol.writer import Channel

RUN_PROGRAM = "run_program"
MAX_REQUESTS_PER_TURN = 6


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


HistoryItem = Message | Thought | FunctionCall | FunctionCallOutput


class Sampling(Struct):
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: str | None = None
    top_logprobs: int | None = None  # None asks for no log probabilities, 0 for no alternatives.


class ProgramTools(Struct):
    """What programs can call, for an upstream that prompts for programs in its own way."""

    functions: Sequence[Function]
    declarations: str


class BudgetSpent(Exception):
    pass


@dataclass(slots=True)
class Budget:
    """The requests that one model turn may still make, whatever it makes them for."""

    left: int = MAX_REQUESTS_PER_TURN

    def spend(self) -> None:
        if not self.left:
            raise BudgetSpent
        self.left -= 1


class Turn(Struct, kw_only=True):
    model: str
    instructions: str | None = None
    history: list[HistoryItem]
    corrections: list[HistoryItem] = []  # This turn's failed tries, and what was wrong with them.
    functions: Sequence[Function] = ()
    program_tools: ProgramTools | None = None
    must_call: bool = False
    forced_name: str | None = None
    parallel: bool = True
    format: JsonFormat | None = None
    sampling: Sampling
    stream: bool = False
    cache_salt: str | None = None  # A secret of the tenant.
    budget: Budget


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


class Finish(Struct):
    reason: Literal["stop", "length", "content_filter"]
    usage: Usage
    signature: Signature | None = None
    lost_call: bool = False  # The server says that the model tried to call, and may send no call.


Delta = Text | Call | Finish
Deltas = AsyncGenerator[list[Delta], None]


class Upstream(Protocol):
    def generate(self, turn: Turn) -> Deltas:
        """Yields what each read brought, even if nothing. Ends with one `Finish`, or raises."""

    async def count_tokens(self, turn: Turn) -> int:
        """The input tokens of the turn's first request."""

    async def model_names(self) -> list[str]: ...

    async def close(self) -> None: ...


class Route(NamedTuple):
    upstream: Upstream
    model: str
