"""Tools for a model whose template has none."""

import json

import pytest
from support.prompted import NO_TOOLS
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, TOOLS, for_programs, output

from callwright.testing import HttpError, Reply


def picks(*names, **arguments):
    return json.dumps([{"name": name, "arguments": arguments} for name in names])


@pytest.fixture(params=[False, True], ids=["json", "sse"])
def prompted(request, start):
    return start(metadata=NO_TOOLS, stream=request.param)


def test_a_call_is_written_freely_and_then_answered_without_tools(prompted):
    model, client = prompted
    tagged = f"<tool_call>{picks('set_lamp', **LAMP)}</tool_call>"
    model.replies(tagged, picks("answer"), "The den is dim.")

    first = client.ask("Dim the den.", tools=TOOLS, instructions="Be brief.")
    second = client.ask(
        [output(first.made[0], "lamp ok")], tools=TOOLS, previous_response_id=first.id
    )

    choose, choose_again, answer = model.requests
    assert (first.kinds, first.calls) == (["function_call"], [("set_lamp", LAMP)])
    assert (second.text, second.usage.total_tokens) == ("The den is dim.", 30)
    assert "set_lamp" in choose.messages[0]["content"]
    assert "Be brief." in choose.messages[0]["content"]
    assert "response_format" not in choose.body
    assert "set_lamp" in str(choose_again.body["response_format"])
    assert "lamp ok" in answer.last_message
    assert "save_note" not in str(answer.body)
    for asked in model.requests:
        assert "tools" not in asked.body
        assert {message["role"] for message in asked.messages} <= {"system", "user", "assistant"}


@pytest.mark.parametrize("declined", ["No tool fits.", "<tool_call>[]</tool_call>", "[]"])
def test_a_model_that_declines_to_call_is_asked_for_an_answer(prompted, declined):
    model, client = prompted
    model.replies(declined, "Shakespeare.")

    answer = client.ask("Who wrote Hamlet?", tools=TOOLS)

    assert (answer.kinds, answer.text) == (["message"], "Shakespeare.")
    assert "set_lamp" not in str(model.requests[1].body)


@pytest.mark.parametrize("bad", ['<tool_call>[{"nam', picks("set_lamp", room="den"), picks("dim")])
def test_after_a_bad_call_the_model_is_held_to_a_schema(prompted, bad):
    model, client = prompted
    model.replies(bad, picks("set_lamp", **LAMP))

    assert client.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]
    assert ["response_format" in asked.body for asked in model.requests] == [False, True]


def test_a_model_that_repeats_its_call_answers_instead(prompted):
    model, client = prompted
    model.replies(picks("set_lamp", **LAMP), picks("set_lamp", **LAMP), "Done.")
    first = client.ask(tools=TOOLS)

    second = client.ask([output(first.made[0], "ok")], tools=TOOLS, previous_response_id=first.id)

    assert second.kinds == ["message"]


@pytest.mark.parametrize("picked", ["save_note", "run_program"])
def test_picking_a_tool_for_programs_leads_to_a_program(prompted, picked):
    model, client = prompted
    code = "await tools.save_note({text: 'x'})"
    model.replies(picks(picked), f"```js\n{code}\n```\nThat saves it.")

    answer = client.ask(tools=[PROGRAMS, for_programs(SAVE_NOTE), SET_LAMP])

    assert (answer.output[0].code, answer.calls) == (code, [("save_note", {"text": "x"})])
    assert "tools.save_note(args: {text: string})" in model.requests[1].last_message


def test_a_failed_program_is_shown_to_the_model_to_mend(prompted):
    model, client = prompted
    model.replies(picks("run_program"), "return nope", "return 42", "It is 42.")

    answer = client.ask(tools=[PROGRAMS])

    assert [item.status for item in answer.of_type("program_output")] == ["incomplete", "completed"]
    assert "nope is not defined" in model.requests[2].last_message
    assert answer.text == "It is 42."


def test_after_its_last_failed_program_the_model_is_told_not_to_guess(prompted):
    model, client = prompted
    model.replies(picks("run_program"), *["return nope"] * 3, "It failed.")

    assert client.ask(tools=[PROGRAMS]).text == "It failed."
    assert "do not guess" in model.requests[-1].last_message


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


def test_the_results_of_parallel_calls_can_be_told_apart(prompted):
    model, client = prompted
    notes = [{"name": "save_note", "arguments": {"text": text}} for text in ("tea", "rice")]
    model.replies(json.dumps(notes), picks("answer"), "Both are saved.")
    first = client.ask(tools=TOOLS)

    results = [output(made, f"number {number}") for number, made in enumerate(first.made)]
    client.ask(results, tools=TOOLS, previous_response_id=first.id)

    shown = model.requests[-1].last_message.replace(" ", "")
    assert 'save_note({"text":"tea"}):number0' in shown
    assert 'save_note({"text":"rice"}):number1' in shown
