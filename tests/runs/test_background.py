"""Background responses: polling, cancelling, and streaming again from any point."""

import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import openai
import pytest
from support.chunks import delta, finish
from support.client import Answer, answer_from
from support.processes import eventually, serve
from support.shop import trusted
from support.tools import LAMP, TOOLS, output
from support.wire import events_in

from callwright.telemetry.metrics import Metrics
from callwright.testing import Chunks, HttpError, call, reasoning

pytestmark = pytest.mark.each_database

ENDLESS = Chunks(delta(content="So far"), 60, finish())


def ended(client, response_id):
    def poll():
        fields = client.sdk.responses.with_raw_response.retrieve(response_id).http_response.json()
        return fields["status"] not in ("queued", "in_progress") and Answer(fields)

    return eventually(poll)


def replayed(client, response_id, **options):
    retrieve = client.sdk.responses.with_streaming_response.retrieve
    with retrieve(response_id, stream=True, **options) as reply:
        return events_in(reply.read())


def dropped_after_first_text(client):
    """Starts a streamed background response and hangs up. Returns its id and the events so far."""
    events = []
    with client.sdk.responses.create(model="m", input="Hi", background=True, stream=True) as stream:
        while not events or events[-1]["type"] != "response.output_text.delta":
            events.append(next(stream).to_dict(mode="json"))
    return events[0]["response"]["id"], events


def test_a_response_is_queued_then_polled_then_continued(plain, model):
    model.replies(call("set_lamp", **LAMP), "Done.")

    queued = plain.ask(tools=TOOLS, background=True)
    first = ended(plain, queued.id)

    assert (queued.status, queued.background, queued.output) == ("queued", True, [])
    assert (first.calls, first.usage.total_tokens) == ([("set_lamp", LAMP)], 15)
    assert plain.ask([output(first.made[0], "ok")], previous_response_id=first.id).text == "Done."


def test_a_bad_request_is_refused_at_once_and_a_later_fault_is_stored(client, model):
    model.always(HttpError(400, {"error": {"message": "maximum context length is 8 tokens"}}))

    with pytest.raises(openai.BadRequestError, match="tool_choice"):
        client.ask(background=True, tool_choice="required")
    failed = ended(client, client.ask(background=True).id)

    assert (failed.status, failed.error_code) == ("failed", "context_length_exceeded")


def test_a_stream_can_be_read_again_from_every_point(streaming, model):
    model.replies([reasoning("Hm."), "On it.", call("set_lamp", **LAMP)])

    answer = streaming.ask(tools=TOOLS, background=True)

    assert [event["type"] for event in answer.events[:2]] == ["response.created", "response.queued"]
    assert replayed(streaming, answer.id) == answer.events
    for seen in range(len(answer.events) + 1):
        assert replayed(streaming, answer.id, starting_after=seen) == answer.events[seen + 1 :]
    with streaming.sdk.responses.stream(response_id=answer.id, starting_after=5) as stream:
        assert stream.get_final_response().output_text == "On it."


def test_the_work_goes_on_when_the_reader_hangs_up(plain, model):
    model.replies(Chunks(delta(content="One"), 0.3, delta(content=", two"), finish()))

    response_id, events = dropped_after_first_text(plain)
    events += replayed(plain, response_id, starting_after=events[-1]["sequence_number"])

    assert answer_from(events).text == "One, two"


def test_cancelling_stops_the_model_and_ends_every_stream(plain, model):
    model.replies(ENDLESS)
    response_id, _ = dropped_after_first_text(plain)
    responses = plain.sdk.responses

    with pytest.raises(openai.BadRequestError, match="still in progress"):
        plain.ask(previous_response_id=response_id)
    with responses.with_streaming_response.retrieve(response_id, stream=True) as follower:
        cancelled = responses.cancel(response_id)
        followed = answer_from(events_in(follower.read()))

    assert (cancelled.status, cancelled.output_text) == ("cancelled", "So far")
    assert (followed.status, followed.output[0].status) == ("cancelled", "incomplete")
    assert responses.cancel(response_id) == responses.retrieve(response_id) == cancelled
    assert model.requests[0].hung_up.wait(10)


