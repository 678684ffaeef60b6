"""A response as one message, and the pieces that its events have too."""

from datetime import UTC, datetime, timedelta

from callwright.errors import ApiError
from callwright.frontends.messages.ids import under
from callwright.frontends.messages.output import Blocks, Json
from callwright.protocol.events import Ended
from callwright.protocol.items import FunctionCall, McpCall, Message, Refusal
from callwright.protocol.response import Response, Usage

_PROGRAMS_WAIT = timedelta(days=1)
# Anthropic's specification has these even where they are null.
_NO_ENDING: Json = dict.fromkeys(("stop_reason", "stop_sequence", "stop_details", "container"))
_NOT_COUNTED = dict.fromkeys(("cache_creation", "inference_geo", "server_tool_use", "service_tier"))


def message_of(ended: Ended, blocks: Blocks) -> Json:
    if fault := fault_of(ended):
        raise fault
    response = ended.response
    content = [block for item in response.output for block in blocks.of(item)]
    usage = usage_of(ended.usage_of_one_prompt)
    return head_of(response) | {"content": content, "usage": usage} | ending_of(ended)


def head_of(response: Response) -> Json:
    return {
        "id": under("msg", response.id),
        "type": "message",
        "role": "assistant",
        "model": response.model,
        "content": [],
        **_NO_ENDING,
        "usage": usage_of(Usage()),
    }


def fault_of(ended: Ended) -> ApiError | None:
    """After an MCP call the turn is only paused: a client that asked anew would repeat the call."""
    has_called = ended.fault and any(isinstance(one, McpCall) for one in ended.response.output)
    return None if has_called else ended.fault


def ending_of(ended: Ended) -> Json:
    response = ended.response
    calls = [one for one in response.output if isinstance(one, FunctionCall)]
    reason = "tool_use" if calls else _reason_without_calls(ended)
    stop_text = ended.stop_text if reason == "stop_sequence" else None
    ending = _NO_ENDING | {"stop_reason": reason, "stop_sequence": stop_text}
    if any(one.caller for one in calls):  # Clients expect one, though the ids find the program.
        expires_at = datetime.fromtimestamp(response.created_at, UTC) + _PROGRAMS_WAIT
        ending["container"] = {"id": under("container", response.id), "expires_at": expires_at}
    return ending


def usage_of(usage: Usage) -> Json:
    cached = usage.input_tokens_details.cached_tokens
    return {
        "input_tokens": usage.input_tokens - cached,
        "cache_read_input_tokens": cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"thinking_tokens": usage.output_tokens_details.reasoning_tokens},
        **_NOT_COUNTED,
    }


def _reason_without_calls(ended: Ended) -> str:
    response = ended.response
    if ended.fault:
        return "pause_turn"
    if cut_off := response.incomplete_details:
        return "max_tokens" if cut_off.reason == "max_output_tokens" else "refusal"
    said = (one.content for one in response.output if isinstance(one, Message))
    if any(isinstance(part, Refusal) for parts in said for part in parts):
        return "refusal"
    return "stop_sequence" if ended.stop_text else "end_turn"
