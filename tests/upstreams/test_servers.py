"""Servers as they really are. Their words are from their sources, or from their users' reports."""

import json

import openai
import pytest
from support.chunks import delta, finish, fragment
from support.tools import LAMP, LAMP_JSON, TOOLS, user

from callwright.testing import Chunks, HttpError, Reply, call

OLLAMA = {"/api/version": {"version": "0.24.0"}, "/api/show": {"capabilities": ["tools"]}}
CHAT = [*[user("Hi"), {"role": "assistant", "content": "Hi."}] * 10, user("And?")]
WINDOW = "This model's maximum context length is 8192 tokens"
SGLANG_SUM = (
    f"Requested token count exceeds the model's maximum context length. {WINDOW} on this server. "
    "You requested a total of {total} tokens: {prompt} tokens from the input messages and {limit} "
    "tokens for the completion."
)
VLLM_SUM = (
    WINDOW + ". However, you requested {limit} output tokens and your prompt contains at least "
    "{prompt} input tokens, for a total of at least {total} tokens."
)
SUMS = [
    SGLANG_SUM,
    "This endpoint's maximum context length is 8192 tokens. However, you requested about {total} "
    "tokens ({prompt} of text input, {limit} in the output).",
    "input length and `max_tokens` exceed context limit: {prompt} + {limit} > 8192",
    "'max_tokens' is too large: {limit}. "
    + WINDOW
    + " and your request has {prompt:,} input tokens",
    "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: {prompt} `inputs` tokens and "
    "{limit} `max_new_tokens`",
]
LIMITS_ALONE = [
    "max_tokens=32000 cannot be greater than max_model_len=8192. Please request fewer.",
    "max_completion_tokens is too large: 32000.This model supports at most 8192 completion tokens.",
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
]


def refused(message, status=400, **fields):
    return HttpError(status, {"error": {"message": message, **fields}})


def limit_of(asked):
    return asked.body.get("max_tokens") or asked.body.get("max_completion_tokens")


def owned_by(owner, **fields):
    return {"/v1/models": {"data": [{"id": "scripted", "owned_by": owner, **fields}]}}


@pytest.mark.parametrize(
    "failure",
    [
        Chunks(delta(reasoning="The den."), delta(content="")),
        Chunks(fragment("save_note", '{"text":"x"}'), delta(content="")),
        refused("XML syntax error on line 3: element <parameter> closed by </function>", 500),
        refused("failed to parse JSON: unexpected end of JSON input", 500),
        refused("mismatched arg_key and arg_value counts: 2 keys, 1 values", 500),
        refused("invalid character '}' looking for beginning of value", 500),
        refused("tool 'lamp' not found", 500),
    ],
)
def test_a_call_that_ollama_could_not_parse_is_asked_for_again(start, failure):
    model, client = start(metadata=OLLAMA, stream=isinstance(failure, Chunks))
    model.replies(failure, Chunks(fragment("set_lamp", LAMP_JSON), finish()))

    assert client.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]
    assert "call" in model.requests[1].last_message


def test_ollamas_other_faults_are_not_the_models(start):
    model, client = start(metadata=OLLAMA)
    model.replies(refused("model runner has unexpectedly stopped", 500), "Hi.")

    assert client.ask(tools=TOOLS).text == "Hi."
    assert model.requests[1].body == model.requests[0].body


@pytest.mark.parametrize("wording", SUMS)
@pytest.mark.parametrize("limit", [7000, 32000])
def test_a_limit_that_does_not_fit_beside_the_prompt_costs_no_history(start, wording, limit):
    model, client = start()
    too_much = refused(wording.format(prompt=2000, limit=limit, total=2000 + limit))
    model.replies(too_much, call("set_lamp"), call("set_lamp", **LAMP), "Hi.")

    answer = client.ask(CHAT, tools=TOOLS, max_output_tokens=limit, truncation="auto")
    client.ask(max_output_tokens=limit)

    assert answer.calls == [("set_lamp", LAMP)]
    assert model.requests[1].messages == CHAT
    first, lowered, reasked, later = map(limit_of, model.requests)
    assert first == later == limit
    assert 5000 < reasked <= lowered <= 8192 - 2000


