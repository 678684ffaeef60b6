"""A client's mistake gets OpenAI's error shape, names the field, and never reaches the model."""

import gzip
import json

import pytest
from support.http import request
from support.tools import PROGRAMS, SET_LAMP, TOOLS, for_programs, tool, user

CALL = {"type": "function_call", "call_id": "c1", "name": "set_lamp", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "ok"}
NAMED = {"type": "function", "name": "set_lamp"}


@pytest.mark.parametrize(
    ("fields", "param", "mention"),
    [
        ({"model": None}, "model", "model"),
        ({"input": []}, "input", "Missing"),
        ({"input": 5}, "input", "got `int`"),
        ({"input": [{"role": "user"}]}, "input[0].content", "Missing"),
        ({"input": [user("a"), {"role": "robot", "content": "x"}]}, "input[1].role", "robot"),
        ({"input": [{"type": "telegram"}]}, "input[0].type", "telegram"),
        ({"input": [user([{"type": "input_text"}])]}, "input[0].content[0].text", "Missing"),
        (
            {"input": [user([{"type": "input_image", "file_id": "f"}])]},
            "input[0].content[0]",
            "image_url",
        ),
        ({"input": [user("a"), CALL]}, "input", "c1"),
        ({"input": [user("a"), OUTPUT]}, "input", "c1"),
        ({"input": [user("a"), CALL, OUTPUT, OUTPUT]}, "input", "c1"),
        ({"input": [user("a") | {"id": "m1"}] * 2}, "input", "m1"),
        ({"temperature": 3}, "temperature", "<= 2"),
        ({"max_output_tokens": 0}, "max_output_tokens", ">= 1"),
        ({"metadata": {str(n): "x" for n in range(17)}}, "metadata", "16"),
        ({"previous_response_id": "resp_nope"}, "previous_response_id", "resp_nope"),
        ({"prompt": {"id": "pmpt_1"}}, "prompt", "does not support"),
        ({"tools": {}}, "tools", "array"),
        ({"tools": [{"type": "function"}]}, "tools[0].name", "Missing"),
        ({"tools": [SET_LAMP, {"type": "file_search"}]}, "tools[1].type", "file_search"),
        ({"tools": [SET_LAMP, SET_LAMP]}, "tools[1].name", "set_lamp"),
        ({"tools": [for_programs(SET_LAMP)]}, "tools", "programmatic_tool_calling"),
        ({"tools": [tool("f", x="strng")]}, "tools[0].parameters.properties.x.type", "'f'"),
        (
            {"tools": [tool("f", x={"pattern": "("})]},
            "tools[0].parameters.properties.x.pattern",
            "'f'",
        ),
        ({"tools": [tool("f", x={"$ref": "#/nope"})]}, "tools[0].parameters", "/nope"),
        ({"tool_choice": "sometimes"}, "tool_choice", "sometimes"),
        ({"tool_choice": "required"}, "tool_choice", "no tool"),
        ({"tools": TOOLS, "tool_choice": NAMED | {"name": "nope"}}, "tool_choice", "nope"),
        ({"tools": TOOLS, "tool_choice": PROGRAMS}, "tool_choice", "programmatic"),
        (
            {"tools": [PROGRAMS, for_programs(SET_LAMP)], "tool_choice": NAMED},
            "tool_choice",
            "Only programs",
        ),
        (
            {"tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}},
            "tool_choice",
            "web_search",
        ),
        (
            {"text": {"format": {"type": "json_schema", "name": "n", "schema": {"type": 5}}}},
            "text.format.schema.type",
            "'n'",
        ),
    ],
)
def test_the_error_names_the_field(server, model, fields, param, mention):
    status, body = request(f"{server.base_url}/responses", {"model": "m", "input": "Hi"} | fields)

    assert (status, body["error"]["param"]) == (400, param)
    assert body["error"]["type"] == "invalid_request_error"
    assert mention in body["error"]["message"]
    assert not model.requests


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b'{"model":"\xff"}', b'{"model":"m","input":' + b"[" * 100_000],
    ids=len,
)
def test_a_body_that_is_not_a_json_object(server, body):
    status, answer = request(f"{server.base_url}/responses", body)

    assert status == 400
    assert set(answer["error"]) == {"message", "type", "param", "code"}


def test_a_reference_reads_no_file(server, tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "string"}')
    tools = [tool("f", x={"$ref": (tmp_path / "schema.json").as_uri()})]

    status, _ = request(
        f"{server.base_url}/responses", {"model": "m", "input": "Hi", "tools": tools}
    )

    assert status == 400


def test_an_unknown_field_is_ignored_and_a_compressed_body_is_read(server, model):
    model.replies("Hi")
    body = gzip.compress(json.dumps({"model": "m", "input": "Hi", "novelty": 1}).encode())

    status, _ = request(f"{server.base_url}/responses", body, {"Content-Encoding": "gzip"})

    assert status == 200


def test_an_unknown_route_points_to_the_right_one(server):
    status, body = request(f"{server.base_url}/completions", {})

    assert status == 404
    assert "/v1/responses" in body["error"]["message"]


def test_limits_on_size_and_tools(start):
    _, client = start(limits={"request_bytes": 2000, "tools": 1})
    url = f"{client.sdk.base_url}responses"

    assert request(url, {"model": "m", "input": "x" * 2000})[0] == 413
    assert (
        request(url, {"model": "m", "input": "x", "tools": TOOLS})[1]["error"]["param"] == "tools"
    )
