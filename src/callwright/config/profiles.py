"""How Chat Completions servers differ. Code asks a profile what works, never which vendor it is."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from callwright.config.spellings import SPELLINGS
from callwright.schema.dialects import Dialect

# For a model without tools. `TOOLS` stands for their list.
_TOOL_GUIDE = """\
You can call these tools:
<tools>TOOLS</tools>

To call one, reply with only this, and you will get its result:
<tool_call>{"name": "the_tool", "arguments": {"parameter": "value"}}</tool_call>
Never make up a value: ask the user for one that is missing. If no tool is needed, or once you \
have the results that you need, answer in words."""

# As SmolLM2 was trained: it calls in a list, and declines with an empty one.
_LIST_GUIDE = """\
You are an expert in calling functions. Given a question and some functions, make the one or more \
function calls that the question needs.
If none of the functions fits, or the question lacks a required parameter, point that out in one \
sentence and refuse to answer.

These are the available tools:
<tools>TOOLS</tools>

Write the calls in exactly this format, with the correct parameter types and NO other text. If no \
call is needed, leave the list empty: '[]'.
<tool_call>[
{"name": "first_function", "arguments": {"parameter": "value"}},
... (further calls, if needed)
]</tool_call>"""


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are for an unknown server: native tools, and OpenAI's common fields."""

    name: str = "generic"
    native_tools: bool = True
    tool_guide: str = _TOOL_GUIDE
    images: bool = True
    most_tools: Annotated[int, Meta(ge=1)] | None = None
    drops_bad_calls: bool = False  # Its parser fails in words of its own, or ends the stream.
    opens_reasoning: bool = False  # The template has opened it, so a reply only closes it.
    keeps_alive_after_stream: bool = True
    # Constraints. One that is off is not sent; every one is checked on the way back regardless.
    required_choice: bool = True
    required_lets_talk: bool = False
    named_choice: bool = True
    parallel_field: bool = True
    strict: Literal["never", "as_asked", "when_forced"] = "as_asked"
    response_format: Literal["json_schema", "json_object", "none"] = "json_schema"
    format_beside_tools: bool = False
    tool_schemas: Dialect = "typed_refs"
    format_schemas: Dialect = "verbatim"
    # Field names.
    token_limit_field: Literal["max_tokens", "max_completion_tokens", "none"] = "max_tokens"
    most_tokens: Annotated[int, Meta(ge=1)] | None = None  # A higher token limit is lowered.
    refused_limit: int | None = None  # A token limit of this size or more is left out.
    temperature_fields: bool = True
    penalty_fields: bool = True
    stream_usage_field: bool = True
    cache_salt_field: bool = False  # Keeps one tenant's cached prompts from another.
    reasoning_effort_field: bool = True
    effort_beside_tools: Literal["as_asked", "omitted", "none"] = "as_asked"
    logprobs_field: bool = True
    reasoning_field: Literal["reasoning", "reasoning_content", "none"] = "reasoning_content"
    defaults: dict[str, Any] = {}
    # History.
    continues_replies: bool = False  # Goes on with a last message that is the assistant's.
    past_calls: str = "native"  # Or the name of a spelling, to write them into the text.
    call_ids: Literal["any", "nine_characters", "numbered"] = "any"
    system_role: bool = True
    moves_system: bool = False  # The template puts that message into the last user message.
    past_images: Literal["all", "last", "none"] = "all"
    blank_messages: bool = True
    user_first: bool = False
    user_after_tool: bool = True
    reasoning_required: bool = False
    signatures: bool = True
    unsigned_call: dict[str, Any] = {}
    special_tokens: tuple[str, ...] = (
        r"<\|[\w.-]{1,40}\|?>",
        "<\uff5c[^<>\\s]{1,60}>",
        r"</?(?:think|tool_response|start_of_turn|end_of_turn)>",
        r"<\w{1,20}\|>",
    )
    # Length. `/tokenize` takes a chat, or the text that `/apply-template` makes of one.
    tokenizer: Literal["chat", "text", "none"] = "none"
    truncates_silently: bool = False
    dry_run: Literal["api_chat", "none"] = "none"  # Where it will say whether a prompt fits.

    def __post_init__(self) -> None:
        if self.past_calls not in ("native", *SPELLINGS):
            raise ValueError(f"`past_calls` must be one of native, {', '.join(SPELLINGS)}")
        for pattern in self.special_tokens:
            try:
                re.compile(pattern.encode())
            except re.error as fault:
                raise ValueError(f"`special_tokens` has a bad pattern: {fault}") from None


