"""`completed` means that the model answered or called."""

import json

import pytest
from support.chunks import delta, in_pieces, whole_stream
from support.tools import LAMP, LAMP_TAG, TOOLS

from callwright.testing import Reply, call, reasoning

pytestmark = pytest.mark.own_model

NO_ANSWERS = [
    Reply(),
    Reply(" \n\n"),
    Reply(reasoning("I should set the lamp.")),
    Reply("<think>I should set the lamp.</think>\n"),
    Reply("<think>I should set the lamp."),
    Reply("I should set the lamp.</think>"),
    Reply(finish_reason="tool_calls"),
]


@pytest.mark.parametrize("tools", [TOOLS, []], ids=["tools", "no tools"])
@pytest.mark.parametrize("nothing", NO_ANSWERS)
def test_a_reply_that_says_nothing_is_asked_for_again(plain, model, nothing, tools):
    model.replies(nothing, "It is on.")

    assert plain.ask(tools=tools).text == "It is on."


@pytest.mark.parametrize("nothing", NO_ANSWERS[:4])
def test_a_model_that_never_answers_fails(client, model, nothing):
    model.always(nothing)

    answer = client.ask(tools=TOOLS)

    assert (answer.status, answer.text, len(model.requests)) == ("failed", "", 6)
    assert "empty" in answer.error.message


def test_words_beside_a_call_that_the_server_lost_are_no_answer(client, model):
    model.replies(Reply("On it.", finish_reason="tool_calls"), call("set_lamp", **LAMP))

    assert client.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]


@pytest.mark.parametrize("tools", [TOOLS, []], ids=["tools", "no tools"])
@pytest.mark.parametrize(
    ("thought", "mark"),
    [
        ("Two and two.", "</think>"),
        (f"I could send {LAMP_TAG} but no.\n", "</think>\n\n"),
        ('It says "four".', "</mm:think>"),
        ("[Step one] Add.", "</thinking>"),
    ],
)
def test_reasoning_that_the_template_opened_is_no_answer(plain, model, thought, mark, tools):
    model.replies(f"{thought}{mark}Four.")

    answer = plain.ask(tools=tools)

    assert (answer.kinds, answer.text) == (["reasoning", "message"], "Four.")
    assert answer.output[0].content[0].text == thought


def slowly(text):
    return whole_stream(*(step for one in in_pieces(text) for step in (one, 0.002)))


def test_a_stream_learns_to_wait_for_the_end_of_such_reasoning(streaming, model):
    drafted = f"Maybe {LAMP_TAG} No.</think>Four."
    model.replies(slowly(drafted), slowly(drafted), slowly("Five."), slowly("Six and seven."))

    first, second, third, fourth = (streaming.ask(tools=TOOLS) for _ in range(4))

    assert (first.made, first.output[-1].content[0].text) == ([], "Four.")
    assert (second.kinds, second.text) == (["reasoning", "message"], "Four.")
    assert (third.kinds, third.text) == (["message"], "Five.")
    assert len(fourth.deltas()) > 1


def test_a_profile_can_say_so_beforehand(start):
    model, client = start(stream=True, upstream={"overrides": {"opens_reasoning": True}})
    model.replies(slowly("Two and two.</think>Four."))

    assert client.ask().text == "Four."


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        ("Hi", "It ends with `</think>`, always."),
        ("Hi", "```\n</think>\n```"),
        ("Repeat: a </think> b", "a </think> b"),
        ("Repeat: </think>", "</think>"),
    ],
)
def test_a_closing_mark_that_is_only_mentioned_stays(client, model, asked, text):
    model.replies(text)

    assert client.ask(asked).text == text


@pytest.mark.parametrize("as_ascii", [False, True])
@pytest.mark.parametrize("token", ["</think>", "<|im_end|>", "<tool_response>"])
def test_a_token_that_the_model_copies_comes_back_as_it_was(client, model, token, as_ascii):
    def copying(asked):
        copy = json.dumps({"copy": asked.last_message}, ensure_ascii=as_ascii)
        return whole_stream(*(delta(content=one) for one in copy))

    model.replies(copying)

    answer = client.ask(f"a {token} b", text={"format": {"type": "json_object"}})

    assert json.loads(answer.text) == {"copy": f"a {token} b"}


@pytest.mark.each_mode
def test_a_token_that_the_model_copies_into_a_call_comes_back_as_it_was(client, model):
    model.replies(lambda asked: call("save_note", text=asked.last_message))

    assert client.ask("a </think> b", tools=TOOLS).calls == [
        ("save_note", {"text": "a </think> b"})
    ]


@pytest.mark.parametrize(
    "echo",
    [
        lambda asked: asked.last_message,
        lambda asked: asked.last_message.partition(":")[2].partition("You sent")[0],
        lambda asked: f"I am sorry. {asked.last_message.splitlines()[-1]}",
        lambda asked: "Error: Invalid arguments for 'set_lamp'.",
    ],
)
def test_our_own_correction_is_no_answer(client, model, echo):
    model.replies(call("set_lamp", room="den"), echo, "How bright?")

    assert client.ask(tools=TOOLS).text == "How bright?"


@pytest.mark.parametrize(
    "question", ["How bright?", "Tell me the level.", "Please be more exact.", "多亮\uff1f"]
)
def test_a_model_may_ask_for_a_value_after_it_has_announced_the_call(client, model, question):
    model.replies(["Let me dim it.", call("set_lamp", room="den")], question)

    answer = client.ask(tools=TOOLS)

    assert (answer.status, answer.text) == ("completed", f"Let me dim it.\n\n{question}")
    assert "ask the user" in model.requests[1].last_message
