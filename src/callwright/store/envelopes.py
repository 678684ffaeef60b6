"""A response's envelope: its fields as stored, without its output and what many responses share.

It also lacks its id, which its row has, and the names of its usage's counts.
"""

from typing import NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from callwright.protocol.items import Item
from callwright.protocol.response import InputTokensDetails, OutputTokensDetails, Response, Usage
from callwright.store.packing import WORTH_SHARING

Fields = dict[str, Raw]

_FIELDS = msgspec.json.Decoder(Fields)
_RESPONSE = msgspec.json.Decoder(Response)
_encode = msgspec.json.Encoder().encode

_SETUP = ("instructions", "tools", "text")
_OUTLINE = (
    *("id", "created_at", "status", "error", "incomplete_details", "model", "instructions"),
    *("metadata", "user", "safety_identifier"),
)
# What a field is when an envelope lacks it. Stored rows count on these, so they never change.
_USUAL = _FIELDS.decode(b"""{
    "id":null,"object":"response","created_at":null,"completed_at":null,"status":"completed",
    "error":null,"incomplete_details":null,"model":null,"output":[],"usage":null,
    "instructions":null,"previous_response_id":null,"tools":[],"tool_choice":"auto",
    "parallel_tool_calls":true,"text":{"format":{"type":"text"}},
    "reasoning":{"effort":null,"summary":null},"max_output_tokens":null,"max_tool_calls":null,
    "temperature":1,"top_p":1,"presence_penalty":0,"frequency_penalty":0,"store":true,
    "metadata":{},"safety_identifier":null,"prompt_cache_key":null,"user":null,"conversation":null,
    "background":false,"top_logprobs":0,"truncation":"disabled","service_tier":"default"
}""")


class Split(NamedTuple):
    envelope: bytes
    setup: Fields  # The large fields that only echo the request.


def split(response: Response) -> Split:
    fields = _FIELDS.decode(_encode(replace(response, output=[])))
    setup = {name: fields.pop(name) for name in _SETUP if len(fields[name]) >= WORTH_SHARING}
    unusual = {name: value for name, value in fields.items() if value != _USUAL.get(name)}
    del unusual["id"]
    if response.usage:
        unusual["counts"] = Raw(_encode(_counts_of(response.usage)))
        del unusual["usage"]
    return Split(_encode(unusual), setup)


def outline(response_id: str, envelope: bytes, output: list[Item]) -> Response:
    """The response with what came of it and whose it is. Its other fields are the usual ones."""
    fields = joined(response_id, envelope)
    response = _RESPONSE.decode(_encode(_USUAL | {name: fields[name] for name in _OUTLINE}))
    return replace(response, output=output)


def joined(response_id: str, envelope: bytes, *others: Fields) -> Fields:
    fields = _USUAL | {"id": Raw(_encode(response_id))} | _FIELDS.decode(envelope)
    if counts := fields.pop("counts", None):
        fields["usage"] = Raw(_encode(_usage_of(*msgspec.json.decode(counts))))
    for more in others:
        fields |= more
    return fields


def _counts_of(usage: Usage) -> tuple[int, ...]:
    cache, thought = usage.input_tokens_details, usage.output_tokens_details.reasoning_tokens
    read = usage.input_tokens, cache.cached_tokens, cache.cache_write_tokens
    return *read, usage.output_tokens, thought


def _usage_of(read: int, cached: int, added: int, written: int, thought: int) -> Usage:
    cache = InputTokensDetails(cached, added)
    return Usage(read, cache, written, OutputTokensDetails(thought), read + written)
