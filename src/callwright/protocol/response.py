"""The Response object."""

import time
from typing import Literal

from msgspec import Raw, Struct, field

from callwright.errors import ErrorFields
from callwright.protocol.ids import new_id
from callwright.protocol.items import Item
from callwright.protocol.request import (
    ConversationReference,
    ReasoningOptions,
    Request,
    TextOptions,
)
from callwright.protocol.tools import FreeText, ToolChoice

ResponseStatus = Literal["queued", "in_progress", "completed", "incomplete", "failed", "cancelled"]
IncompleteReason = Literal["max_output_tokens", "content_filter"]


class InputTokensDetails(Struct):
    cached_tokens: int = 0
    cache_write_tokens: int = 0


class OutputTokensDetails(Struct):
    reasoning_tokens: int = 0


MOST_TOKENS = 100_000_000  # A larger count cannot be true, and is taken as missing.


class Usage(Struct):
    input_tokens: int = 0
    input_tokens_details: InputTokensDetails = field(default_factory=InputTokensDetails)
    output_tokens: int = 0
    output_tokens_details: OutputTokensDetails = field(default_factory=OutputTokensDetails)
    total_tokens: int = 0

    def add(self, other: "Usage") -> None:
        self.input_tokens += other.input_tokens
        self.input_tokens_details.cached_tokens += other.input_tokens_details.cached_tokens
        self.output_tokens += other.output_tokens
        self.output_tokens_details.reasoning_tokens += other.output_tokens_details.reasoning_tokens
        self.total_tokens = self.input_tokens + self.output_tokens


class IncompleteDetails(Struct):
    reason: IncompleteReason


class Response(Struct, kw_only=True):
    id: str
    object: str = "response"
    created_at: int
    completed_at: int | None = None
    status: ResponseStatus = "in_progress"
    error: ErrorFields | None = None
    incomplete_details: IncompleteDetails | None = None
    model: str
    output: list[Item] = field(default_factory=list)
    usage: Usage | None = None
    instructions: str | None
    previous_response_id: str | None
    tools: Raw
    tool_choice: ToolChoice
    parallel_tool_calls: bool
    text: TextOptions
    reasoning: ReasoningOptions
    max_output_tokens: int | None
    max_tool_calls: int | None
    temperature: float
    top_p: float
    presence_penalty: float
    frequency_penalty: float
    store: bool
    metadata: dict[str, str]
    safety_identifier: str | None
    prompt_cache_key: str | None
    user: str | None
    conversation: ConversationReference | None
    background: bool
    top_logprobs: int
    truncation: str
    service_tier: str = "default"


def new_response(request: Request, model: str, tools: Raw) -> Response:
    """A response that has no output yet, and echoes the request with its defaults filled in."""
    return Response(
        id=new_id("resp"),
        created_at=int(time.time()),
        model=model,
        instructions=request.instructions,
        previous_response_id=request.previous_response_id,
        tools=tools,
        tool_choice=request.tool_choice or "auto",
        parallel_tool_calls=request.parallel_tool_calls is not False,
        text=TextOptions(
            request.json_format or FreeText(), request.text.verbosity if request.text else None
        ),
        reasoning=request.reasoning or ReasoningOptions(),
        max_output_tokens=request.max_output_tokens,
        max_tool_calls=request.max_tool_calls,
        temperature=1 if request.temperature is None else request.temperature,
        top_p=1 if request.top_p is None else request.top_p,
        presence_penalty=request.presence_penalty or 0,
        frequency_penalty=request.frequency_penalty or 0,
        store=request.store is not False,
        metadata=request.metadata or {},
        safety_identifier=request.safety_identifier,
        prompt_cache_key=request.prompt_cache_key,
        user=request.user,
        conversation=ConversationReference(joined) if (joined := request.conversation_id) else None,
        background=bool(request.background),
        top_logprobs=request.top_logprobs or 0,
        truncation=request.truncation or "disabled",
    )
