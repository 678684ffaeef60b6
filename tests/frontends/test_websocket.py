"""WebSocket mode, through the SDK's own connection."""

import json

import pytest
from support.chunks import delta, finish
from support.client import TERMINAL, answer_from
from support.http import request
from support.shop import trusted
from support.tools import LAMP, PROGRAMS, SET_LAMP, TOOLS, for_programs, output, user
from websockets.sync.client import connect

from callwright.testing import Chunks, HttpError, call, program, reasoning

ORPHAN = {"type": "function_call_output", "call_id": "none", "output": ""}


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, input="Hello", **fields):
        self.connection.send({"type": "response.create", "model": "m", "input": input, **fields})

    def receive(self):
        return json.loads(self.connection.recv_bytes())

    def answer(self):
        events = [self.receive()]
        assert events[0]["type"] == "response.created"
        while events[-1]["type"] not in TERMINAL:
            events.append(self.receive())
        return answer_from(events)

    def ask(self, input="Hello", **fields):
        self.send(input, **fields)
        return self.answer()

    def refusal(self, **fields):
        self.send(**fields)
        event = self.receive()
        return event["status"], event["error"]["code"], event["error"]["param"]


@pytest.fixture
def socket(server, model):
    with server.client.responses.connect() as connection:
        yield Socket(connection)


@pytest.mark.parametrize("store", [True, False])
def test_a_chain_sends_only_what_is_new(socket, model, store):
    model.replies([reasoning("Dim it."), call("set_lamp", **LAMP)], "Done.", "You are welcome.")

    first = socket.ask("Dim the den.", tools=TOOLS, store=store)
    second = socket.ask([output(first.made[0], "ok")], previous_response_id=first.id, store=store)
    socket.ask("Thanks.", previous_response_id=second.id, store=store)

    assert second.deltas() == ["Done."]
    said = [message["content"] for message in model.requests[2].messages]
    assert said == ["Dim the den.", "", "ok", "Done.", "Thanks."]


def test_a_program_resumes_from_what_the_connection_remembers(socket, model):
    model.replies(program("return tools.set_lamp({room: 'den', level: 4})"), "Done.")
    settings = {"tools": [PROGRAMS, for_programs(SET_LAMP)], "store": False}

    first = socket.ask(**settings)
    second = socket.ask([output(first.made[0], "lit")], previous_response_id=first.id, **settings)

    assert (second.output[0].result, second.text) == ("lit", "Done.")


@pytest.mark.parametrize("store", [True, False])
@pytest.mark.parametrize("given", [[], [user("First.")]])
def test_a_response_can_be_prepared_without_the_model(socket, model, store, given):
    model.replies("Hi")

    prepared = socket.ask(given, generate=False, store=store)
    assert (prepared.status, prepared.output, model.requests) == ("completed", [], [])
    socket.ask("Second.", previous_response_id=prepared.id, store=store)

    assert model.requests[0].messages == [user("First.\n\nSecond." if given else "Second.")]


def test_only_this_connection_remembers_and_only_the_latest_unstored_response(
    socket, server, model
):
    model.always("Hi")
    older, latest = socket.ask(store=False), socket.ask(store=False)
    forgotten = (400, "previous_response_not_found", "previous_response_id")

    assert socket.refusal(previous_response_id=older.id) == forgotten
    with server.client.responses.connect() as other:
        assert Socket(other).refusal(previous_response_id=latest.id) == forgotten
    assert socket.ask(previous_response_id=latest.id, store=False).text == "Hi"


def test_a_stored_response_after_an_unstored_one_can_be_continued_over_http(socket, plain, model):
    model.always("Hi")
    stored = socket.ask("1")
    unstored = socket.ask("2", previous_response_id=stored.id, store=False)
    last = socket.ask("3", previous_response_id=unstored.id)

    plain.ask("4", previous_response_id=last.id)

    assert [one["content"] for one in model.requests[3].messages[::2]] == ["1", "2", "3", "4"]


