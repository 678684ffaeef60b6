"""A large result goes round the SDK, and comes out as a small one would."""

import json

import pytest
from mcp import types
from support.local_servers import bare
from support.shop import Shop, said, trusted

from callwright.mcp.framing import Events
from callwright.testing import call

ROWS = {"rows": [{"id": at, "name": "Größe", "note": None} for at in range(5000)]}
LOCAL = {"type": "mcp", "server_label": "local", "require_approval": "never"}


@pytest.mark.parametrize("transport", ["streamable", "sse"])
def test_a_large_result_is_told_once_and_without_credentials(plain, model, transport):
    shop, data = Shop(), ROWS | {"password": "tok-abc-123"}
    shop.result = said(json.dumps(data), structured_content=data)
    model.replies(call("mcp__shop__find", sku="a"), "Done.")

    with shop.serving(transport) as url:
        (made,) = plain.ask(tools=[trusted(url, authorization="tok-abc-123")]).of_type("mcp_call")

    assert json.loads(made.output) == ROWS | {"password": "[redacted]"}


def test_a_large_error_is_an_error(plain, model, shop):
    shop.result = types.CallToolResult(content=[], structured_content=ROWS, is_error=True)
    model.replies(call("mcp__shop__find", sku="a"), "Sorry.")

    (made,) = plain.ask(tools=[trusted(shop.url)]).of_type("mcp_call")

    assert json.loads(made.error.content[0]["text"]) == ROWS


def test_a_local_servers_result_is_bounded_and_the_server_goes_on(start):
    server = bare("'x' * asked['params']['arguments']['size']")
    model, client = start(mcp={"servers": {"local": server}, "result_bytes": 200_000})
    model.replies(*(call("mcp__local__run", size=size) for size in (900_000, 150_000)), "Done.")

    refused, passed = client.ask(tools=[LOCAL]).of_type("mcp_call")

    assert "over 200000 bytes. The outcome is unknown" in refused.error.message
    assert passed.output == "x" * 150_000


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_events_are_the_same_wherever_their_stream_is_cut(ending):
    text = ": hi\n\nid: 1\ndata: {\ndata: }\n\nevent: a\ndata: b\n\n"
    sent = text.replace("\n", ending)

    for cut in range(len(sent)):
        events = Events(100)
        assert events.feed(sent[:cut]) + events.feed(sent[cut:], final=True) == text
