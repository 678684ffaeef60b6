"""Good requests, damaged at random, never meet a fault of the server's own."""

import copy
import json
import logging
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.bodies import OTHERS
from support.http import request
from support.tools import PROGRAMS, SAVE_NOTE, SET_LAMP, for_programs, user

pytestmark = pytest.mark.each_database

CALL = {"call_id": "c"}
TEXT = {"type": "input_text", "text": "Hi"}
IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,AA==", "detail": "low"}
FILE = {"type": "input_file", "filename": "a.txt", "file_data": "data:text/plain;base64,SGk="}
MCP = {"server_label": "s", "name": "n", "arguments": "{}"}
HISTORIES = [
    [user([TEXT, IMAGE, FILE]) | {"id": "m"}, {"role": "developer", "content": "Hi"}],
    [
        {"type": "reasoning", "summary": [], "encrypted_content": "v1.AA"},
        {"type": "function_call", "name": "set_lamp", "namespace": "n", "arguments": "{}"} | CALL,
        {"type": "function_call_output", "output": [TEXT, IMAGE]} | CALL,
    ],
    [
        {"type": "program", "code": "1", "fingerprint": "v1.AA"} | CALL,
        {"type": "program_output", "result": "1", "status": "completed"} | CALL,
    ],
    [
        {"type": "custom_tool_call", "name": "run", "input": "a"} | CALL,
        {"type": "custom_tool_call_output", "output": "b"} | CALL,
        {"type": "shell_call", "action": {"commands": ["ls"]}} | CALL,
        {"type": "shell_call_output", "output": [{"stdout": "", "stderr": ""}]} | CALL,
    ],
    [
        {"type": "tool_search_call", "arguments": {"query": "a"}, "execution": "client"} | CALL,
        {"type": "tool_search_output", "tools": [SAVE_NOTE], "execution": "client"} | CALL,
        {"type": "additional_tools", "role": "developer", "tools": [SET_LAMP]},
    ],
    [
        {
            "type": "mcp_list_tools",
            "server_label": "s",
            "tools": [{"name": "n", "input_schema": {}}],
        },
        {"type": "mcp_approval_request", "id": "a"} | MCP,
        {"type": "mcp_approval_response", "approval_request_id": "a", "approve": False},
        {"type": "mcp_call", "id": "b", "output": "[]", "error": {"content": ["no"]}} | MCP,
    ],
    [{"type": "compaction", "encrypted_content": "v1.AA"}, {"type": "item_reference", "id": "a"}],
]
GRAMMAR = {"type": "grammar", "syntax": "regex", "definition": "a+"}
SETTINGS = [
    {
        "tools": [
            SET_LAMP,
            for_programs(SAVE_NOTE) | {"output_schema": {"type": "object"}},
            PROGRAMS,
        ]
    },
    {"tools": [{"type": "custom", "name": "run", "format": GRAMMAR}, {"type": "shell"}]},
    {
        "tools": [
            {"type": "tool_search"},
            {"type": "namespace", "name": "n", "tools": [SET_LAMP | {"defer_loading": True}]},
        ],
        "tool_choice": {
            "type": "allowed_tools",
            "mode": "auto",
            "tools": [{"type": "tool_search"}],
        },
    },
    {"tools": [{"type": "mcp", "server_label": "s", "require_approval": {"never": {}}}]},
    {"text": {"format": {"type": "json_schema", "name": "f", "schema": SET_LAMP["parameters"]}}},
    {"previous_response_id": "resp_1", "metadata": {"a": "b"}, "max_output_tokens": 9},
    {"conversation": {"id": "conv_1"}, "reasoning": {"effort": "low"}, "include": ["a"]},
    {"context_management": [{"type": "compaction", "compact_threshold": 1}], "top_logprobs": 1},
    {"truncation": "auto", "temperature": 1, "max_tool_calls": 1, "instructions": "Hi"},
]
WORDS = [
    "",
    "\0",
    "\ud800",
    "é" * 3000,
    "#",
    "#/$defs/a",
    "(",
    "a_1",
    "message",
    "function",
    "object",
]
JUNK = st.recursive(
    st.sampled_from([None, True, 0, -1, 2**63, 10**400, 1e308, 0.5, *WORDS]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "$ref", "id", "name", "anyOf"]), inner, max_size=2
        )
    ),
    max_leaves=3,
)


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@st.composite
def requests(draw):
    history = draw(st.sampled_from(HISTORIES))
    path = draw(
        st.sampled_from(
            ["responses"] * 4 + ["responses/compact", "responses/input_tokens", "conversations"]
        )
    )
    fields = {"model": "m", "input": history, "stream": False} | draw(st.sampled_from(SETTINGS))
    return path, damaged(draw, {"items": history} if path == "conversations" else fields)


@st.composite
def requests_in_other_protocols(draw):
    path, body = draw(st.sampled_from(OTHERS))
    return path, damaged(draw, body)


def damaged(draw, good):
    body = copy.deepcopy(good)
    for _ in range(draw(st.integers(1, 2))):
        holder, key = draw(st.sampled_from(list(places(body)) or [([0], 0)]))
        if draw(st.integers(0, 4)):
            holder[key] = draw(JUNK)
        else:
            del holder[key]
    return json.dumps(body).encode()


def assert_no_fault(server, caplog, method, path, body=None):
    connection = HTTPConnection(urlsplit(server.base_url).netloc)
    caplog.clear()
    connection.request(method, f"/v1/{path}", body)
    reply = connection.getresponse()
    data = reply.read()
    connection.close()

    assert reply.status < 500 or b"no valid reply" in data, data
    assert reply.status == 200 or json.loads(data)["error"]["message"]
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


@settings(max_examples=400)
@given(requests())
def test_damaged_bodies(server, model, caplog, request_):
    model.always('{"room": "den", "level": 4}')

    assert_no_fault(server, caplog, "POST", *request_)


@pytest.mark.parametrize(("path", "body"), OTHERS, ids=range(len(OTHERS)))
def test_the_bodies_in_other_protocols_are_good_before_the_damage(server, model, path, body):
    model.always('{"room": "den", "level": 4}')

    assert request(f"{server.base_url}/{path}", body)[0] == 200


@settings(max_examples=400)
@given(requests_in_other_protocols())
def test_damaged_bodies_in_other_protocols(server, model, caplog, request_):
    model.always('{"room": "den", "level": 4}')

    assert_no_fault(server, caplog, "POST", *request_)


ESCAPED = st.binary(min_size=1, max_size=6).map(
    lambda data: quote(data, safe="")
) | st.sampled_from(["-1", "9" * 30, "true"])


@settings(max_examples=200)
@given(
    st.sampled_from(["GET", "POST", "DELETE"]),
    st.sampled_from(
        [
            "responses/{}",
            "responses/{}/input_items",
            "responses/{}/cancel",
            "conversations/{}/items",
            "models/{}",
            "{}",
        ]
    ),
    ESCAPED,
    st.dictionaries(
        st.sampled_from(["after", "limit", "order", "stream", "starting_after"]), ESCAPED
    ),
)
def test_damaged_paths(server, caplog, method, template, name, query):
    parameters = "&".join(f"{key}={value}" for key, value in query.items())

    assert_no_fault(server, caplog, method, f"{template.format(name)}?{parameters}")
