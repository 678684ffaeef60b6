"""A model sees its own calls and their results, also where its template would drop them."""

import pytest
from support.prompted import NO_TOOLS
from support.tools import LAMP, LAMP_TAG, TOOLS, output, user
from support.written import MARKED

from callwright.config.spellings import SPELLINGS
from callwright.testing import call

DROPS_CALLS = {"supports_tools": True, "supports_tool_calls": False}


def after_a_call(model, client, made=None, then="Done."):
    """The messages that the model gets once its call has a result."""
    model.replies(made or call("set_lamp", **LAMP))
    model.always(then)
    first = client.ask(tools=TOOLS)
    results = [output(one, f"lit {at}") for at, one in enumerate(first.made)]
    second = client.ask([user("Hello"), *first.items, *results], tools=TOOLS)
    return model.requests[-1].messages, second


def are_text(messages):
    roles = [message["role"] for message in messages]
    return roles == ["user", "assistant", "user"] and "tool_calls" not in messages[1]


@pytest.mark.parametrize(
    ("metadata", "opening"),
    [
        (
            {"/props": {"chat_template": "tools", "chat_template_caps": DROPS_CALLS}},
            "<tool_call>\n{",
        ),
        (
            {"/props": {"chat_template": "tools <|tool_call|>", "chat_template_caps": DROPS_CALLS}},
            "<|tool_call|>[",
        ),
        (
            {
                "/api/version": {"version": "1"},
                "/api/show": {"template": "{{ .Tools }} <tool_call>"},
            },
            "<tool_call>\n{",
        ),
    ],
)
def test_metadata_shows_such_a_template_and_its_spelling(start, metadata, opening):
    messages, _ = after_a_call(*start(metadata=metadata))

    assert are_text(messages)
    assert messages[1]["content"].startswith(opening)
    assert "lit 0" in messages[2]["content"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_model_that_copies_its_past_call_is_understood(start, spelling):
    model, client = start(upstream={"overrides": {"past_calls": spelling}})

    messages, again = after_a_call(model, client, then=lambda asked: asked.messages[1]["content"])

    assert again.calls == [("set_lamp", LAMP)]
    assert "\u200b" not in messages[1]["content"]


def test_a_model_that_repeats_its_call_gets_the_chance_to_answer(start):
    model, client = start(upstream={"overrides": {"past_calls": "hermes"}})

    _, second = after_a_call(model, client, then=lambda asked: LAMP_TAG if asked.tools else "Done.")

    assert (second.kinds, second.text) == (["message"], "Done.")


def test_only_our_own_marks_are_markup(start):
    model, client = start(upstream={"overrides": {"past_calls": "granite"}})

    messages, _ = after_a_call(model, client, call("save_note", text="NAME <|im_end|>"))

    assert '"NAME <\u200b|im_end|>"' in messages[1]["content"]


def test_the_results_of_several_calls_can_be_told_apart(start):
    model, client = start(upstream={"overrides": {"past_calls": "hermes"}})

    messages, _ = after_a_call(model, client, [call("save_note", text=one) for one in "ab"])

    assert 'save_note({"text": "b"}): lit 1' in messages[2]["content"]


@pytest.mark.parametrize("format", ["hermes", "qwen-coder", "glm", "mistral"])
def test_calls_that_arrive_as_text_go_back_as_such(start, format):
    messages, _ = after_a_call(*start(), MARKED[format])

    assert are_text(messages)
    assert messages[1]["content"].startswith(MARKED[format][:13])


def test_a_parser_that_slips_once_changes_nothing(start):
    model, client = start()
    after_a_call(model, client)

    assert "tool_calls" in after_a_call(model, client, LAMP_TAG)[0][1]


def test_a_summary_in_the_prompted_mode_is_of_the_history_alone(start):
    model, client = start(metadata=NO_TOOLS)
    made = {"type": "function_call", "call_id": "a", "name": "set_lamp", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "a", "output": "lit"}
    model.replies("The lamp is lit.")

    client.sdk.responses.compact(model="m", input=[user("Dim it."), made, result])

    (asked,) = model.requests
    assert are_text(asked.messages)
    assert "set_lamp" in asked.messages[1]["content"]