@pytest.mark.parametrize(("counts", "limits"), [(True, [5418, 5418]), (False, [None, 6500])])
def test_a_server_that_does_not_say_how_long_the_prompt_is(start, counts, limits):
    tokenizer = {"/tokenize": lambda body: {"count": 2000}} if counts else {}
    model, client = start(metadata=owned_by("vllm") | tokenizer)
    too_much = refused(VLLM_SUM.format(prompt=1193, limit=7000, total=8193))
    model.replies(too_much, Reply(call("set_lamp"), usage=(2000, 500)), "Which lamp?")

    client.ask(CHAT, tools=TOOLS, max_output_tokens=7000, truncation="auto")

    assert model.requests[1].messages == CHAT
    assert [limit_of(asked) for asked in model.requests[1:]] == limits


@pytest.mark.parametrize("wording", [*SUMS, VLLM_SUM])
@pytest.mark.parametrize("prompt", [8190, 9000])
def test_a_prompt_that_leaves_no_room_is_still_an_overflow(plain, model, wording, prompt):
    model.replies(refused(wording.format(prompt=prompt, limit=500, total=prompt + 500)), "Hi.")

    plain.ask(CHAT, max_output_tokens=500, truncation="auto")

    assert len(model.requests[1].messages) < len(CHAT)
    assert limit_of(model.requests[1]) == 500


@pytest.mark.parametrize("wording", LIMITS_ALONE)
def test_a_limit_that_a_server_never_takes_is_refused_once(start, wording):
    model, client = start()
    model.always(lambda asked: refused(wording) if (limit_of(asked) or 0) > 8192 else "Hi.")

    for limit in (32000, 32000, 100):
        assert client.ask(max_output_tokens=limit).text == "Hi."

    assert [limit_of(asked) for asked in model.requests] == [32000, 8192, 8192, 100]


def test_a_limit_is_halved_where_the_server_names_none(plain, model):
    too_large = refused("Error 400: max_tokens is too large")
    model.always(lambda asked: too_large if limit_of(asked) > 8192 else "Hi.")

    for _ in range(2):
        plain.ask(max_output_tokens=32000)

    assert [limit_of(asked) for asked in model.requests] == [32000, 16000, 8000, 8000]


def test_sglang_counts_a_chat_and_takes_a_salt(start):
    tokenizer = {"/tokenize": lambda body: {"count": 40 + len(body["messages"])}}
    model, client = start(metadata=owned_by("sglang") | tokenizer)
    model.replies("Hi.")

    client.ask()

    assert client.sdk.responses.input_tokens.count(model="m", input="Hi").input_tokens == 41
    (asked,) = model.requests
    assert asked.body["cache_salt"]


@pytest.mark.parametrize("effort", [None, "high"])
def test_a_model_that_takes_tools_only_without_reasoning(start, effort):
    model, client = start(stream=True)
    complaint = refused(
        "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/"
        "completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    )
    model.always(
        lambda asked: (
            complaint if asked.tools and asked.body.get("reasoning_effort") != "none" else "Hi."
        )
    )

    answers = [client.ask(tools=one, reasoning={"effort": effort}) for one in (TOOLS, TOOLS, [])]

    assert [answer.reasoning.effort for answer in answers] == ["none", "none", effort]
    assert [bool(asked.tools) for asked in model.requests] == [True, True, True, False]
    assert model.requests[-1].body.get("reasoning_effort") == effort


@pytest.mark.parametrize(
    ("field", "echo", "complaint"),
    [
        (
            "temperature",
            1,
            "Unsupported value: 'temperature' does not support 0.2 with this model.",
        ),
        ("top_p", 1, "Unsupported parameter: 'top_p' is not supported with this model."),
        ("presence_penalty", 0, "Argument not supported on this model: presencePenalty"),
        ("reasoning_effort", None, "Unrecognized request argument supplied: reasoning_effort"),
        ("reasoning_effort", None, "Function tools with reasoning_effort are not supported."),
    ],
)
def test_a_setting_that_the_model_lacks_is_neither_sent_nor_echoed(start, field, echo, complaint):
    model, client = start()
    model.always(lambda asked: refused(complaint) if field in asked.body else "Hi.")
    given = {"reasoning": {"effort": "low"}} if echo is None else {field: 0.2}

    for _ in range(2):
        answer = client.ask(tools=TOOLS, extra_body=given)
        stored = client.sdk.responses.retrieve(answer.id)
        assert (stored.reasoning.effort if echo is None else getattr(stored, field)) == echo

    assert (answer.text, len(model.requests)) == ("Hi.", 3)


@pytest.mark.parametrize(
    "complaint",
    [
        "Could not finish the message because max_tokens or model output limit was reached.",
        "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.",
    ],
)
def test_a_model_that_refuses_a_tiny_limit(plain, model, complaint):
    model.always(lambda asked: refused(complaint) if limit_of(asked) < 16 else Reply(usage=(33, 9)))

    assert plain.sdk.responses.input_tokens.count(model="m", input="Hi").input_tokens == 33
    assert plain.ask(max_output_tokens=1).incomplete_details.reason == "max_output_tokens"


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        (call("call_listed_tool", name="set_lamp", arguments=LAMP), "auto"),
        (call("call_listed_tool", name="set_lamp", arguments=LAMP_JSON), "required"),
        (call("set_lamp", **LAMP), "auto"),
        (call("set_lamp", **LAMP), {"type": "function", "name": "set_lamp"}),
    ],
)
def test_every_tool_can_be_called_where_a_server_takes_128(start, reply, choice):
    model, client = start()
    tools = [*({"type": "function", "name": f"tool_{at}"} for at in range(140)), *TOOLS]
    too_many = refused("Invalid 'tools': array too long. Expected an array with maximum length 128")
    model.always(lambda asked: too_many if len(asked.tools) > 128 else reply)

    for _ in range(2):
        assert client.ask(tools=tools, tool_choice=choice).calls == [("set_lamp", LAMP)]

    assert len(model.requests) == 3
    assert "level" in str(model.requests[-1].body)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda said: said,
        lambda said: json.dumps({"error": {"message": said}}),
        lambda said: {"error": {"message": said}},
        lambda said: json.dumps([{"error": {"code": 400, "message": said}}]),
    ],
)
def test_a_providers_words_are_found_inside_openrouters_error(start, wrap):
    def passed_on(said):
        return refused("Provider returned error", code=400, metadata={"raw": wrap(said)})

    model, client = start()
    model.replies(passed_on("System role not supported"), "Hi.", passed_on(WINDOW))

    assert client.ask(instructions="Be kind.").text == "Hi."
    with pytest.raises(openai.BadRequestError, match="8192") as raised:
        client.ask()
    assert raised.value.code == "context_length_exceeded"


