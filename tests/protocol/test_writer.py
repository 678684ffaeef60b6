"""The event writer on its own: ids, the order of events, and the response that they add up to."""

import json

import pytest

from callwright.errors import UpstreamError
from callwright.frontends.responses.events import EventEncoder
from callwright.protocol.items import FunctionCall, McpCall, McpListTools, Program
from callwright.protocol.request import ReasoningOptions, Request
from callwright.protocol.response import new_response
from callwright.protocol.writer import EventWriter


class Writing:
    def __init__(self, *, streaming=True, **fields):
        self.done = []
        self._encoder = EventEncoder()
        self.response = new_response(Request("asked", **fields), "served", [])
        self.writer = EventWriter(
            self.response,
            streaming=streaming,
            on_done=self.done.append,
            seal_reasoning=lambda text: f"sealed {text}",
        )
        self.opening = self.events()

    def events(self):
        """Those since the last look, as a client gets them."""
        return [json.loads(data) for _, data in self._encoder.encode(self.writer.take())]

    def end(self, status="completed", **why):
        self.writer.conclude(status, **why)
        self.writer.announce_end()
        return self.events()


def kinds(events):
    return [event["type"].removeprefix("response.") for event in events]


@pytest.fixture
def writing():
    return Writing()


def test_text_is_one_message_whose_events_are_numbered_in_order(writing):
    writing.writer.write("output_text", "Hel")
    writing.writer.write("output_text", "lo")

    events = writing.opening + writing.end()

    assert kinds(events) == [
        *("created", "in_progress", "output_item.added", "content_part.added"),
        *("output_text.delta", "output_text.delta", "output_text.done", "content_part.done"),
        *("output_item.done", "completed"),
    ]
    assert [event["sequence_number"] for event in events] == list(range(10))
    assert events[-1]["response"]["output"][0]["content"][0]["text"] == "Hello"
    assert writing.done == writing.response.output


def test_an_event_shows_its_own_moment_however_late_it_is_read(writing):
    writer, call = writing.writer, McpCall(server_label="shop", name="ship", arguments="{}")
    writer.write("output_text", "One moment.")
    writer.keep_alive()
    writer.begin(call)
    call.output, call.status = "Shipped.", "completed"
    writer.end(call)

    events = writing.end()

    message, begun = (one["item"] for one in events if one["type"].endswith("item.added"))
    (waiting,) = (one["response"] for one in events if one["type"] == "response.in_progress")
    assert (message["content"], message["status"]) == ([], "in_progress")
    assert (begun["arguments"], begun["output"], begun["status"]) == ("", None, "in_progress")
    assert (waiting["status"], waiting["output"], waiting["usage"]) == ("in_progress", [], None)


def test_a_refusal_is_a_further_part_and_reasoning_an_item_of_its_own(writing):
    for channel in ("reasoning_text", "output_text", "refusal", "reasoning_text"):
        writing.writer.write(channel, channel)

    events = writing.end()

    thought, message, _ = writing.response.output
    assert thought.encrypted_content == "sealed reasoning_text"
    assert [part.type for part in message.content] == ["output_text", "refusal"]
    places = [(one["output_index"], one["content_index"]) for one in events if "delta" in one]
    assert places == [(0, 0), (1, 0), (1, 1), (2, 0)]


def test_reasoning_stands_in_for_a_summary_that_is_asked_for():
    writing = Writing(reasoning=ReasoningOptions(summary="auto"))
    writing.writer.write("reasoning_text", "Hm.")

    assert kinds(writing.end())[1:3] == [
        "reasoning_summary_part.added",
        "reasoning_summary_text.delta",
    ]
    assert [part.text for part in writing.response.output[0].summary] == ["Hm."]


@pytest.mark.parametrize(
    ("item", "between"),
    [
        (
            FunctionCall('{"n": 1}', "count", call_id="call_1"),
            ["function_call_arguments.delta", "function_call_arguments.done"],
        ),
        (Program("call_1", "return 1", "mark"), []),
        (McpListTools("shop", []), ["mcp_list_tools.in_progress", "mcp_list_tools.completed"]),
        (McpListTools("shop", [], "down"), ["mcp_list_tools.in_progress", "mcp_list_tools.failed"]),
    ],
)
def test_a_whole_item_closes_the_open_one_and_gets_the_next_id(writing, item, between):
    writing.writer.write("output_text", "First.")
    writing.writer.add(item)

    assert kinds(writing.events())[6:] == ["output_item.added", *between, "output_item.done"]
    assert item.id == f"{item.id_prefix}_{writing.response.id.removeprefix('resp_')}o1"


def test_a_failure_keeps_what_was_said_and_ends_with_an_error(writing):
    writing.writer.write("output_text", "Half")

    events = writing.end("failed", error=UpstreamError("It broke."))

    assert kinds(events)[-2:] == ["error", "failed"]
    assert events[-2]["message"] == events[-2]["error"]["message"] == "It broke."
    assert events[-1]["sequence_number"] == events[-2]["sequence_number"] + 1
    assert writing.response.output[0].status == "incomplete"


def test_nobody_hears_of_the_end_before_it_is_announced(writing):
    writing.writer.conclude("incomplete", reason="max_output_tokens")

    assert writing.events() == []
    assert writing.response.incomplete_details.reason == "max_output_tokens"


def test_a_cancelled_response_ends_as_incomplete(writing):
    (last,) = writing.end("cancelled")

    assert (last["type"], last["response"]["status"]) == ("response.incomplete", "cancelled")


def test_a_background_response_begins_in_the_queue():
    opening = Writing(background=True).opening

    assert kinds(opening) == ["created", "queued", "in_progress"]
    assert [one["response"]["status"] for one in opening] == ["queued", "queued", "in_progress"]


def test_without_a_listener_there_is_only_the_response():
    writing = Writing(streaming=False)
    writing.writer.write("output_text", "Hello")

    assert writing.opening + writing.end() == []
    assert writing.response.output[0].content[0].text == "Hello"
