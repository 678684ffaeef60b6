"""MCP servers that were written without an SDK, and keep to the protocol only roughly."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from support.shop import trusted

from callwright.server.hosting import in_thread
from callwright.testing import call

TOOLS = [
    {"name": "ship", "inputSchema": {}, "outputSchema": {"type": "array"}},
    {"name": "count"},
]


class Handwritten:
    def __init__(self):
        self.answers = []  # For each call, a result, a whole HTTP response or its maker.

    async def handle(self, request):
        asked = await request.json()
        match asked["method"]:
            case "initialize":
                result = {"protocolVersion": "2025-03-26", "capabilities": {}}
            case "tools/list":
                result = {"tools": TOOLS}
            case "tools/call":
                result = self.answers.pop(0)
                result = result(asked) if callable(result) else result
                await asyncio.sleep(asked["params"]["arguments"].get("seconds", 0))
            case _:
                result = web.Response(status=400 if "id" in asked else 202)
        if isinstance(result, web.Response):
            return result
        answer = {"jsonrpc": "2.0", "id": asked["id"], "result": result}
        return web.json_response(answer, headers={"Mcp-Session-Id": "one"})

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_post("/mcp", self.handle)
        async with TestServer(app) as server:
            yield str(server.make_url("/mcp"))


@pytest.fixture
def ship(start):
    """Makes one call, which the server answers as given, and returns its item."""
    model, client = start(allow_mcp=["127.0.0.1"], mcp={"result_bytes": 5000})
    server = Handwritten()
    with in_thread(server.serving()) as url:

        def ship(*answers):
            server.answers = list(answers)
            model.replies(call("mcp__shop__ship", order=1), "Done.")
            return client.ask(tools=[trusted(url)]).output[1]

        yield ship


def test_rough_listings_and_results_are_read(ship):
    assert ship({"structuredContent": {"id": 7}}).output == '{"id":7}'
    assert ship({"content": [], "structuredContent": [7]}).output == "[7]"
    assert ship({"content": "shipped"}).output == "shipped"
    assert ship({"content": [{"type": "video"}]}).output == '{"type":"video"}'


@pytest.mark.parametrize("as_events", [False, True])
def test_half_a_surrogate_pair_is_replaced(ship, as_events):
    def answer(asked):
        result = {"content": [{"type": "text", "text": "shipped \ud83d, 😀"}]}
        body = json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result})
        if as_events:
            return web.Response(text=f"data: {body}\n\n", content_type="text/event-stream")
        return web.json_response(text=body)

    assert ship(answer).output == "shipped \ufffd, 😀"


def test_an_answer_that_cannot_be_read_leaves_the_outcome_unknown(ship):
    for answer in (
        web.Response(text="<html>", content_type="application/json"),
        web.Response(text="<html>", content_type="text/html"),
        web.Response(text=f"data: {'x' * 6000}\n\n", content_type="text/event-stream"),
        {"content": "x" * 6000},
    ):
        assert "outcome is unknown" in ship(answer).error.message


def test_a_call_is_sent_again_only_if_its_session_was_unknown(ship):
    done = {"content": "shipped"}

    assert ship(web.Response(status=404), done).output == "shipped"
    assert ship(web.Response(status=400, text="No valid session ID"), done).output == "shipped"
    assert ship(web.Response(status=400, text="No such order"), done).error.code == 400


def test_a_forgotten_session_fails_none_of_the_calls_under_way(start):
    model, client = start(allow_mcp=["127.0.0.1"])
    model.replies([call("mcp__shop__ship"), call("mcp__shop__ship", seconds=0.5)], "Done.")
    server = Handwritten()
    server.answers = [web.Response(status=404) for _ in "ab"] + [{"content": "shipped"}] * 2

    with in_thread(server.serving()) as url:
        calls = client.ask(tools=[trusted(url)]).of_type("mcp_call")

    assert [one.output for one in calls] == ["shipped", "shipped"]
