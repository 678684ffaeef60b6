"""Tools for a model whose template has none."""

import json

import pytest
from support.prompted import NO_TOOLS
from support.tools import LAMP, LAMP_TAG, PROGRAMS, TOOLS, output

from callwright.testing import HttpError, Reply


def picks(*names, **arguments):
    return json.dumps([{"name": name, "arguments": arguments} for name in names])


@pytest.fixture(params=[False, True], ids=["json", "sse"])
def prompted(request, start):
    return start(metadata=NO_TOOLS, stream=request.param)


def test_a_call_is_written_as_text_and_its_result_is_read(prompted):
    model, client = prompted
    model.replies(LAMP_TAG, "The den is dim.")

    first = client.ask("Dim the den.", tools=TOOLS, instructions="Be brief.")
    second = client.ask(
        [output(first.made[0], "lamp ok")], tools=TOOLS, previous_response_id=first.id
    )

    call, answer = model.requests
    assert (first.kinds, first.calls) == (["function_call"], [("set_lamp", LAMP)])
    assert second.text == "The den is dim."
    assert "set_lamp" in call.messages[0]["content"]
    assert "Be brief." in call.messages[0]["content"]
    assert "lamp ok" in answer.last_message
    for asked in model.requests:
        assert "tools" not in asked.body
        assert {message["role"] for message in asked.messages} <= {"system", "user", "assistant"}


@pytest.mark.parametrize("declined", ["<tool_call>[]</tool_call>", ""])
def test_a_model_that_declines_to_call_is_asked_for_an_answer(prompted, declined):
    model, client = prompted
    model.replies(declined, "Shakespeare.")

    answer = client.ask("Who wrote Hamlet?", tools=TOOLS)

    assert (answer.kinds, answer.text, answer.usage.total_tokens) == (
        ["message"],
        "Shakespeare.",
        30,
    )
    assert "set_lamp" not in str(model.requests[1].body)


def test_a_model_that_repeats_its_call_gets_the_chance_to_answer(prompted):
    model, client = prompted
    model.replies(LAMP_TAG, LAMP_TAG, "Done.")
    first = client.ask(tools=TOOLS)

    second = client.ask([output(first.made[0], "ok")], tools=TOOLS, previous_response_id=first.id)

    assert second.kinds == ["message"]


@pytest.mark.parametrize(("result", "tries"), [('{"state": "pending"}', 1), ("3 of 5", 2)])
def test_a_model_may_make_the_same_call_again(prompted, result, tries):
    model, client = prompted
    model.replies(*[LAMP_TAG] * (1 + tries))
    first = client.ask(tools=TOOLS)

    second = client.ask([output(first.made[0], result)], tools=TOOLS, previous_response_id=first.id)

    assert second.calls == first.calls == [("set_lamp", LAMP)]


def test_invalid_and_unknown_calls_are_asked_for_again(prompted):
    model, client = prompted
    model.replies(picks("set_lamp", room="den"), picks("dim"), picks("set_lamp", **LAMP))

    assert client.ask(tools=[PROGRAMS, *TOOLS]).calls == [("set_lamp", LAMP)]
    assert "level" in model.requests[1].last_message


def test_a_forced_tool_is_the_only_choice(prompted):
    model, client = prompted
    model.always(picks("answer"))

    answer = client.ask(tools=TOOLS, tool_choice={"type": "function", "name": "save_note"})

    schema = model.requests[0].body["response_format"]["json_schema"]["schema"]
    assert [one["properties"]["name"]["const"] for one in schema["items"]["anyOf"]] == ["save_note"]
    assert (answer.status, len(model.requests)) == ("failed", 6)


def test_a_choice_that_was_cut_off_is_incomplete(prompted):
    model, client = prompted
    model.replies(
        Reply('[{"name": "save_note", "arguments": {"text": "Buy', finish_reason="length")
    )

    assert client.ask(tools=TOOLS).status == "incomplete"


@pytest.mark.parametrize(
    ("metadata", "overrides", "is_native"),
    [
        ({}, {}, True),
        ({}, {"native_tools": False}, False),
        ({"/props": {"chat_template": "{% if tools %}"}}, {}, True),
        (
            {"/props": {"chat_template": "tools", "chat_template_caps": {"supports_tools": False}}},
            {},
            False,
        ),
        (NO_TOOLS, {"native_tools": True}, True),
        (
            {"/api/version": {"version": "1"}, "/api/show": {"capabilities": ["completion"]}},
            {},
            False,
        ),
        ({"/api/version": {"version": "1"}, "/api/show": {"capabilities": ["tools"]}}, {}, True),
    ],
)
def test_metadata_and_the_config_choose_the_mode(start, metadata, overrides, is_native):
    model, client = start(metadata=metadata, upstream={"overrides": overrides})
    model.replies(picks("set_lamp", **LAMP))

    assert client.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]
    assert ("tools" in model.requests[0].body) is is_native


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "example/gemma does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
        (500, "tools param requires --jinja flag"),
        (404, "No endpoints found that support tool use."),
    ],
)
def test_a_refusal_of_tools_is_remembered(start, status, message):
    model, client = start()
    model.replies(HttpError(status, {"error": {"message": message}}))
    model.always(picks("set_lamp", **LAMP))

    assert client.ask(tools=TOOLS).calls == client.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]
    assert ["tools" in asked.body for asked in model.requests] == [True, False, False]
