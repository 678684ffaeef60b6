"""What a response holds, and how it streams."""

import json
import urllib.request

import pytest
from support.chunks import DONE, delta, finish, fragment, whole_stream
from support.tools import LAMP, LAMP_JSON, TOOLS

from callwright.testing import Chunks, Reply, call, reasoning, refusal

pytestmark = pytest.mark.each_mode


def test_text_and_usage(client, model):
    model.replies(Reply("Hello there, world.", usage=(12, 4)))

    answer = client.ask("Hi")

    assert (answer.status, answer.text, answer.model) == (
        "completed",
        "Hello there, world.",
        "scripted",
    )
    assert (answer.usage.input_tokens, answer.usage.output_tokens, answer.usage.total_tokens) == (
        12,
        4,
        16,
    )
    assert model.requests[0].messages == [{"role": "user", "content": "Hi"}]


@pytest.mark.native_only
def test_reasoning_text_and_calls_are_items_in_order(client, model):
    model.replies(
        [reasoning("Two jobs."), "On it.", call("set_lamp", **LAMP), call("save_note", text="x")]
    )

    answer = client.ask(tools=TOOLS)

    assert answer.kinds == ["reasoning", "message", "function_call", "function_call"]
    assert answer.output[0].content[0].text == "Two jobs."
    assert answer.calls == [("set_lamp", LAMP), ("save_note", {"text": "x"})]
    assert len({made.call_id for made in answer.made}) == 2


def test_a_refusal_is_its_own_part(client, model):
    model.replies(refusal("I will not do that."))

    answer = client.ask()

    assert answer.text == ""
    assert answer.output[0].content[0].refusal == "I will not do that."


@pytest.mark.parametrize(
    ("finish_reason", "reason"),
    [("length", "max_output_tokens"), ("content_filter", "content_filter")],
)
def test_a_reply_that_was_cut_off_is_incomplete(client, model, finish_reason, reason):
    model.replies(Reply("Once upon", finish_reason=finish_reason))

    answer = client.ask(max_output_tokens=16)

    assert (answer.status, answer.incomplete_details.reason) == ("incomplete", reason)
    assert (answer.text, answer.output[0].status) == ("Once upon", "incomplete")


def test_settings_reach_the_model_and_are_echoed(client, model):
    model.replies("Hi")
    settings = {
        "temperature": 0,
        "top_p": 0.5,
        "metadata": {"order": "7"},
        "instructions": "Be brief.",
    }

    answer = client.ask(**settings, max_output_tokens=99, reasoning={"effort": "low"})

    assert {name: answer.fields[name] for name in settings} == settings
    sent = model.requests[0].body
    assert (sent["temperature"], sent["top_p"], sent["max_tokens"]) == (0, 0.5, 99)
    assert sent["reasoning_effort"] == "low"
    assert sent["messages"][0] == {"role": "system", "content": "Be brief."}


def test_cached_and_reasoning_tokens_are_counted(client, model):
    usage = {
        "prompt_tokens": 30,
        "completion_tokens": 9,
        "prompt_tokens_details": {"cached_tokens": 20},
        "completion_tokens_details": {"reasoning_tokens": 6},
    }
    model.replies(Chunks(delta(content="Hi"), finish(usage=usage), DONE))

    counted = client.ask().usage

    assert counted.input_tokens_details.cached_tokens == 20
    assert counted.output_tokens_details.reasoning_tokens == 6


@pytest.mark.native_only
def test_the_sdks_stream_helper_builds_the_same_response(server, model):
    model.replies([reasoning("Hm."), "On it.", call("set_lamp", **LAMP)])

    with server.client.responses.stream(model="m", input="Hi", tools=TOOLS) as stream:
        final = stream.get_final_response()

    assert [item.type for item in final.output] == ["reasoning", "message", "function_call"]


def test_text_arrives_before_the_model_has_finished(server, model):
    model.replies(Chunks(delta(content="First a < b"), 60))

    with server.client.responses.create(model="m", input="Hi", tools=TOOLS, stream=True) as stream:
        first = next(event for event in stream if event.type == "response.output_text.delta")

    assert first.delta == "First a < b"


def test_a_stream_is_kept_alive_while_arguments_are_held_back(start):
    model, client = start(keep_alive_seconds=0.05, stream=True)
    opening = fragment("set_lamp", LAMP_JSON[:9], index=0)
    model.replies(whole_stream(opening, 0.6, fragment(None, LAMP_JSON[9:], index=0)))

    answer = client.ask(tools=TOOLS)

    assert [event["type"] for event in answer.events].count("response.in_progress") > 2
    assert answer.calls == [("set_lamp", LAMP)]


def test_pretty_printed_tools_do_not_break_the_event_frames(server, model):
    model.replies("Hi")
    body = json.dumps({"model": "m", "input": "Hi", "tools": TOOLS, "stream": True}, indent=2)

    with urllib.request.urlopen(f"{server.base_url}/responses", body.encode()) as reply:
        lines = reply.read().splitlines()

    assert all(line.startswith((b"event: ", b"data: ")) for line in lines if line)


def test_model_names_pass_through_unless_one_is_fixed(start, plain, model):
    model.replies("Hi")
    fixed, client = start(upstream={"model": "the-real-one"})
    fixed.replies("Hi")

    assert plain.ask(model="anything").model == model.requests[0].body["model"] == "anything"
    assert client.ask(model="anything").model == fixed.requests[0].body["model"] == "the-real-one"
    assert [one.id for one in plain.sdk.models.list()] == ["scripted"]
    assert [one.id for one in client.sdk.models.list()] == ["the-real-one"]
    assert plain.sdk.models.retrieve("scripted").id == "scripted"
