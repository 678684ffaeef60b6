"""Decodes the request to create a response. Unknown fields are ignored; known ones are never."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct

from callwright.errors import unsupported
from callwright.frontends.responses.inputs import decode_input
from callwright.protocol.decoding import decode
from callwright.protocol.request import Request
from callwright.protocol.tool_lists import ToolList
from callwright.runs.intake import Submission
from callwright.runs.tries import Sent


class _PromptCacheOptions(Struct):
    prewarm: bool | None = None


class _Body(Request):
    input: str | list[Raw] | None = None
    tools: Raw = Raw(b"null")
    prompt_cache_options: _PromptCacheOptions | None = None
    moderation: Any = None
    prompt: Any = None


_BODY = msgspec.json.Decoder(_Body)


def decode_request(data: bytes, headers: Mapping[str, str]) -> Submission:
    body = decode(_BODY, data)
    _refuse_unsupported(body)
    return Submission(
        body, decode_input(body.input), ToolList(bytes(body.tools)), Sent(headers, data)
    )


def _refuse_unsupported(body: _Body) -> None:
    if body.moderation:
        raise unsupported("moderation", "moderation")
    if body.prompt:
        raise unsupported("stored prompts", "prompt")
    if body.prompt_cache_options and body.prompt_cache_options.prewarm:
        raise unsupported("prewarming a prompt cache", "prompt_cache_options.prewarm")
    if body.reasoning and body.reasoning.mode not in (UNSET, None, "standard"):
        raise unsupported("reasoning modes other than 'standard'", "reasoning.mode")
    if body.reasoning and body.reasoning.experimental:
        raise unsupported("persistent reasoning", "reasoning.experimental")
