"""Each server is recognised, asked in its own terms, and caught when it cuts a prompt."""

import json

import openai
import pytest
from support.chunks import in_pieces
from support.tools import LAMP, TOOLS, output, user

from callwright.testing import Chunks, HttpError, Reply, call

NOTES = {"type": "function", "name": "save_note"}
NAMED = {"type": "function", "function": {"name": "save_note"}}
OLLAMA = {"/api/version": {"version": "0.24.0"}, "/api/show": {"capabilities": ["tools"]}}
LOADED = {"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 4096}]}}
LONG = "word " * 6000


def owned_by(owner):
    return {"/v1/models": {"data": [{"id": "scripted", "owned_by": owner}]}}


def refused(message):
    return HttpError(400, {"error": {"message": message}})


@pytest.mark.parametrize(
    ("metadata", "choice", "offered", "is_strict"),
    [
        ({}, NAMED, ["set_lamp", "save_note"], False),
        (owned_by("vllm"), NAMED, ["set_lamp", "save_note"], True),
        (owned_by("llamacpp"), "required", ["save_note"], False),
        (owned_by("organization_owner"), "required", ["save_note"], False),
        (OLLAMA, None, ["save_note"], False),
    ],
)
def test_a_forced_call_uses_what_works_on_that_server(start, metadata, choice, offered, is_strict):
    model, client = start(metadata=metadata)
    model.replies(call("save_note", text="x"))

    client.ask(tools=TOOLS, tool_choice=NOTES)

    (asked,) = model.requests
    assert (asked.body.get("tool_choice"), list(asked.tools)) == (choice, offered)
    assert asked.tools["save_note"].get("strict", False) == is_strict


def test_a_server_that_cannot_force_a_call_is_in_the_end_made_to_by_a_schema(start):
    model, client = start(metadata=OLLAMA)
    chosen = '[{"name":"save_note","arguments":{"text":"x"}}]'
    model.always(lambda asked: chosen if "response_format" in asked.body else "No.")

    answer = client.ask(tools=TOOLS, tool_choice=NOTES)

    assert (answer.text, answer.calls) == ("", [("save_note", {"text": "x"})])
    assert [bool(asked.tools) for asked in model.requests] == [True, True, True, False]


def test_a_model_that_is_forbidden_to_stop_is_interrupted(start):
    tokenizer = {"/apply-template": {"prompt": "Hello"}, "/tokenize": {"tokens": [1] * 30}}
    model, client = start(metadata=owned_by("llamacpp") | tokenizer)
    model.replies(
        Chunks(*in_pieces("I would rather talk." * 51, size=10), 60),
        '[{"name":"save_note","arguments":{"text":"x"}}]',
    )

    answer = client.ask(tools=TOOLS, tool_choice=NOTES)

    assert (answer.text, answer.calls) == ("", [("save_note", {"text": "x"})])
    assert answer.usage.input_tokens == 30 + 10
    assert model.requests[0].hung_up.wait(20)


def test_a_connection_that_llamacpp_will_drop_is_not_used_again(start):
    model, client = start(metadata=owned_by("llamacpp"), stream=True)
    model.replies(call("set_lamp"), call("set_lamp", **LAMP))

    client.ask(tools=TOOLS)

    assert len({asked.client_port for asked in model.requests}) == 2


def test_the_config_outranks_detection(start):
    overrides = {"token_limit_field": "max_completion_tokens", "defaults": {"top_k": 20}}
    model, client = start(metadata=OLLAMA, upstream={"overrides": overrides})
    model.replies("Hi.")

    client.ask(max_output_tokens=50)

    body = model.requests[0].body
    assert (body["max_completion_tokens"], body["top_k"], "max_tokens" in body) == (50, 20, False)


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("stream_options", "Extra inputs are not permitted: stream_options"),
        ("parallel_tool_calls", "Unsupported parameter: 'parallel_tool_calls'"),
        ("tool_choice", "Thinking mode does not support this tool_choice"),
    ],
)
def test_a_refused_field_is_left_out_from_then_on(start, field, complaint):
    model, client = start(stream=True)
    model.always(
        lambda asked: refused(complaint) if field in asked.body else call("set_lamp", **LAMP)
    )

    for _ in range(2):
        answer = client.ask(
            tools=TOOLS, tool_choice="required", parallel_tool_calls=False, max_output_tokens=50
        )

    assert (answer.calls, len(model.requests)) == ([("set_lamp", LAMP)], 3)


def test_a_limit_larger_than_the_rest_of_the_context_is_no_overflow(client, model):
    too_large = "'max_tokens' or 'max_completion_tokens' is too large: 9000. This model's maximum "
    model.replies(refused(too_large + "context length is 8192 tokens."), "Hi.")

    assert client.ask(max_output_tokens=9000).text == "Hi."
    assert not model.requests[1].body.keys() & {"max_tokens", "max_completion_tokens"}


@pytest.fixture
def ollama(start):
    """A server whose own chat endpoint refuses more than 4,096 words. It records each dry run."""
    dry_runs = []

    def try_prompt(body):
        dry_runs.append(body)
        if body["truncate"] is False and len(json.dumps(body).split()) > 4096:
            return HttpError(400, {"error": "the input length exceeds the context length"})
        return {"done": True}

    return *start(metadata=OLLAMA | LOADED | {"/api/chat": try_prompt}), dry_runs


def test_a_prompt_that_would_be_cut_is_an_overflow(ollama):
    model, client, _ = ollama

    with pytest.raises(openai.BadRequestError, match=r"4096.*OLLAMA_CONTEXT_LENGTH") as raised:
        client.ask(LONG)

    assert (raised.value.code, model.requests) == ("context_length_exceeded", [])


def test_only_a_prompt_that_might_not_fit_gets_a_dry_run(ollama):
    model, client, dry_runs = ollama
    model.replies(call("set_lamp", **LAMP), "Done.")
    first = client.ask(tools=TOOLS)

    answer = client.ask([output(first.made[0], "a" * 9000)], previous_response_id=first.id)

    (dry_run,) = dry_runs
    assert dry_run["messages"][1]["tool_calls"][0]["function"]["arguments"] == LAMP
    assert answer.text == "Done."


def test_a_client_that_allows_truncation_gets_it(ollama):
    model, client, _ = ollama
    model.replies("Hi.")

    client.ask(
        [user(LONG), {"role": "assistant", "content": "Yes."}, user("Hi")], truncation="auto"
    )

    assert model.requests[0].messages == [user("Hi")]


@pytest.mark.parametrize("metadata", [OLLAMA, owned_by("organization_owner")])
def test_without_a_dry_run_the_count_gives_a_cut_away(start, metadata):
    model, client = start(metadata=metadata)
    model.replies(Reply("Hi.", usage=(6010, 5)), Reply("What words?", usage=(4096, 5)))

    assert client.ask(LONG).text == "Hi."
    with pytest.raises(openai.BadRequestError) as raised:
        client.ask(LONG)

    assert raised.value.code == "context_length_exceeded"
