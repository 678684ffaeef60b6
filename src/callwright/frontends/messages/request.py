"""Decodes a Messages request. Unknown fields are ignored: clients send many that are in beta."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from callwright.errors import unsupported
from callwright.frontends.messages import blocks
from callwright.frontends.messages.history import history_of, instructions_of
from callwright.frontends.messages.output import ShownThinking
from callwright.frontends.messages.threads import Continue, Create, Setup
from callwright.frontends.messages.tools import Choice, choice_of, tool_list
from callwright.protocol.decoding import decode, missing_parameter
from callwright.protocol.request import (
    Extras,
    JsonSchemaFormat,
    ModelName,
    ReasoningOptions,
    Request,
    Stop,
    StopTexts,
    Temperature,
    TextOptions,
    TokenLimit,
    TopP,
)
from callwright.protocol.tools import JsonSchema
from callwright.runs.intake import Submission


class _Thinking(Struct):
    type: Literal["enabled", "adaptive", "between_tools", "disabled"]
    display: str | None = None


class _Format(Struct):
    type: Literal["json_schema"]
    schema: JsonSchema


class _OutputConfig(Struct, frozen=True):
    effort: str | None = None
    format: _Format | None = None


class _Edit(Struct):
    type: str


class _ContextManagement(Struct):
    edits: list[_Edit] = []


class _Container(Struct):
    skills: Any = None


class _Metadata(Struct):
    user_id: str | None = None


class Body(Struct):
    model: ModelName
    messages: list[blocks.Turn]
    max_tokens: TokenLimit | None = None
    system: str | list[blocks.Text] | None = None
    tools: Raw = Raw(b"null")
    mcp_servers: Raw = Raw(b"null")
    tool_choice: Choice | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    output_format: _Format | None = None  # Where the first beta had it, and some clients still do.
    stop_sequences: StopTexts | None = None
    temperature: Temperature | None = None
    top_p: TopP | None = None
    top_k: Annotated[int, Meta(ge=0)] | None = None
    stream: bool | None = None
    thread: Create | Continue | None = None
    container: str | _Container | None = None
    context_management: _ContextManagement | None = None
    compaction: Any = None
    metadata: _Metadata | None = None

    @property
    def shown_thinking(self) -> ShownThinking:
        if not self.thinking or self.thinking.type == "disabled":
            return "before_calls"
        return "signature" if self.thinking.display == "omitted" else "all"


_BODY = msgspec.json.Decoder(Body)


def decode_body(data: bytes) -> Body:
    body = decode(_BODY, data)
    if isinstance(body.container, _Container) and body.container.skills:
        raise unsupported("skills", "container.skills")
    if body.compaction:
        raise unsupported("compaction in Messages", "compaction")
    for index, edit in enumerate(body.context_management.edits if body.context_management else ()):
        if not edit.type.startswith("clear_"):  # To clear only saves tokens, and is not done.
            raise unsupported("compaction in Messages", f"context_management.edits[{index}]")
    return body


def check_creation(body: Body) -> None:
    """What counting the tokens does not demand."""
    if body.max_tokens is None:
        raise missing_parameter("max_tokens")
    if body.messages and body.messages[-1].is_prefill:
        problem = "a prefill. The last message must be the user's"
        raise unsupported(problem, f"messages[{len(body.messages) - 1}]")


def submission_of(body: Body, setup: Setup | None) -> Submission:
    if not (body.messages or setup):
        raise missing_parameter("messages[0]")
    tools = tool_list(body.tools, body.mcp_servers, setup.tools if setup else None)
    config, choice = body.output_config or _OutputConfig(), body.tool_choice
    wanted = config.format or body.output_format
    is_thoughtless = body.thinking and body.thinking.type == "disabled"
    request = Request(
        body.model,
        setup.instructions if setup and body.system is None else instructions_of(body.system),
        previous_response_id=setup.response_id if setup else None,
        store=body.thread is not None,
        tool_choice=choice_of(choice, tools) if choice else None,
        parallel_tool_calls=not (choice and choice.disable_parallel_tool_use),
        text=TextOptions(JsonSchemaFormat("answer", wanted.schema)) if wanted else None,
        reasoning=ReasoningOptions("none" if is_thoughtless else config.effort),
        max_output_tokens=body.max_tokens,
        temperature=body.temperature,
        top_p=body.top_p,
        stream=body.stream,
        user=body.metadata.user_id if body.metadata else None,
    )
    extras = Extras(
        Stop(body.stop_sequences or (), must_name=True),
        server_fields={} if body.top_k is None else {"top_k": body.top_k},
        has_approvals=False,
    )
    return Submission(request, history_of(body.messages), tools, extras=extras)
