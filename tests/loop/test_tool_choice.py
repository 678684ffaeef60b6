"""`tool_choice` and `parallel_tool_calls` hold, whatever the upstream does with them."""

import pytest
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, TOOLS, for_programs, output

from callwright.testing import call, program, refusal

pytestmark = pytest.mark.each_mode

NOTE = ("save_note", {"text": "x"})
ONLY_NOTES = [{"type": "function", "name": "save_note"}]


@pytest.mark.parametrize(
    "choice", [ONLY_NOTES[0], {"type": "allowed_tools", "mode": "required", "tools": ONLY_NOTES}]
)
def test_prose_and_other_tools_do_not_satisfy_a_forced_tool(client, model, choice):
    model.replies("I would rather chat.", call("set_lamp", **LAMP), call("save_note", text="x"))

    answer = client.ask(tools=TOOLS, tool_choice=choice)

    assert (answer.kinds, answer.calls) == (["function_call"], [NOTE])
    assert answer.fields["tool_choice"] == choice


@pytest.mark.native_only
def test_required_fails_if_the_model_only_talks(client, model):
    model.always("No.")

    answer = client.ask(tools=TOOLS, tool_choice="required")

    assert (answer.status, answer.output) == ("failed", [])
    assert "had to call a tool" in answer.error.message
    assert [asked.body["tool_choice"] for asked in model.requests] == ["required"] * 6


def test_a_refusal_ends_a_forced_turn(client, model):
    model.replies(refusal("No."))

    assert client.ask(tools=TOOLS, tool_choice="required").output[0].content[0].refusal == "No."


@pytest.mark.native_only
def test_text_beside_a_forced_call_is_released_with_it(client, model):
    model.replies(["Saving.", call("save_note", text="x")])

    answer = client.ask(tools=TOOLS, tool_choice="required")

    assert (answer.text, answer.calls) == ("Saving.", [NOTE])


@pytest.mark.native_only
def test_allowed_tools_in_auto_mode_narrows_the_offer(client, model):
    model.replies("Nothing to save.")
    choice = {"type": "allowed_tools", "mode": "auto", "tools": ONLY_NOTES}

    assert client.ask(tools=TOOLS, tool_choice=choice).text == "Nothing to save."
    assert list(model.requests[0].tools) == ["save_note"]


@pytest.mark.native_only
@pytest.mark.parametrize(
    "replies", [[["Fine.", call("set_lamp", **LAMP)]], [call("set_lamp", **LAMP), "Fine."]]
)
def test_none_lets_no_call_out(client, model, replies):
    model.replies(*replies)

    answer = client.ask(tools=TOOLS, tool_choice="none")

    assert (answer.kinds, answer.text) == (["message"], "Fine.")


@pytest.mark.native_only
def test_without_parallel_calls_one_goes_out(client, model):
    model.replies([call("save_note", text="x"), call("set_lamp", **LAMP)])

    assert client.ask(tools=TOOLS, parallel_tool_calls=False).calls == [NOTE]
    assert model.requests[0].body["parallel_tool_calls"] is False


def test_a_forced_program_binds_only_the_first_turn(client, model):
    model.replies(call("set_lamp", **LAMP), program("return 6 * 7"), "42.")

    answer = client.ask(tools=[PROGRAMS, SET_LAMP], tool_choice=PROGRAMS)

    assert (answer.kinds, answer.text) == (["program", "program_output", "message"], "42.")


def test_a_resumed_program_satisfies_the_choice_and_is_not_restricted(client, model):
    code = "await Promise.all(['a', 'b'].map(text => tools.save_note({text})))"
    model.replies(program(code), "Saved.")
    fields = {"tools": [PROGRAMS, for_programs(SAVE_NOTE)], "tool_choice": "required"}
    first = client.ask(**fields, parallel_tool_calls=False)

    results = [output(made, "ok") for made in first.made]
    second = client.ask(results, previous_response_id=first.id, **fields)

    assert len(first.made) == 2
    assert second.text == "Saved."
