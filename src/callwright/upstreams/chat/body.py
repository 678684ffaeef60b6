"""Builds the body of a Chat Completions request from a turn and a profile."""

from math import inf
from typing import Any

import msgspec
from msgspec import Raw

from callwright.concurrency.offload import expect
from callwright.config.profiles import Profile
from callwright.protocol.model import Function, Turn
from callwright.protocol.request import JsonFormat, JsonSchemaFormat
from callwright.schema.dialects import as_parameters, in_dialect
from callwright.upstreams import special_tokens
from callwright.upstreams.chat.messages import render_messages
from callwright.upstreams.chat.tenant_marks import mark_prompt, refuse_text_before_mark

Body = dict[str, Any]

_SECONDS_PER_ITEM = 5e-6
_SECONDS_PER_TOOL = 50e-6


def build_body(turn: Turn, profile: Profile) -> Body:
    expect(len(turn.history) * _SECONDS_PER_ITEM)
    sampling = turn.sampling
    fields = {
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "presence_penalty": sampling.presence_penalty or None,
        "frequency_penalty": sampling.frequency_penalty or None,
        "reasoning_effort": sampling.reasoning_effort,
    }
    body = profile.defaults | _over(profile.defaults, sampling.server_fields)
    body |= {name: value for name, value in fields.items() if value is not None}
    limit = sampling.max_tokens
    if limit and limit < (profile.refused_limit or inf) and profile.token_limit_field != "none":
        body[profile.token_limit_field] = min(limit, profile.most_tokens or limit)
    body["model"] = turn.model
    body["messages"] = render_messages(turn.instructions, turn.history + turn.corrections, profile)
    body["stream"] = turn.stream
    if turn.continues:
        body |= {"continue_final_message": True, "add_generation_prompt": False}
    if profile.cache_salt_field and turn.cache_salt:
        body["cache_salt"] = turn.cache_salt
    if turn.stream and profile.stream_usage_field:
        body["stream_options"] = {"include_usage": True}
    if sampling.top_logprobs is not None and profile.logprobs_field:
        # Asked for no alternatives, llama.cpp leaves out the chosen token too.
        body |= {"logprobs": True, "top_logprobs": sampling.top_logprobs or 1}
    if turn.functions:
        body |= _tool_fields(turn, profile)
    # Most servers would hold a call to the format too, so that the model could never make one.
    if turn.format and (profile.format_beside_tools or not turn.functions):
        body |= _format_fields(turn.format, profile)
    if turn.tenant_mark:
        if not profile.cache_salt_field:
            refuse_text_before_mark(sampling.server_fields)
        mark_prompt(body, turn.tenant_mark, profile)
    return body


def encode_body(body: Body, profile: Profile) -> bytes:
    return special_tokens.defuse(msgspec.json.encode(body), profile.special_tokens)


def _over(defaults: Body, fields: Body) -> Body:
    """One argument for the template must not cost the operator's others."""
    return {
        name: defaults[name] | value
        if isinstance(value, dict) and isinstance(defaults.get(name), dict)
        else value
        for name, value in fields.items()
    }


def _tool_fields(turn: Turn, profile: Profile) -> Body:
    fields: Body = {}
    functions = turn.functions
    if turn.forced_name and profile.named_choice:
        fields["tool_choice"] = {"type": "function", "function": {"name": turn.forced_name}}
    elif turn.must_call:
        functions = [one for one in functions if turn.forced_name in (None, one.name)]
        if profile.required_choice:
            fields["tool_choice"] = "required"
    if not turn.parallel and profile.parallel_field:
        fields["parallel_tool_calls"] = False
    # Some servers constrain only the name of a forced call, unless the tool is strict.
    all_strict = turn.must_call and profile.strict == "when_forced"
    fields["tools"] = [
        _encoded(one, profile, all_strict or (one.strict and profile.strict != "never"))
        for one in functions
    ]
    return fields


def _encoded(function: Function, profile: Profile, strict: bool) -> Raw:
    key = (profile.tool_schemas, strict)
    if key not in function.encodings:
        expect(_SECONDS_PER_TOOL)
        declared: Body = {
            "name": function.name,
            "description": function.description,
            "parameters": as_parameters(in_dialect(function.parameters, profile.tool_schemas)),
        }
        if strict:
            declared["strict"] = True
        tool = {"type": "function", "function": declared}
        function.encodings[key] = Raw(msgspec.json.encode(tool))
    return function.encodings[key]


def _format_fields(wanted: JsonFormat, profile: Profile) -> Body:
    if isinstance(wanted, JsonSchemaFormat):
        if profile.response_format == "json_schema":
            declared = {
                "name": wanted.name,
                "schema": in_dialect(wanted.schema, profile.format_schemas),
                "strict": bool(wanted.strict) and profile.strict != "never",
            }
            return {"response_format": {"type": "json_schema", "json_schema": declared}}
        if wanted.schema.get("type") != "object":
            return {}
    return {} if profile.response_format == "none" else {"response_format": {"type": "json_object"}}