@pytest.mark.parametrize("fields", [{}, {"temperature": 9}, {"input": [ORPHAN]}])
def test_a_refused_continuation_evicts_the_response_that_it_named(socket, model, fields):
    model.replies("Hi", HttpError(400, {"error": "No."}))
    step = {"previous_response_id": socket.ask(store=False).id, "store": False}

    assert socket.refusal(**step, **fields)[0] == 400
    assert socket.refusal(**step)[1] == "previous_response_not_found"


def test_a_failed_continuation_evicts_it_too_unless_it_is_stored(socket, model):
    broken = Chunks(delta(content="Hal"), 0.01)
    model.replies("Hi", "Hi", broken, broken, "Yes.")
    stored, unstored = socket.ask().id, socket.ask(store=False).id

    assert socket.ask(previous_response_id=unstored).status == "failed"
    assert socket.refusal(previous_response_id=unstored)[1] == "previous_response_not_found"
    assert socket.ask(previous_response_id=stored).status == "failed"
    assert socket.ask(previous_response_id=stored).text == "Yes."


def test_a_failed_response_that_ran_a_tool_can_be_continued(socket, model, shop):
    model.replies(call("mcp__shop__find", sku="a1"), HttpError(400, {"error": "No."}), "Seven.")
    settings = {"tools": [trusted(shop.url)], "store": False}

    failed = socket.ask(**settings)

    assert socket.ask([], previous_response_id=failed.id, **settings).text == "Seven."
    assert (failed.status, len(shop.calls)) == ("failed", 1)


def test_streams_run_side_by_side_and_each_in_order(socket, model):
    endless = Chunks(60, finish())
    model.always(lambda asked: endless if asked.last_message == "slow" else asked.last_message)

    socket.send("slow", stream_id="a")
    for text in "123":
        socket.send(text, stream_id="b")
    ends = []
    while len(ends) < 3:
        if (event := socket.receive())["type"] == "response.completed":
            ends.append((event["stream_id"], event["response"]["output"][0]["content"][0]["text"]))

    assert ends == [("b", "1"), ("b", "2"), ("b", "3")]


def test_hanging_up_stops_the_model(server, model):
    model.replies(Chunks(delta(content="So far"), 60, finish()))

    with server.client.responses.connect() as connection:
        Socket(connection).send()
        connection.recv()

    assert model.requests[0].hung_up.wait(10)


@pytest.mark.parametrize(
    ("frame", "param"),
    [
        ("{", None),
        ("[]", None),
        (b"\xff", None),
        ('{"type": "response.steer", "stream_id": "a"}', "type"),
        ('{"type": "response.create", "input": "Hi"}', "model"),
        ('{"type": "response.create", "model": "m", "background": true}', "background"),
    ],
)
def test_a_bad_frame_gets_an_error_and_the_connection_goes_on(server, model, frame, param):
    model.replies("Hi")

    with connect(server.base_url.replace("http", "ws") + "/responses") as raw:
        raw.send(frame)
        error = json.loads(raw.recv())
        raw.send('{"type": "response.create", "model": "m", "input": "Hi"}')

        assert (error["type"], error["status"], error["error"]["param"]) == ("error", 400, param)
        assert json.loads(raw.recv())["type"] == "response.created"


def test_a_connection_may_use_any_number_of_streams_in_turn(socket, model):
    model.always("Hi")

    answers = [socket.ask(stream_id=str(number), store=False) for number in range(40)]

    assert socket.ask(previous_response_id=answers[-9].id).text == "Hi"
    assert socket.refusal(previous_response_id=answers[0].id)[1] == "previous_response_not_found"


def test_a_plain_get_is_told_what_the_route_is_for(server):
    status, body = request(f"{server.base_url}/responses")

    assert (status, "WebSocket" in body["error"]["message"]) == (405, True)
