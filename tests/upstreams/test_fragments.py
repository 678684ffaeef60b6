"""Streamed fragments become the same calls, however a server numbers, names and repeats them."""

import json

import pytest
from support.chunks import DONE, delta, finish, fragment, whole_stream
from support.tools import LAMP, LAMP_JSON, TOOLS, output

from callwright.testing import Chunks, HttpError, Reply, call

ATTIC = {"room": "attic", "level": 1}
ATTIC_JSON = json.dumps(ATTIC)
HEAD, REST = LAMP_JSON[:9], LAMP_JSON[9:]


def event(chunk):
    return f"data: {json.dumps(chunk)}\n\n".encode()


TWO_CALLS = {
    "one index, an id each": [
        fragment("set_lamp", LAMP_JSON, index=0, id="a"),
        fragment("set_lamp", ATTIC_JSON, index=0, id="b"),
    ],
    "no index": [fragment("set_lamp", LAMP_JSON, id="a"), fragment("set_lamp", ATTIC_JSON, id="b")],
    "neither index nor id": [fragment("set_lamp", LAMP_JSON), fragment("set_lamp", ATTIC_JSON)],
    "neither, and the name ahead of the arguments": [
        fragment("set_lamp", ""),
        fragment(None, LAMP_JSON),
        fragment("set_lamp", ""),
        fragment(None, ATTIC_JSON),
    ],
    "one id, an index each": [
        fragment("set_lamp", LAMP_JSON, index=0, id="a"),
        fragment("set_lamp", ATTIC_JSON, index=1, id="a"),
    ],
    "interleaved": [
        fragment("set_lamp", "", index=3, id="a"),
        fragment("set_lamp", ATTIC_JSON[:5], index=7, id="b"),
        fragment(None, HEAD, index=3),
        fragment(None, ATTIC_JSON[5:], index=7),
        fragment(None, REST, index=3),
    ],
    "interleaved, told apart only by id": [
        fragment("set_lamp", HEAD, id="a"),
        fragment("set_lamp", ATTIC_JSON[:5], id="b"),
        fragment(None, REST, id="a"),
        fragment(None, ATTIC_JSON[5:], id="b"),
    ],
    "the second head has the first index": [
        fragment("set_lamp", LAMP_JSON, index=0, id="a"),
        fragment("set_lamp", ATTIC_JSON[:5], index=0, id="b"),
        fragment(None, ATTIC_JSON[5:], index=1),
    ],
}

ONE_CALL = {
    "a name that comes late, repeats and is erased": [
        fragment(None, "", id="c1"),
        fragment("set_lamp", HEAD, id="c1"),
        fragment("set_lamp", REST[:4], id="c1"),
        fragment("", REST[4:], id="c1"),
    ],
    "a split name": [fragment("set_", index=0), fragment("lamp", LAMP_JSON, index=0)],
    "a name after the arguments": [
        fragment(None, LAMP_JSON, index=0),
        fragment("set_lamp", index=0),
    ],
    "a name again at the end": [fragment("set_lamp", LAMP_JSON), fragment("set_lamp", "")],
    "an index for each fragment": [
        fragment("set_lamp", "", index=0, id="a"),
        fragment(None, HEAD, index=1),
        fragment("set_lamp", REST, index=2, id="a"),
    ],
    "an id for each fragment": [
        fragment("set_lamp", "", index=0, id="a"),
        fragment("set_lamp", HEAD, index=0, id="b"),
        fragment("set_lamp", REST[:4], index=0, id="c"),
        fragment(None, REST[4:], index=0, id="d"),
    ],
    "an index as a string": [
        fragment("set_lamp", HEAD, index="0"),
        fragment(None, REST, index="0"),
    ],
    "a placeholder first": [fragment("set_lamp", "{}"), fragment(None, HEAD), fragment(None, REST)],
    "a placeholder last": [fragment("set_lamp", HEAD), fragment(None, REST), fragment(None, "{}")],
    "a summing up": [
        fragment("set_lamp", HEAD, id="a"),
        fragment(None, REST),
        fragment("set_lamp", json.dumps(LAMP), id="a"),
    ],
    "all of it twice": [fragment("set_lamp", HEAD, id="a"), fragment(None, REST)] * 2,
    "finished twice": [fragment("set_lamp", LAMP_JSON), finish()] * 2,
    "an object for arguments": [fragment("set_lamp", LAMP)],
    "the older field": [
        delta(function_call={"name": "set_lamp", "arguments": HEAD}),
        delta(function_call={"arguments": REST}),
    ],
    "a whole message at the end": [
        fragment("set_lamp", LAMP_JSON),
        Reply(call("set_lamp", LAMP_JSON)).whole(),
    ],
    "only a whole message": [delta(role="assistant"), Reply(call("set_lamp", LAMP_JSON)).whole()],
    "events that hold nothing": [
        {"choices": [], "prompt_filter_results": []},
        b"event: ping\ndata: {}\n\ndata: null\n\ndata:\n\n",
        delta(content=None, tool_calls=[]),
        fragment("set_lamp", LAMP_JSON),
        delta(tool_calls=[{"index": 1, "id": "", "function": {}}]),
    ],
    "a byte order mark": [b"\xef\xbb\xbf" + event(fragment("set_lamp", LAMP_JSON))],
    "an event of several lines": [
        f"data: {line}\n".encode()
        for line in json.dumps(fragment("set_lamp", LAMP_JSON), indent=1).splitlines()
    ],
}