GENERIC = Profile()
_VLLM = Profile(
    name="vllm",
    strict="when_forced",
    reasoning_field="reasoning",
    tokenizer="chat",
    cache_salt_field=True,
)
_OPENAI = Profile(
    name="openai",
    most_tools=128,
    format_beside_tools=True,
    tool_schemas="verbatim",
    token_limit_field="max_completion_tokens",
    reasoning_field="none",
    special_tokens=(),
)
_GEMINI_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}

PROFILES = {
    profile.name: profile
    for profile in (
        GENERIC,
        _VLLM,
        _OPENAI,
        replace(_VLLM, name="sglang", reasoning_field="reasoning_content"),
        Profile(
            name="llamacpp",
            keeps_alive_after_stream=False,
            continues_replies=True,
            required_lets_talk=True,
            named_choice=False,
            format_schemas="constrainable",
            tokenizer="text",
        ),
        Profile(
            name="ollama",
            required_choice=False,
            named_choice=False,
            parallel_field=False,
            strict="never",
            tool_schemas="loose",
            reasoning_field="reasoning",
            truncates_silently=True,
            dry_run="api_chat",
            drops_bad_calls=True,
        ),
        Profile(
            name="lmstudio",
            named_choice=False,
            reasoning_field="reasoning",
            truncates_silently=True,
        ),
        Profile(
            name="openrouter",
            reasoning_field="reasoning",
            defaults={"plugins": [{"id": "context-compression", "enabled": False}]},
        ),
        Profile(
            name="deepseek",
            required_choice=False,
            named_choice=False,
            strict="never",
            response_format="json_object",
            reasoning_required=True,
        ),
        Profile(
            name="gemini",
            tool_schemas="loose",
            reasoning_field="none",
            unsigned_call={"extra_content": _GEMINI_UNSIGNED},
            special_tokens=(),
        ),
        Profile(
            name="anthropic",
            strict="never",
            response_format="none",
            tool_schemas="verbatim",
            reasoning_field="none",
            special_tokens=(),
        ),
        Profile(
            name="groq", most_tools=128, response_format="json_object", reasoning_field="reasoning"
        ),
        Profile(
            name="mistral",
            stream_usage_field=False,
            reasoning_field="none",
            call_ids="nine_characters",
            user_after_tool=False,
            special_tokens=(),
        ),
        Profile(
            name="bedrock",
            response_format="none",
            token_limit_field="max_completion_tokens",
            reasoning_field="none",
        ),
    )
}

# How a server is recognised: by a pattern for its host, or by `owned_by` in its list of models.
HOSTS = {
    r"api\.openai\.com|.+\.openai\.azure\.com": "openai",
    r"openrouter\.ai": "openrouter",
    r"api\.deepseek\.com": "deepseek",
    r"generativelanguage\.googleapis\.com": "gemini",
    r"api\.anthropic\.com": "anthropic",
    r"api\.groq\.com": "groq",
    r"api\.mistral\.ai": "mistral",
    r"bedrock-runtime\..+\.amazonaws\.com|bedrock-mantle\..+\.api\.aws": "bedrock",
}
OWNERS = {
    "vllm": "vllm",
    "sglang": "sglang",
    "llamacpp": "llamacpp",
    "library": "ollama",
    "organization_owner": "lmstudio",
    "mistralai": "mistral",
}

# What a model's own chat template demands on a self-hosted server, by a pattern for its name.
TEMPLATE_RULES: dict[str, dict[str, Any]] = {
    r"(?i)smollm2": {"tool_guide": _LIST_GUIDE},
    r"(?i)kimi-k2": {"call_ids": "numbered"},
    r"(?i)(mi[sx]|dev|magis|minis|code)s?tral": {
        "call_ids": "nine_characters",
        "user_after_tool": False,
        "moves_system": True,
        "special_tokens": (r"\[/?(?:INST|SYSTEM_PROMPT|TOOL_[A-Z]+|AVAILABLE_TOOLS)\]", r"</?s>"),
    },
}