@pytest.mark.parametrize(
    "wording",
    [
        "Trying to keep the first 111490 tokens when context the overflows.",
        "Trying to keep the first 6547 tokens when context overflows.",
        "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)",
        "Reached context length of 32000 tokens with no mid-generation context overflow.",
    ],
)
def test_lm_studios_words_for_an_overflow(plain, model, wording):
    model.replies(HttpError(400, {"error": wording}))

    with pytest.raises(openai.BadRequestError) as raised:
        plain.ask()

    assert raised.value.code == "context_length_exceeded"


def figures(read, written, **more):
    return {"prompt_tokens": read, "completion_tokens": written, **more}


@pytest.mark.parametrize(
    ("reported", "read", "written", "thought"),
    [
        (figures(150, 21, total_tokens=553), 150, 403, 382),
        (
            figures(9, 2, total_tokens=41, completion_tokens_details={"reasoning_tokens": 30}),
            9,
            32,
            30,
        ),
        (
            figures(9, 32, total_tokens=41, completion_tokens_details={"reasoning_tokens": 30}),
            9,
            32,
            30,
        ),
        (figures(-1, -1, total_tokens=-1), 0, 0, 0),
        (figures(9, 10**400), 9, 0, 0),
        (figures("9", 2.0, prompt_tokens_details={"cached_tokens": -5}), 9, 2, 0),
        (figures("many", [], completion_tokens_details="none"), 0, 0, 0),
        ([], 0, 0, 0),
    ],
    ids=range(8),
)
def test_usage_is_what_can_be_true(client, model, reported, read, written, thought):
    model.replies(Chunks(delta(content="Hi."), finish(usage=reported)))

    usage = client.ask().usage

    assert (usage.input_tokens, usage.output_tokens) == (read, written)
    assert usage.output_tokens_details.reasoning_tokens == thought
    assert (usage.total_tokens, usage.input_tokens_details.cached_tokens) == (read + written, 0)


@pytest.mark.parametrize("figure", ["1e999", "-1e999", "NaN", "Infinity", "-Infinity"])
def test_a_figure_that_is_no_number_costs_nothing_else(client, model, figure):
    last = delta(content='Say "NaN" to Infinity.') | {"usage": figures(9, "FIGURE")}
    event = f"data: {json.dumps(last)}\n\n".replace('"FIGURE"', figure)
    model.replies(Chunks(event.encode(), finish()))

    answer = client.ask()

    assert (answer.text, answer.usage.total_tokens) == ('Say "NaN" to Infinity.', 9)
