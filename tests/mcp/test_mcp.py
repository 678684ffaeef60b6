"""MCP tools that need no approval: listing, calling, and all that can go wrong on the way."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

import openai
import psutil
import pytest
from support.processes import eventually
from support.shop import PIXEL, Shop, answering, declared, mcp, trusted
from support.tools import LAMP, SET_LAMP, output, user

from callwright.testing import HttpError, call

pytestmark = pytest.mark.each_mode

LOOPBACK = ["127.0.0.1"]
STDIO_SHOP = {
    "command": sys.executable,
    "args": ["-m", "support.shop"],
    "cwd": str(Path(__file__).parents[1]),
}


def find(sku="a1", label="shop"):
    return call(f"mcp__{label}__find", sku=sku)


def test_a_tool_is_listed_called_and_its_result_is_read(model, client, shop):
    model.replies(find(), "There are 7.")

    answer = client.ask("How many?", tools=[trusted(shop.url)])

    assert answer.kinds == ["mcp_list_tools", "mcp_call", "message"]
    listing, made, _ = answer.output
    assert [tool.name for tool in listing.tools] == [tool.name for tool in shop.tools]
    assert (made.name, made.status, made.output) == ("find", "completed", '{"rows":[7]}')
    assert shop.calls == [("find", {"sku": "a1"})]
    assert model.requests[1].last_message == '{"rows":[7]}'


def test_the_events_of_a_listing_and_a_call(model, streaming, shop):
    model.replies(find(), "Done.")

    events = streaming.ask(tools=[trusted(shop.url)]).events

    assert [one["type"].removeprefix("response.") for one in events[2:12]] == [
        "output_item.added",
        "mcp_list_tools.in_progress",
        "mcp_list_tools.completed",
        "output_item.done",
        "output_item.added",
        "mcp_call.in_progress",
        "mcp_call_arguments.delta",
        "mcp_call_arguments.done",
        "mcp_call.completed",
        "output_item.done",
    ]


def test_a_server_that_speaks_only_sse(model, plain):
    shop = Shop()
    model.replies(find(), "Done.")

    with shop.serving("sse") as url:
        answer = plain.ask(tools=[trusted(url)])

    assert answer.output[1].output == '{"rows":[7]}'


def test_a_local_server_from_the_usual_json_file(start, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_REGION", "north")
    monkeypatch.setenv("CALLWRIGHT_UPSTREAM_API_KEY", "sk-upstream")
    entry = STDIO_SHOP | {"type": "stdio", "env": {"REGION": "${SHOP_REGION}"}, "autoApprove": []}
    file = tmp_path / "mcp.json"
    file.write_text(json.dumps({"mcpServers": {"shop": entry}}), encoding="utf-8-sig")
    model, client = start(mcp={"servers_file": str(file)})
    model.replies(call("mcp__shop__whoami"), "Done.")

    said = client.ask(tools=[trusted(None)]).output[1].output

    assert "'REGION': 'north'" in said
    assert "sk-upstream" not in said


def test_a_local_server_that_died_is_started_again(start):
    model, client = start(mcp={"servers": {"shop": STDIO_SHOP}})

    def process_id():
        model.replies(call("mcp__shop__whoami"), "Done.")
        return int(client.ask(tools=[trusted(None)]).output[1].output.split()[0])

    first = process_id()
    assert process_id() == first
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not psutil.pid_exists(first))

    assert process_id() != first


def test_a_request_cannot_start_a_local_server(model, plain):
    with pytest.raises(openai.BadRequestError, match="the config has no such name"):
        plain.ask(tools=[trusted(None, command="echo")])


def test_the_listing_and_the_connection_are_reused(model, client, shop):
    model.replies("Hello.", "Hello again.", find(), "Done.")
    first = client.ask(tools=[trusted(shop.url)])
    client.ask(tools=[trusted(shop.url)], previous_response_id=first.id)
    assert shop.listings == 1  # Checked now, since the SDK's server lists for itself on a call.

    second = client.ask(tools=[trusted(shop.url)], previous_response_id=first.id)

    assert second.kinds == ["mcp_call", "message"]
    assert len(shop.ports) == 1


@pytest.mark.native_only
def test_other_allowed_tools_are_listed_again(model, plain, shop):
    model.replies("Hello.", "Hello again.")
    first = plain.ask(tools=[trusted(shop.url, allowed_tools=["find"])])

    plain.ask(tools=[trusted(shop.url, allowed_tools=["ship"])], previous_response_id=first.id)

    assert [list(one.tools) for one in model.requests] == [["mcp__shop__find"], ["mcp__shop__ship"]]


@pytest.mark.native_only
def test_a_filter_for_read_only_tools(model, plain, shop):
    model.replies(call("mcp__shop__ship", order=1), find(), "Done.")

    plain.ask(tools=[trusted(shop.url, allowed_tools={"read_only": True})])

    assert list(model.requests[0].tools) == ["mcp__shop__find", "mcp__shop__stock"]
    assert shop.calls == [("find", {"sku": "a1"})]


def test_two_servers_with_the_same_tool_one_on_a_later_page(model, plain, shop):
    west = Shop()
    west.tools.reverse()
    west.page_size = 4
    model.replies([find("e", "east"), find("w", "west")], "Done.")

    with west.serving() as url:
        plain.ask(tools=[trusted(shop.url, "east"), trusted(url, "west")])

    assert (shop.calls, west.calls) == ([("find", {"sku": "e"})], [("find", {"sku": "w"})])


def test_a_cursor_that_never_advances_ends_the_listing(model, plain, shop):
    shop.page_size, shop.next_cursor = 2, lambda end: "2"
    model.replies("Hello.")

    assert len(plain.ask(tools=[trusted(shop.url)]).output[0].tools) == 4


@pytest.mark.native_only
def test_a_name_that_no_upstream_takes(model, plain, shop):
    shop.tools = [declared("door.v2/open")]
    model.replies(lambda asked: call(*asked.tools), "Done.")

    made = plain.ask(tools=[trusted(shop.url)]).output[1]

    assert (made.name, shop.calls) == ("door.v2/open", [("door.v2/open", {})])
    assert (
        model.requests[1].messages[1]["tool_calls"][0]["function"]["name"]
        in model.requests[1].tools
    )


def test_invalid_arguments_never_reach_the_server(model, plain, shop):
    model.replies(call("mcp__shop__ship"), call("mcp__shop__ship", order="3"), "Done.")

    plain.ask(tools=[trusted(shop.url)])

    assert shop.calls == [("ship", {"order": 3})]


def test_an_error_result_reaches_the_model_and_the_response_goes_on(model, client, shop):
    model.replies(call("mcp__shop__ship", order=0), "It is out of stock.")

    answer = client.ask(tools=[trusted(shop.url)])

    made = answer.output[1]
    assert (answer.status, made.status) == ("completed", "failed")
    assert made.error.content == [{"type": "text", "text": "no stock"}]
    assert model.requests[1].last_message == "Error: no stock"


def test_a_result_that_breaks_its_schema_is_delivered(model, plain, shop):
    model.replies(call("mcp__shop__stock", sku="?"), "Unknown.")

    plain.ask(tools=[trusted(shop.url)])

    assert model.requests[1].last_message == 'See the data.\n{"units":"unknown"}'


@pytest.mark.native_only
def test_an_image_reaches_the_model_as_an_image_on_later_turns_too(model, plain, shop):
    model.replies(call("mcp__shop__photo"), "A shelf.", "Yes.")
    first = plain.ask(tools=[trusted(shop.url)], store=False)

    plain.ask([user("Hello"), *first.items, user("Sure?")], tools=[trusted(shop.url)])

    for asked in model.requests[1:]:
        assert asked.messages[2]["content"] == "The shelf."
        assert asked.messages[3]["content"][0]["image_url"]["url"].endswith(f"png;base64,{PIXEL}")


def test_calls_run_side_by_side_within_a_bound_and_keep_their_order(start, shop):
    model, client = start(allow_mcp=LOOPBACK, mcp={"concurrent_calls": 3})
    waits = [0.6, 0.5, 0.4, 0.1, 0.05]
    model.replies([call("mcp__shop__wait", seconds=one) for one in waits], "Done.")

    answer = client.ask(tools=[trusted(shop.url)])

    assert [json.loads(one.arguments)["seconds"] for one in answer.of_type("mcp_call")] == waits
    assert shop.most_at_once == 3


@pytest.mark.native_only
def test_an_mcp_call_beside_a_function_call(model, client, shop):
    tools = [SET_LAMP, trusted(shop.url)]
    model.replies([call("set_lamp", **LAMP), find()], "Done.")
    first = client.ask(tools=tools)

    client.ask([output(first.made[0], "lit")], tools=tools, previous_response_id=first.id)

    assert first.kinds == ["mcp_list_tools", "function_call", "mcp_call"]
    assert [one["content"] for one in model.requests[1].messages[2:]] == ["lit", '{"rows":[7]}']


def test_tool_choice_forces_a_server_or_one_of_its_tools_once(model, plain, shop):
    tools = [SET_LAMP, trusted(shop.url)]
    model.replies(call("set_lamp", **LAMP), find(), "Done.", find(), call("mcp__shop__photo"), "Ok")

    for choice in ({}, {"name": "photo"}):
        answer = plain.ask(
            tools=tools, tool_choice={"type": "mcp", "server_label": "shop", **choice}
        )
        assert answer.kinds == ["mcp_list_tools", "mcp_call", "message"]

    assert [name for name, _ in shop.calls] == ["find", "photo"]


@pytest.mark.native_only
def test_max_tool_calls(model, plain, shop):
    model.replies([find("a"), find("b"), find("c")], "Done.")

    answer = plain.ask(tools=[SET_LAMP, trusted(shop.url)], max_tool_calls=2)

    assert len(answer.of_type("mcp_call")) == len(shop.calls) == 2
    assert list(model.requests[1].tools) == ["set_lamp"]


def test_a_dead_server_is_named(model, client):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(openai.APIStatusError, match=r"'depot'.*cannot be reached") as caught:
            client.ask(tools=[mcp(f"http://127.0.0.1:{unused.getsockname()[1]}/mcp", "depot")])

    assert caught.value.status_code == 424


def test_a_silent_server_is_named(start):
    _, client = start(allow_mcp=LOOPBACK, mcp={"timeout_seconds": 0.3})

    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(openai.APIStatusError, match=r"'depot'.*no answer in 0\.3 s"),
    ):
        client.ask(tools=[mcp(f"http://127.0.0.1:{silent.getsockname()[1]}/mcp", "depot")])


def test_a_slow_call_has_an_unknown_outcome(start, shop):
    model, client = start(allow_mcp=LOOPBACK, mcp={"timeout_seconds": 1.5})
    model.replies(call("mcp__shop__wait", seconds=60), "It timed out.")

    answer = client.ask(tools=[trusted(shop.url)])

    assert "'shop'" in answer.output[1].error.message
    assert "outcome is unknown" in model.requests[1].last_message


def test_a_call_whose_answer_is_lost_is_not_repeated(model, plain, shop):
    async def drop(inner, scope, receive, send):
        async def cut_short(message):
            if message["type"] == "http.response.start":
                return await send(message)
            raise ConnectionAbortedError

        await inner(scope, receive, cut_short)

    def ship(asked):
        shop.intercept = drop
        return call("mcp__shop__ship", order=1)

    model.replies(ship, "I cannot tell.")

    answer = plain.ask(tools=[trusted(shop.url)])

    assert shop.calls == [("ship", {"order": 1})]
    assert answer.output[1].status == "failed"
    assert "outcome is unknown" in model.requests[1].last_message


def test_an_http_error_on_a_call(model, plain, shop):
    def refuse(asked):
        shop.intercept = answering(403)
        return find()

    model.replies(refuse, "No access.")

    error = plain.ask(tools=[trusted(shop.url)]).output[1].error

    assert (error.type, error.code) == ("http_error", 403)
    assert "unknown" not in error.message


def test_an_answer_over_the_limit_is_an_error(start, shop):
    _, client = start(allow_mcp=LOOPBACK, mcp={"result_bytes": 5000})
    shop.tools = [declared(f"tool_{number}") for number in range(90)]

    with pytest.raises(openai.APIStatusError, match="over 5000 bytes"):
        client.ask(tools=[trusted(shop.url)])


def test_a_fault_after_a_tool_has_run_is_no_5xx(model, client, shop):
    model.replies(call("mcp__shop__ship", order=1))
    model.always(HttpError(500, {"error": {"message": "down"}}, {"Retry-After": "0"}))

    answer = client.ask(tools=[trusted(shop.url)])

    assert (answer.status, answer.kinds) == ("failed", ["mcp_list_tools", "mcp_call"])


def test_a_client_that_hangs_up_leaves_a_record_of_the_call(server, model, shop):
    model.replies(call("mcp__shop__wait", seconds=60))

    with server.client.responses.create(
        model="m", input="Wait", tools=[trusted(shop.url)], stream=True
    ) as events:
        response_id = next(events).response.id
        eventually(lambda: shop.calls)

    def stored():
        try:
            return server.client.responses.retrieve(response_id)
        except openai.NotFoundError:
            return None

    response = eventually(stored)
    assert response.status == "cancelled"
    assert "outcome is unknown" in response.output[1].error.message


@pytest.mark.parametrize(
    ("settings", "param"),
    [
        ({"server_url": "file:///etc/hosts"}, "tools[0].server_url"),
        ({"server_url": "http://"}, "tools[0].server_url"),
        ({"headers": {"X-Key": "a\r\nX-Other: b"}}, "tools[0].headers"),
        ({"authorization": "tök"}, "tools[0].headers"),
        ({"connector_id": "connector_gmail"}, "tools[0].connector_id"),
        ({"require_approval": "sometimes"}, "tools[0].require_approval"),
    ],
)
def test_a_bad_declaration_is_named(model, plain, shop, settings, param):
    with pytest.raises(openai.BadRequestError) as caught:
        plain.ask(tools=[mcp(shop.url) | settings])

    assert caught.value.param == param