def test_cancelling_at_any_moment_gives_an_end_and_frees_the_conversation(plain, model):
    model.always(ENDLESS)
    chat = plain.sdk.conversations.create().id

    for _ in range(10):
        queued = plain.ask(background=True, conversation=chat)
        assert plain.sdk.responses.cancel(queued.id).status == "cancelled"

    assert plain.sdk.conversations.items.list(chat).data == []


def test_deleting_stops_the_work_for_good(plain, model):
    model.replies(ENDLESS)
    response_id, _ = dropped_after_first_text(plain)

    plain.sdk.responses.delete(response_id)

    assert model.requests[0].hung_up.wait(10)
    with pytest.raises(openai.NotFoundError):
        plain.sdk.responses.retrieve(response_id)


def test_what_cannot_be_cancelled_or_streamed_again_says_why(plain, model):
    model.always("Hi")
    foreground, unstreamed = plain.ask(), ended(plain, plain.ask(background=True).id)

    with pytest.raises(openai.BadRequestError, match="Only a background response"):
        plain.sdk.responses.cancel(foreground.id)
    with pytest.raises(openai.BadRequestError, match="Only a background response"):
        replayed(plain, foreground.id)
    with pytest.raises(openai.BadRequestError, match="'stream': true"):
        replayed(plain, unstreamed.id)
    assert plain.sdk.responses.cancel(unstreamed.id).status == "completed"


def test_polling_shows_the_tools_that_have_run(plain, model, shop):
    model.replies(call("mcp__shop__find", sku="a1"), ENDLESS)
    queued = plain.ask(tools=[trusted(shop.url)], background=True)

    eventually(lambda: len(model.requests) == 2)
    running = plain.sdk.responses.retrieve(queued.id)
    plain.sdk.responses.cancel(queued.id)

    assert running.status == "in_progress"
    assert [item.type for item in running.output] == ["mcp_list_tools", "mcp_call"]


def test_leases_outlive_an_event_loop_that_is_busy_for_longer(start, store, monkeypatch):
    monkeypatch.setattr("callwright.store.leases.LEASE_SECONDS", 3)
    monkeypatch.setattr(Metrics, "exposition", lambda self: time.sleep(6.5) or b"")
    (model, busy), (_, other) = start(store=store), start(store=store)
    model.always(Chunks(delta(content="Hi"), 2, finish()))
    chat = busy.sdk.conversations.create().id
    background = busy.ask(background=True)

    with ThreadPoolExecutor() as pool:
        turn = pool.submit(busy.ask, conversation=chat)
        eventually(lambda: len(model.requests) == 2)
        urlopen(str(busy.sdk.base_url).replace("v1/", "metrics")).close()

    assert (turn.result().status, ended(other, background.id).status) == ("completed", "completed")


def test_another_process_cancels_and_gives_a_crashed_ones_responses_an_end(upstream, store):
    model, url = upstream
    model.replies(ENDLESS, ENDLESS, ENDLESS, "Free.")
    flags = ("--upstream", url, "--store", store)
    with serve(*flags) as writer, serve(*flags) as other:
        cancelled, _ = dropped_after_first_text(writer.client)
        assert other.client.sdk.responses.cancel(cancelled).status == "cancelled"
        streamed, events = dropped_after_first_text(writer.client)
        chat = writer.client.sdk.conversations.create().id
        polled = writer.client.ask(background=True, conversation=chat).id
        eventually(lambda: len(model.requests) == 3)

        writer.kill()

        error, last = replayed(other.client, streamed, starting_after=len(events) - 1)
        assert (error["sequence_number"], last["type"]) == (len(events), "response.failed")
        assert "server stopped" in ended(other.client, polled).error.message
        assert other.client.ask(conversation=chat).text == "Free."
