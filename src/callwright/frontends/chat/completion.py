"""A response as one chat completion, and the pieces that its chunks have too."""

from typing import Any

from callwright.errors import ApiError, ContextOverflow
from callwright.frontends import call_ids
from callwright.frontends.replies import renamed
from callwright.protocol.events import Ended, TextPart
from callwright.protocol.items import (
    CustomToolCall,
    FunctionCall,
    Message,
    OutputText,
    Reasoning,
    ReasoningText,
    Refusal,
    ToolCall,
)
from callwright.protocol.response import Response

Json = dict[str, Any]

BETWEEN_TURNS = "\n\n"  # The model may speak several times, and a completion has one message.
TEXT_FIELDS: dict[type, str] = {
    OutputText: "content",
    Refusal: "refusal",
    ReasoningText: "reasoning_content",
}
_PARAMS = {"input": "messages", "text.format.schema": "response_format.json_schema.schema"}


def completion_of(ended: Ended) -> Json:
    if ended.fault:
        raise ended.fault
    response = ended.response
    message: Json = {"role": "assistant", "content": None, "refusal": None, "annotations": []}
    logprobs: list[object] = []
    for part in _parts(response):
        field = TEXT_FIELDS[type(part)]
        text = part.refusal if isinstance(part, Refusal) else part.text
        message[field] = f"{message[field]}{BETWEEN_TURNS}{text}" if message.get(field) else text
        if isinstance(part, OutputText):
            logprobs += part.logprobs or ()
    calls = [one for one in response.output if isinstance(one, FunctionCall | CustomToolCall)]
    if calls:
        message["tool_calls"] = list(map(tool_call, calls))
    elif not (message["content"] or message["refusal"]):
        message["content"] = ""
    choice = {
        "index": 0,
        "message": message | signature_of(response),
        "logprobs": {"content": logprobs, "refusal": None} if logprobs else None,
        "finish_reason": finish_reason(response),
    }
    return head_of(response, "chat.completion") | {"choices": [choice], "usage": usage_of(ended)}


def head_of(response: Response, kind: str) -> Json:
    return {
        "id": response.id.replace("resp_", "chatcmpl-"),
        "object": kind,
        "created": response.created_at,
        "model": response.model,
    }


def tool_call(call: FunctionCall | CustomToolCall) -> Json:
    if isinstance(call, FunctionCall):
        kind, payload = "function", {"arguments": call.arguments}
    else:
        kind, payload = "custom", {"input": call.input}
    return {"id": call_ids.written(call.call_id), "type": kind, kind: {"name": call.name} | payload}


def signature_of(response: Response) -> Json:
    """What the model's server wants back with its calls, if anything."""
    for item in reversed(response.output):
        if isinstance(item, Reasoning) and not item.content:
            return {"encrypted_reasoning": item.encrypted_content}
    return {}


def finish_reason(response: Response) -> str:
    if cut_off := response.incomplete_details:
        return "length" if cut_off.reason == "max_output_tokens" else "content_filter"
    return "tool_calls" if any(isinstance(one, ToolCall) for one in response.output) else "stop"


def usage_of(ended: Ended) -> Json:
    usage = ended.usage_of_one_prompt
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "prompt_tokens_details": usage.input_tokens_details,
        "completion_tokens_details": usage.output_tokens_details,
    }


def error_body(error: ApiError) -> object:
    fields = renamed(error, _PARAMS)
    if isinstance(error, ContextOverflow):
        size = f"{error.window} tokens" if error.window else "exceeded"
        fields["message"] = f"This model's maximum context length is {size}. {error.message}"
    return {"error": fields}


def _parts(response: Response) -> list[TextPart]:
    said = (one.content for one in response.output if isinstance(one, Message | Reasoning))
    return [part for parts in said for part in parts or () if isinstance(part, TextPart)]