@pytest.mark.parametrize("steps", TWO_CALLS.values(), ids=TWO_CALLS)
def test_two_calls_stay_apart(streaming, model, steps):
    model.replies(whole_stream(*steps))

    answer = streaming.ask(tools=TOOLS)

    assert answer.calls == [("set_lamp", LAMP), ("set_lamp", ATTIC)]
    assert len({made.call_id for made in answer.made}) == 2


@pytest.mark.parametrize("steps", ONE_CALL.values(), ids=ONE_CALL)
def test_one_call_stays_one(streaming, model, steps):
    model.replies(whole_stream(*steps))

    assert streaming.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]


def test_equal_calls_with_ids_of_their_own_are_two(streaming, model):
    model.replies(whole_stream(*(fragment("set_lamp", LAMP_JSON, index=0, id=one) for one in "ab")))

    assert streaming.ask(tools=TOOLS).calls == [("set_lamp", LAMP)] * 2


@pytest.mark.parametrize("name", [None, "save_note"])
@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (['{"text":"a', '{"text":"ab"}'], "ab"),
        (['{"text":"x', "{}", 'y"}'], "x{}y"),
        (['{"text":"', "ha", "ha", "ha", '"}'], "hahaha"),
        (['{"text":"a', " ", 'b"}'], "a b"),
        (['{"text":"\ud83d', '\ude00"}'], "\U0001f600"),
    ],
    ids=ascii,
)
def test_a_plain_join_wins_over_repetition(streaming, model, name, pieces, text):
    later = [fragment(name, piece, index=0) for piece in pieces]
    model.replies(whole_stream(fragment("save_note", index=0), *later))

    assert streaming.ask(tools=TOOLS).calls == [("save_note", {"text": text})]


def test_only_cr_and_lf_end_a_line(client, model):
    text = "é\u2028\x85\u2029"
    arguments = json.dumps({"text": text}, ensure_ascii=False)
    lines = [
        json.dumps(one, ensure_ascii=False) for one in (fragment("save_note", arguments), finish())
    ]
    body = "".join(f"data:{line}\r\n\r\n" for line in lines).encode()
    model.replies(Chunks(*(step for byte in body for step in (bytes([byte]), 0))))

    assert client.ask(tools=TOOLS).calls == [("save_note", {"text": text})]


def test_a_character_split_between_events_survives(streaming, model):
    halves = ["a\ud83d", "\ude00\ud83d", "\ude01b"]
    model.replies(whole_stream(*(delta(content=half) for half in halves)))

    assert streaming.ask().text == "a\U0001f600\U0001f601b"


def test_text_and_calls_in_a_choice_each(plain, model):
    choices = [Reply(part).whole()["choices"][0] for part in ("On it.", call("set_lamp", **LAMP))]
    model.replies(HttpError(200, {"choices": choices}))

    answer = plain.ask(tools=TOOLS)

    assert (answer.text, answer.calls) == ("On it.", [("set_lamp", LAMP)])


def test_an_id_that_the_upstream_reuses_is_not_passed_on(client, model):
    model.always(Chunks(fragment("set_lamp", LAMP_JSON, id="set_lamp:0"), finish(), DONE))

    first = client.ask(tools=TOOLS)
    second = client.ask([output(first.made[0], "ok")], tools=TOOLS, previous_response_id=first.id)

    assert first.made[0].call_id != second.made[0].call_id


@pytest.mark.parametrize(
    "lost",
    [
        Reply(finish_reason="tool_calls"),
        Reply(finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL"),
        HttpError(500, {"error": {"message": "error parsing tool call: raw='{', err=EOF"}}),
        Chunks({"error": {"code": 500, "message": "Failed to parse input at pos 0: <tool"}}),
        HttpError(400, {"error": {"code": "tool_use_failed", "failed_generation": "<function"}}),
    ],
)
def test_a_call_that_the_server_could_not_read_is_asked_for_again(client, model, lost):
    model.replies(lost, call("set_lamp", **LAMP))

    answer = client.ask(tools=TOOLS)

    assert (answer.kinds, answer.calls) == (["function_call"], [("set_lamp", LAMP)])
    assert "could not be read" in model.requests[1].last_message


def test_a_call_that_the_server_refused_is_repaired(client, model):
    written = '<function=set_lamp>{"room":"den","level":"4"}</function>'
    fault = {"message": "Bad call", "code": "tool_use_failed", "failed_generation": written}
    model.replies(HttpError(400, {"error": fault}))

    assert client.ask(tools=TOOLS).calls == [("set_lamp", LAMP)]
