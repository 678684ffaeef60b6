"""Checks what the API sends against the types of the `openai` package.

A server in this process is tapped, so that it does not matter who its client is or how it
listens. The replies of a server in another process are checked by the tests' own clients.
"""

import json
import re
from functools import cache
from typing import get_args

import pytest
from aiohttp import web
from openai import DefaultHttpxClient
from openai.types import ErrorObject, conversations, responses
from openai.types.conversations.conversation_item import ConversationItem
from openai.types.responses.responses_server_event import ResponsesServerEvent
from pydantic import TypeAdapter

_API = re.compile(r"(/openai)?/v1/(responses|conversations)\b")
_OBJECTS = {
    "response": responses.Response,
    "response.compaction": responses.CompactedResponse,
    "response.input_tokens": responses.InputTokenCountResponse,
    "response.deleted": dict,  # The SDK does not read it.
    "conversation": conversations.Conversation,
    "conversation.deleted": conversations.ConversationDeletedResource,
}
_adapter = cache(TypeAdapter)


def _by_type(union):
    members = get_args(get_args(union)[0])
    return {get_args(one.model_fields["type"].annotation)[0]: one for one in members}


_SSE_EVENTS = _by_type(responses.ResponseStreamEvent)
_SOCKET_EVENTS = _by_type(ResponsesServerEvent)


def check_body(path, body):
    if not _API.match(path):
        return
    if "object" not in body:
        _check(*((ConversationItem, body) if "type" in body else (ErrorObject, body["error"])))
    elif body["object"] == "list":
        of_response = path.endswith("/input_items")
        _check(
            responses.ResponseItemList if of_response else conversations.ConversationItemList, body
        )
    else:
        _check(_OBJECTS[body["object"]], with_known_code(body))


def check_event(event, kinds=_SSE_EVENTS):
    if "response" in event:
        event = event | {"response": with_known_code(event["response"])}
    _check(kinds[event["type"]], event)
    if event["type"] == "error":
        assert all(event[key] == event["error"][key] for key in ("code", "message", "param"))


def events_in(stream):
    events = []
    for frame in stream.split(b"\n\n")[:-1]:
        name, data = frame.split(b"\n")
        events.append(json.loads(data.removeprefix(b"data: ")))
        assert name.decode() == f"event: {events[-1]['type']}"
    return events


def with_known_code(response):
    """The SDK's type lists fewer error codes than OpenAI itself sends."""
    if not response.get("error"):
        return response
    return response | {"error": response["error"] | {"code": "server_error"}}


def checking_http_client():
    def check(reply):
        if reply.headers.get("Content-Type", "").startswith("application/json"):
            check_body(reply.request.url.path, json.loads(reply.read()))

    return DefaultHttpxClient(event_hooks={"response": [check]})


@pytest.fixture(autouse=True)
def tapped(monkeypatch):
    """All that the API has sent during a test. It is checked when the test has ended."""
    sent = []

    def tap(kind, name):
        send = getattr(kind, name)

        def record(reply, *arguments):
            is_whole = isinstance(reply, web.Response)
            if reply._req and _API.match(reply._req.path) and is_whole == (kind is web.Response):
                data = reply.body if is_whole else arguments[0] if arguments else None
                sent.append((kind, reply._req.path, data))
            return send(reply, *arguments)

        monkeypatch.setattr(kind, name, record)

    tap(web.Response, "write_eof")
    tap(web.StreamResponse, "write")
    tap(web.StreamResponse, "write_eof")
    tap(web.WebSocketResponse, "send_frame")
    yield sent
    for kind, path, data in dict.fromkeys(one for one in sent[:] if one[2]):
        if kind is web.Response:
            check_body(path, json.loads(data))
        elif kind is web.WebSocketResponse:
            check_event(json.loads(data), _SOCKET_EVENTS)
        else:
            for event in events_in(data):
                check_event(event)


def _check(kind, value):
    _adapter(kind).validate_json(json.dumps(value), strict=True)
