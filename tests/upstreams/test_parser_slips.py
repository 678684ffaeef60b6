"""What servers' parsers make of a call when they slip."""

import pytest
from support.chunks import delta, in_pieces, whole_stream
from support.tools import LAMP, LAMP_JSON, TOOLS, tool

from callwright.testing import Chunks, HttpError, call, reasoning

pytestmark = pytest.mark.own_model

AGAIN = call("save_note", text="again")
ASKED_AGAIN = [("save_note", {"text": "again"})]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r'{"text":"\d+\.\w"}', r"\d+\.\w"),
        (r'{"text":"C:\Users\me"}', r"C:\Users\me"),
        (r'{"text": \n"a"\n\n}', "a"),
    ],
)
def test_a_backslash_with_one_meaning_is_mended(client, model, written, text):
    model.replies(call("save_note", written))

    assert client.ask(tools=TOOLS).calls == [("save_note", {"text": text})]


@pytest.mark.parametrize(
    "slip",
    [
        call("save_note", r'{"text":"C:\Users\new"}'),
        call("save_note", r'{"text":"\u00e9\é"}'),
        call("save_note", '{"text": }'),
        call("set_lamp", '{"room":"den"}{"level":4}'),
        call("save_note<arg_key>text</arg_key><arg_value>a</arg_value>"),
        "On it.\n</parameter>\n</function>\n</tool_call>",
        "On it.</arg_value></tool_call>",
        whole_stream(*in_pieces('{"name":"open_gate","arguments":{}}')),
    ],
)
def test_a_slip_without_one_meaning_is_asked_about(streaming, model, slip):
    model.replies(slip, AGAIN)

    answer = streaming.ask(tools=TOOLS)

    assert answer.calls == ASKED_AGAIN
    assert answer.text in ("", "On it.")


@pytest.mark.parametrize("after", ["</arg_value>", "</arg_key></tool_call>", "\n"])
def test_a_closing_tag_is_no_part_of_a_name(client, model, after):
    model.replies(call(f"set_lamp{after}", LAMP_JSON))

    assert client.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]


@pytest.mark.parametrize("left", ["</think>", "\n</think>\n", "\n</parameter>\n</function>"])
def test_a_mark_left_beside_a_call_does_not_show(client, model, left):
    model.replies([reasoning("It is dark."), f"On it.{left}", call("set_lamp", **LAMP)])

    answer = client.ask(tools=TOOLS)

    assert (answer.text, answer.calls) == ("On it.", [("set_lamp", LAMP)])


def test_arguments_beside_the_function_are_not_lost(client, model):
    refused = '{"tool_calls":[{"id":"a","type":"function","function":{"name":"find"},'
    refused += '"parameters":{"state":"open"}}]}'
    error = {"message": "Failed.", "code": "tool_use_failed", "failed_generation": refused}
    model.replies(HttpError(400, {"error": error}))
    find = tool("find", state="string")
    find["parameters"]["required"] = []

    assert client.ask(tools=[find]).calls == [("find", {"state": "open"})]


def test_an_error_under_a_key_of_its_own_is_a_lost_call(start):
    model, client = start(stream=True, upstream={"overrides": {"drops_bad_calls": True}})
    model.replies(Chunks(delta(reasoning="Hm."), {"error parsing tool call": "bad"}), AGAIN)

    assert client.ask(tools=TOOLS).calls == ASKED_AGAIN
