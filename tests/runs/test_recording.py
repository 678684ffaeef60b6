"""What is stored only for the inspector: HTTP errors, and everything under `--record-all`."""

import json
import subprocess

import openai
import pytest
from support import inspector
from support.chunks import delta, finish
from support.http import request
from support.keys import holder
from support.processes import CALLWRIGHT, eventually
from support.stores import is_gone, rows
from support.tools import LAMP, TOOLS, output
from websockets.sync.client import connect

from callwright.testing import Chunks, HttpError, call

pytestmark = pytest.mark.each_database

REFUSAL = HttpError(400, {"error": {"message": "No such model."}})


@pytest.fixture
def recording(start, store):
    model, client = start(store=store, record_all=True)
    model.always("the-answer")
    return model, client


def test_the_api_can_only_delete_a_recording(recording, store):
    _, client = recording
    responses = client.sdk.responses
    stored = client.ask("Stored")
    answer = client.ask("the-question " * 200, store=False, previous_response_id=stored.id)
    thread = {"type": "continue", "previous_message_id": answer.id.replace("resp_", "msg_")}

    for attempt in (
        lambda: responses.retrieve(answer.id),
        lambda: responses.cancel(answer.id),
        lambda: responses.input_items.list(answer.id),
        lambda: client.ask(previous_response_id=answer.id),
        lambda: client.ask([{"type": "item_reference", "id": answer.output[0].id}]),
    ):
        with pytest.raises(openai.APIStatusError, match="not found"):
            attempt()
    body = {"model": "m", "max_tokens": 9, "messages": [], "thread": thread}
    assert request(f"{client.sdk.base_url}messages", body)[0] == 404
    trace = inspector.get(client, f"responses/{answer.id}")[1]
    assert (trace["is_recording"], len(trace["earlier"]), len(trace["steps"])) == (True, 4, 4)

    with pytest.raises(openai.NotFoundError):
        holder(client, store, "stranger").sdk.responses.delete(answer.id)
    holder(client, store, "owner", "--tenant", "default").sdk.responses.delete(answer.id)
    assert is_gone(store, "the-question")


def test_a_recording_adds_nothing_to_its_conversation_and_goes_with_it(recording, store):
    _, client = recording
    chat = client.sdk.conversations.create().id
    client.ask("the-question", conversation=chat, store=False)
    assert client.sdk.conversations.items.list(chat).data == []
    assert inspector.titles(client) == ["the-question"]

    client.sdk.conversations.delete(chat)
    with pytest.raises(openai.NotFoundError):
        client.ask("the-question", conversation=chat, store=False)

    assert is_gone(store, "the-question")


def test_a_chain_that_only_a_websocket_remembers(recording):
    model, client = recording
    model.replies(call("set_lamp", **LAMP))
    fields = {"type": "response.create", "model": "m", "tools": TOOLS, "store": False}

    with connect(f"{client.sdk.base_url}responses".replace("http", "ws")) as socket:

        def ask(**more):
            socket.send(json.dumps(fields | more))
            while (event := json.loads(socket.recv()))["type"] != "response.completed":
                pass
            fields["previous_response_id"] = event["response"]["id"]
            return event["response"]["output"]

        ask(input=[], generate=False)
        [made] = ask(input="Dim the den.")
        ask(input=[{"type": "function_call_output", "call_id": made["call_id"], "output": "Set."}])

    [row] = inspector.rows(client)
    assert inspector.kinds(client, row["last"]) == "said response turn call response turn said"


def test_a_hang_up_and_a_request_that_cannot_be_read(recording):
    model, client = recording
    model.replies(Chunks(delta(content="So far"), 60, finish()))

    with client.sdk.responses.create(model="m", input="Hi", store=False, stream=True) as events:
        next(one for one in events if one.type == "response.output_text.delta")
    eventually(lambda: inspector.titles(client, "status:cancelled far") == ["Hi"])
    request(f"{client.sdk.base_url}chat/completions", {"model": "m"})

    assert inspector.titles(client) == ["Missing required parameter: 'messages'.", "Hi"]


def test_without_the_flag_an_unstored_request_leaves_nothing(start, store):
    model, client = start(store=store)
    model.replies("the-answer", REFUSAL)

    client.ask("the-question", store=False, user="the-user")
    for fields in ({}, {"previous_response_id": "resp_0"}, {"temperature": 9}):
        with pytest.raises(openai.BadRequestError):
            client.ask("the-question", store=False, **fields)

    assert rows(store, "responses") == rows(store, "summaries") == []


def test_without_the_flag_an_http_error_is_kept_without_what_was_said(start, store):
    model, client = start(store=store)
    model.replies(call("set_lamp", **LAMP), call("set_lamp", room="the-room"), REFUSAL, REFUSAL)
    first = client.ask("Dim the den.", tools=TOOLS)
    fields = {"tools": TOOLS, "previous_response_id": first.id, "instructions": "the-rule"}
    results = [output(first.made[0], "the-result")]

    for given in (results, [*results, {"role": "user", "content": "the-question"}]):
        with pytest.raises(openai.APIStatusError):
            client.ask(given, user="u_1", **fields)

    assert all(is_gone(store, f"the-{word}") for word in ("question", "rule"))
    later, earlier = inspector.rows(client, "user:u_1 status:failed")
    assert ("No such model." in later["title"], earlier["title"]) == (True, "Dim the den.")
    assert earlier["reasks"] == 1
    assert inspector.steps(client, later["last"])[-1]["title"] == "HTTP error 400"


def test_a_key_over_its_limit_causes_no_writes(recording, store):
    limited = holder(recording[1], store, "limited", "--requests-per-minute", "1")
    limited.ask("First")

    with pytest.raises(openai.RateLimitError):
        limited.ask("Second")

    assert inspector.titles(limited) == ["First"]


def test_nor_do_the_errors_that_its_limit_does_not_count(recording, store):
    limited = holder(recording[1], store, "limited", "--requests-per-minute", "2")
    key = {"Authorization": f"Bearer {limited.sdk.api_key}"}
    contradictory = {"model": "m", "input": "Hi", "background": True, "store": False}

    for path, body in [("nowhere", {}), ("responses", contradictory), ("responses", {})] * 2:
        assert request(f"{limited.sdk.base_url}{path}", body, headers=key)[0] in (400, 404)
    assert request(f"{limited.sdk.base_url}nowhere", {})[0] == 401
    limited.ask("Still allowed")

    assert len(inspector.rows(limited)) == len(rows(store, "responses")) == 3


def test_the_banner_says_so(upstream, tmp_path):
    flags = ["--port", "0", "--store", tmp_path / "store.db", "--upstream", upstream[1]]
    command = [*CALLWRIGHT, "serve", "--record-all", *flags]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        banner = [process.stdout.readline() for _ in range(3)]
        process.terminate()

    assert "records every request" in banner[-1]
