"""Stop texts end an answer, and nothing else."""

import pytest
from support.chunks import delta, finish, in_pieces, whole_stream
from support.talks import ChatTalk
from support.tools import TOOLS

from callwright.testing import Chunks, call, reasoning

LAMP_IN_LINES = '<tool_call>\n{"name": "set_lamp",\n"arguments": {"room": "den", "level": 4}}'


@pytest.fixture
def talk(server, model):
    return ChatTalk(server.client, stream=True)


@pytest.mark.parametrize("size", [1, 2, 3, 50])
@pytest.mark.parametrize(
    ("text", "stop", "answer"),
    [
        ("one EN two END three", "END", "one EN two "),
        ("one two EN", "END", "one two EN"),
        ("a abcd", ["abcd", "bc", ""], "a a"),
        ("\n\none\ntwo", "\n", "one"),
        ("END of all", "END", ""),
    ],
)
def test_the_answer_is_the_same_however_it_is_cut(talk, model, size, text, stop, answer):
    model.always(whole_stream(*in_pieces(text, size)))

    assert talk.say(stop=stop).text == answer
    assert talk.last.choices[0].finish_reason == "stop"


def test_the_server_is_told_unless_that_has_left_only_reasoning(talk, model):
    model.replies(reasoning("First"), [reasoning("First\nthen"), "One"])

    assert talk.say(stop="\n").text == "One"
    assert [one.body.get("stop") for one in model.requests] == [["\n"], None]


@pytest.mark.parametrize("reply", [call("set_lamp", '{"room":"den",\n"level":4}'), LAMP_IN_LINES])
def test_a_call_is_not_cut(server, model, reply):
    model.replies(["\n", reply])

    said = ChatTalk(server.client, tools=TOOLS).say(stop="\n")

    assert (len(said.calls), "stop" in model.requests[0].body) == (1, False)


def test_json_is_not_cut(talk, model):
    model.replies('{"a":\n1}')

    assert talk.say(stop="\n", response_format={"type": "json_object"}).text == '{"a":\n1}'


def test_a_model_that_goes_on_is_hung_up_on_and_its_tokens_are_counted(server, model):
    model.replies(Chunks(delta(content="One."), delta(content=" Two"), 60, finish()), "Counted")

    said = ChatTalk(server.client, tools=TOOLS).say(stop=" Two")

    assert (said.text, said.usage, model.requests[0].hung_up.wait(10)) == ("One.", (10, 2), True)
