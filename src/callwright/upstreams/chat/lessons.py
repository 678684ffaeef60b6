"""What a refusal teaches: the settings under which the server might take the request."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from callwright.config.profiles import Profile
from callwright.upstreams.chat import token_limits
from callwright.upstreams.chat.faults import ServerFault
from callwright.upstreams.retrying import Lesson

Sent = Mapping[str, Any]


class _Rule(NamedTuple):
    """If we sent `field` and the refusal matches `complaint`, ask again with these settings."""

    field: str
    complaint: str
    settings: dict[str, Any]
    lasting: bool = True  # False where the cause lies in one request, not in the server.
    kind: type = object  # What the field must have held.


def _unsupported(field: str, setting: str) -> _Rule:
    """For a field that the model lacks. A value out of range is the client's to mend."""
    lacks = "(unsupported|not support|n't support|unrecognized|deprecated|not permitted)"
    return _Rule(field, f"{lacks}.*{field}|{field}.*{lacks}".replace("_", ".?"), {setting: False})


_BAD_SCHEMA = r"grammar|schema|pattern|regex|\$ref|unknown name|template|\.parameters\b"
_LOOSE = {"tool_schemas": "loose", "format_schemas": "loose", "strict": "never"}
_STRAY = "(unsupported|not permitted|unknown|extra)"
_RULES = (
    _Rule("logprobs", "log.?prob", {"logprobs_field": False}, lasting=False),
    _Rule("tools", "set reasoning.effort to .none", {"effort_beside_tools": "none"}),
    _Rule("reasoning_effort", "tools with reasoning.effort", {"effort_beside_tools": "omitted"}),
    _Rule(
        "tools",
        r"(not support|n't support) (tool|function)(s| use| call)|enable-auto-tool-choice"
        r"|requires --jinja|support tool use|(tools?|function)( use| calling)? (is|are) not "
        r"(supported|enabled)",
        {"native_tools": False},
    ),
    _Rule("continue_final_message", "prefill|continue.final", {"continues_replies": False}),
    _Rule("stream_options", "stream_options|include_usage", {"stream_usage_field": False}),
    _Rule("parallel_tool_calls", "parallel.tool.calls", {"parallel_field": False}),
    _Rule("tool_choice", "tool.choice", {"named_choice": False}, kind=dict),
    _Rule("tool_choice", "tool.choice", {"required_choice": False}),
    _unsupported("temperature", "temperature_fields"),
    _unsupported("top_p", "temperature_fields"),
    _unsupported("presence_penalty", "penalty_fields"),
    _unsupported("frequency_penalty", "penalty_fields"),
    _Rule(
        "reasoning_effort",
        "reasoning.effort|support thinking|think value",
        {"reasoning_effort_field": False},
    ),
    # Last of the fields, since each of these two would undo the other.
    _Rule("max_tokens", "max_completion_tokens", {"token_limit_field": "max_completion_tokens"}),
    _Rule("max_completion_tokens", "max_completion_tokens", {"token_limit_field": "max_tokens"}),
    _Rule(
        "messages",
        "reasoning_details|extra_content|(invalid|corrupt).*signature|signature.*(in|not )valid",
        {"signatures": False},
        lasting=False,
    ),
    _Rule("messages", f"reasoning.*{_STRAY}|{_STRAY}.*reasoning", {"reasoning_field": "none"}),
    _Rule(
        "messages",
        "reasoning_content.* (missing|must)|(missing|must).*reasoning_content",
        {"reasoning_required": True, "reasoning_field": "reasoning_content"},
    ),
    _Rule(
        "messages",
        "system role (is )?not supported|developer instruction is not enabled|not support 'system'",
        {"system_role": False},
    ),
    _Rule(
        "messages",
        "roles must alternate|no user query|(first message|start with).* user",
        {"user_first": True},
    ),
    _Rule("messages", "tool.call.id.*length of 9", {"call_ids": "nine_characters"}),
    _Rule("messages", "role 'user' after role 'tool'", {"user_after_tool": False}),
    _Rule(
        "messages",
        "non-empty content|(content|text).*(non-empty|non-whitespace|(be|is) (empty|blank))",
        {"blank_messages": False},
    ),
    _Rule("tools", _BAD_SCHEMA, _LOOSE, lasting=False),
    _Rule("response_format", _BAD_SCHEMA, _LOOSE, lasting=False),
    _Rule("response_format", "response.format|json", {"response_format": "none"}, lasting=False),
)
_NO_SIGHT = _Rule(
    "messages",
    r"not a multimodal model|at most 0 image|support (image input|images\b|vision|multimodal)"
    r"|image input is not supported|image_url is only supported|unknown variant .image_url"
    r"|missing data required for image",
    {"images": False},
)

