"""Decodes a Chat Completions request. Fields that OpenAI lacks are for the model's server."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from callwright.errors import unsupported
from callwright.frontends.chat.history import ChatMessage, history_of
from callwright.frontends.chat.tools import Choice, choice_of, decode_tools
from callwright.protocol.decoding import decode, missing_parameter
from callwright.protocol.items import Tagged
from callwright.protocol.request import (
    WITH_LOGPROBS,
    Alternatives,
    Extras,
    JsonObjectFormat,
    JsonSchemaFormat,
    Metadata,
    ModelName,
    Penalty,
    ReasoningOptions,
    Request,
    Stop,
    StopText,
    StopTexts,
    Temperature,
    TextOptions,
    TokenLimit,
    TopP,
    Verbosity,
)
from callwright.protocol.server_fields import server_fields
from callwright.protocol.tool_lists import ToolList
from callwright.protocol.tools import FreeText, JsonSchema
from callwright.runs.intake import Submission


class _Schema(Struct):
    name: str = "answer"
    schema: JsonSchema = {}
    description: str | None = None
    strict: bool | None = None


class _SchemaFormat(Tagged, tag="json_schema"):
    json_schema: _Schema


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Body(Struct):
    messages: Annotated[list[ChatMessage], Meta(min_length=1)]
    model: ModelName | None = None
    tools: Raw = Raw(b"null")
    tool_choice: Choice | None = None
    parallel_tool_calls: bool | None = None
    response_format: FreeText | JsonObjectFormat | _SchemaFormat | None = None
    verbosity: Verbosity | None = None
    reasoning_effort: str | None = None
    max_tokens: TokenLimit | None = None
    max_completion_tokens: TokenLimit | None = None
    temperature: Temperature | None = None
    top_p: TopP | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    stop: StopText | StopTexts | None = None
    logprobs: bool | None = None
    top_logprobs: Alternatives | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    store: bool | None = None
    metadata: Metadata | None = None
    user: str | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None
    n: int | None = None
    modalities: list[str] | None = None
    audio: Any = None
    moderation: Any = None
    web_search_options: Any = None
    functions: Any = None
    function_call: Any = None


_BODY = msgspec.json.Decoder(_Body)
# Only hints. By a `session_id`, a server would group one tenant's cached prompts with another's.
_IGNORED = (
    "service_tier",
    "prediction",
    "prompt_cache_options",
    "prompt_cache_retention",
    "session_id",
)
_KNOWN = frozenset((*_Body.__struct_fields__, *_IGNORED))


def decode_request(data: bytes, deployment: str | None) -> tuple[Submission, bool]:
    """Also says whether a stream should end with the usage."""
    body = decode(_BODY, data)
    _refuse_unsupported(body)
    if not (model := deployment or body.model):
        raise missing_parameter("model")
    instructions, items = history_of(body.messages)
    stop = Stop([body.stop] if isinstance(body.stop, str) else body.stop or ())
    submission = Submission(
        _request(body, model, instructions),
        items,
        ToolList(bytes(body.tools), decoder=decode_tools),
        extras=Extras(stop, server_fields(data, _KNOWN)),
    )
    return submission, bool(body.stream_options and body.stream_options.include_usage)


def _request(body: _Body, model: str, instructions: str | None) -> Request:
    return Request(
        model,
        instructions,
        tool_choice=choice_of(body.tool_choice),
        parallel_tool_calls=body.parallel_tool_calls,
        text=_text(body),
        reasoning=ReasoningOptions(body.reasoning_effort),
        max_output_tokens=body.max_completion_tokens or body.max_tokens,
        temperature=body.temperature,
        top_p=body.top_p,
        presence_penalty=body.presence_penalty,
        frequency_penalty=body.frequency_penalty,
        include=[WITH_LOGPROBS] if body.logprobs else None,
        top_logprobs=body.top_logprobs,
        stream=body.stream,
        store=bool(body.store),
        metadata=body.metadata,
        user=body.user,
        safety_identifier=body.safety_identifier,
        prompt_cache_key=body.prompt_cache_key,
    )


def _text(body: _Body) -> TextOptions:
    if isinstance(wanted := body.response_format, _SchemaFormat):
        fields = msgspec.structs.asdict(wanted.json_schema)
        return TextOptions(JsonSchemaFormat(**fields), body.verbosity)
    return TextOptions(wanted, body.verbosity)


def _refuse_unsupported(body: _Body) -> None:
    if body.n not in (None, 1):
        raise unsupported("another number of choices than one", "n")
    if body.audio or set(body.modalities or ()) - {"text"}:
        raise unsupported("other output than text", "audio" if body.audio else "modalities")
    if body.moderation:
        raise unsupported("moderation", "moderation")
    if body.web_search_options is not None:
        raise unsupported("web search", "web_search_options")
    if body.functions or body.function_call:
        old = "functions" if body.functions else "function_call"
        raise unsupported(f"'{old}', which 'tools' and 'tool_choice' have replaced", old)
