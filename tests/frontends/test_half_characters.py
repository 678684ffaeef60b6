"""Half of a UTF-16 pair, as JavaScript leaves it when it cuts a text, becomes U+FFFD."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.chunks import delta, whole_stream
from support.http import request
from support.tools import TOOLS, user
from websockets.sync.client import connect

from callwright.protocol.surrogates import mended_bytes
from callwright.testing import HttpError, call

CUT = [
    ("shipped \ud83d", "shipped \ufffd"),
    ("\ude00 shipped", "\ufffd shipped"),
    ("\ud83d\ud83d\ude00\ude00", "\ufffd\U0001f600\ufffd"),
    ("\\ud83d and \\\ud83d.", "\\ud83d and \\\ufffd."),
]
each_cut = pytest.mark.parametrize(("cut", "mended"), CUT, ids=ascii)


def history(text):
    arguments = json.dumps({"text": text})
    return [
        user(text),
        {"type": "function_call", "call_id": "a", "name": "save_note", "arguments": arguments},
        {"type": "function_call_output", "call_id": "a", "output": text},
    ]


def texts_of(asked):
    said, made, result = asked.messages[-3:]
    arguments = json.loads(made["tool_calls"][0]["function"]["arguments"])
    return {said["content"], arguments["text"], result["content"]}


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "u", "d83d", '"', "é"])))
def test_it_agrees_with_a_utf16_decoder(pieces):
    text = "".join(pieces)
    wanted = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    assert json.loads(mended_bytes(json.dumps(text).encode())) == wanted


@each_cut
def test_anywhere_in_a_request(server, model, cut, mended):
    model.replies("Done.")
    tool = {"type": "function", "name": "f", "description": cut}
    body = {"model": "m", "input": history(cut), "tools": [tool], "metadata": {cut: cut}}

    status, response = request(f"{server.base_url}/responses", body | {"instructions": cut})

    assert (status, response["metadata"]) == (200, {mended: mended})
    (asked,) = model.requests
    assert texts_of(asked) == {mended, asked.tools["f"]["description"], response["instructions"]}


@pytest.mark.each_database
@pytest.mark.parametrize(("cut", "mended"), [CUT[0], ("a\0b", "a\0b")], ids=ascii)
def test_in_a_conversation(server, plain, model, cut, mended):
    model.always("Done.")
    url = f"{server.base_url}/conversations"
    conversation = request(url, {"items": [user(cut)], "metadata": {"a": cut}})[1]["id"]
    request(f"{url}/{conversation}/items", {"items": history(cut)[1:]})

    assert plain.ask([], conversation=conversation).text == "Done."
    assert texts_of(model.requests[0]) == {mended}


@each_cut
def test_over_a_websocket(server, model, cut, mended):
    model.replies("Done.")

    with connect(f"{server.base_url.replace('http', 'ws')}/responses") as socket:
        socket.send(json.dumps({"type": "response.create", "model": "m", "input": history(cut)}))
        while (kind := json.loads(socket.recv(20))["type"]) != "response.completed":
            assert kind != "error"

    assert texts_of(model.requests[0]) == {mended}


@each_cut
def test_in_a_models_reply(client, model, cut, mended):
    model.replies([cut, call("save_note", text=cut)])

    answer = client.ask(tools=TOOLS)

    assert (answer.text, answer.calls) == (mended, [("save_note", {"text": mended})])


def test_a_half_never_joins_one_that_comes_later(streaming, model):
    model.replies(whole_stream(*(delta(content=one) for one in ["a\ud83d", "b", "\ude00c"])))

    assert streaming.ask().text == "a\ufffdb\ufffdc"


def test_in_an_upstreams_error(server, model):
    model.replies(HttpError(400, {"error": {"message": "\ud83d: the prompt is too long"}}))

    _, reply = request(f"{server.base_url}/responses", {"model": "m", "input": "Hi"})

    assert reply["error"]["code"] == "context_length_exceeded"
    assert reply["error"]["message"].endswith("said: \ufffd: the prompt is too long")