_REFUSALS = (400, 403, 404, 413, 415, 422, 500, 501)
_CLIENTS_OWN = ("model", "messages", "tools", "response_format", "reasoning_effort")
_ABOUT_A_SCHEMA = re.compile("grammar|schema|regex", re.I)
_ABOUT_AN_IMAGE = re.compile("image|vision|multimodal", re.I)
_MOST_TOOLS = re.compile(r"tools.*maximum (?:length|number of items is) ([1-9]\d{0,5})", re.I)


def lesson_of(
    fault: ServerFault, sent: Sent, profile: Profile, prompt_tokens: int | None
) -> Lesson | None:
    if fault.status not in _REFUSALS:
        return None
    limit = sent.get(profile.token_limit_field)
    if limit and token_limits.blames_the_limit(fault, limit):
        lesson = token_limits.lower_limit(fault, limit, prompt_tokens)
        words = token_limits.TOO_LARGE.search(fault.gist)
        is_echo = lesson and lesson.lasting and words and _is_echo(words, sent)
        return lesson._replace(lasting=False) if lesson and is_echo else lesson
    if fault.is_overflow:
        return None
    if (most := _MOST_TOOLS.search(fault.gist)) and len(sent.get("tools", ())) > int(most[1]):
        return Lesson({"most_tools": int(most[1])}, not _is_echo(most, sent))
    images = sum(isinstance(message["content"], list) for message in sent["messages"])
    echoes = []
    for rule, words in _matches(fault, sent, profile, (_NO_SIGHT, *_RULES) if images else _RULES):
        if not _is_echo(words, sent):
            return Lesson(rule.settings, rule.lasting and not _ABOUT_A_SCHEMA.search(fault.gist))
        echoes.append(Lesson(rule.settings, lasting=False))
    return echoes[0] if echoes else _fewer_images(fault, images, profile)


def _matches(
    fault: ServerFault, sent: Sent, profile: Profile, rules: tuple[_Rule, ...]
) -> Iterator[tuple[_Rule, re.Match[str]]]:
    for rule in rules:
        is_new = any(getattr(profile, name) != value for name, value in rule.settings.items())
        was_sent = rule.field in sent and isinstance(sent[rule.field], rule.kind)
        if is_new and was_sent and (words := re.search(rule.complaint, fault.gist, re.I)):
            yield rule, words


def _is_echo(words: re.Match[str], sent: Sent) -> bool:
    """Whether the server may only be quoting the request."""
    own = msgspec.json.encode([sent.get(field) for field in _CLIENTS_OWN])
    return msgspec.json.encode(words[0])[1:-1].lower() in own.lower()


def _fewer_images(fault: ServerFault, messages: int, profile: Profile) -> Lesson | None:
    """One may be broken, gone or one too many. Servers say so in every way, or not at all."""
    is_suspect = fault.status in (400, 413, 415, 422) or _ABOUT_AN_IMAGE.search(fault.gist)
    if not (messages and is_suspect) or profile.past_images == "none":
        return None
    keeps_last = messages > 1 and profile.past_images == "all"
    return Lesson({"past_images": "last" if keeps_last else "none"}, lasting=False)
