"""What a request asks for, apart from its items and its tools. Front ends decode into this."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from callwright.protocol.items import Tagged
from callwright.protocol.tools import FreeText, JsonSchema, ToolChoice

Metadata = Annotated[
    dict[Annotated[str, Meta(max_length=64)], Annotated[str, Meta(max_length=512)]],
    Meta(max_length=16),
]
ModelName = Annotated[str, Meta(min_length=1, max_length=512)]
TokenLimit = Annotated[int, Meta(ge=1)]
Temperature = Annotated[float, Meta(ge=0, le=2)]
TopP = Annotated[float, Meta(ge=0, le=1)]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Alternatives = Annotated[int, Meta(ge=0, le=20)]
StopText = Annotated[str, Meta(max_length=256)]
StopTexts = Annotated[list[StopText], Meta(max_length=64)]
Verbosity = Literal["low", "medium", "high"]
SummaryStyle = Literal["auto", "concise", "detailed"]

WITH_LOGPROBS = "message.output_text.logprobs"  # A value of `include`.


class JsonObjectFormat(Tagged, tag="json_object"):
    pass


class JsonSchemaFormat(Tagged, tag="json_schema"):
    name: str
    schema: JsonSchema
    description: str | None = None
    strict: bool | None = None


JsonFormat = JsonObjectFormat | JsonSchemaFormat


class TextOptions(Struct, omit_defaults=True):
    format: FreeText | JsonFormat | None = None
    verbosity: Verbosity | None = None


class ReasoningOptions(Struct):
    effort: str | None = None  # Which ones there are is for the model's server to say.
    summary: SummaryStyle | None = None
    generate_summary: SummaryStyle | UnsetType | None = UNSET
    context: Literal["auto", "current_turn", "all_turns"] | UnsetType | None = UNSET
    mode: str | UnsetType | None = UNSET
    experimental: dict[str, Any] | UnsetType | None = UNSET

    def __post_init__(self) -> None:
        self.summary = self.summary or self.generate_summary or None


class ConversationReference(Struct):
    id: str


class ContextManagement(Struct):
    type: Literal["compaction"]
    compact_threshold: Annotated[int, Meta(ge=1)] | None = None


class Stop(Struct, frozen=True):
    """The answer ends before the first of these texts."""

    texts: Sequence[str] = ()
    must_name: bool = False  # Whether the client is owed which one it was.


class Extras(Struct, frozen=True):
    """What only other protocols than Responses can ask for."""

    stop: Stop = Stop()
    server_fields: dict[str, Any] = {}  # They go to the model's server as they are.
    has_approvals: bool = True  # Without them, an MCP call that needs one is refused.


class Request(Struct):
    model: ModelName
    instructions: str | None = None
    previous_response_id: str | None = None
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions | None = None
    reasoning: ReasoningOptions | None = None
    max_output_tokens: TokenLimit | None = None
    max_tool_calls: Annotated[int, Meta(ge=0)] | None = None
    temperature: Temperature | None = None
    top_p: TopP | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    stream: bool | None = None
    store: bool | None = None
    include: list[str] | None = None
    metadata: Metadata | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None
    user: str | None = None
    background: bool | None = None
    conversation: str | ConversationReference | None = None
    context_management: list[ContextManagement] | None = None
    top_logprobs: Alternatives | None = None
    truncation: Literal["auto", "disabled"] | None = None

    @property
    def conversation_id(self) -> str | None:
        given = self.conversation
        return given.id if isinstance(given, ConversationReference) else given or None

    @property
    def logprobs_wanted(self) -> int | None:
        """How many alternatives to list beside each token, if log probabilities are wanted."""
        if self.top_logprobs or WITH_LOGPROBS in (self.include or ()):
            return self.top_logprobs or 0
        return None

    @property
    def json_format(self) -> JsonFormat | None:
        wanted = self.text and self.text.format
        return wanted if isinstance(wanted, JsonFormat) else None
