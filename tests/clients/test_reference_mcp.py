"""MCP's reference server, over each of its transports, through the `mcp` tool."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.client import Client
from support.shop import decision, mcp, trusted
from support.tools import PROGRAMS

from callwright.testing import call, program, scripted_server

PATHS = {"streamableHttp": "mcp", "sse": "sse"}


@pytest.fixture(scope="module", params=["stdio", *PATHS])
def everything(request, node_modules):
    """Callwright, and the reference server's URL if it has one."""
    transport = request.param
    arguments = [str(node_modules / ".bin/mcp-server-everything"), transport]
    with ExitStack() as stack:
        if transport == "stdio":
            local = {"all": {"command": "node", "args": arguments}}
            yield stack.enter_context(scripted_server(mcp={"servers": local})), None
            return
        command = ["node", "--import", Path(__file__).with_name("on_loopback.js"), *arguments]
        process = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, env={"PATH": os.environ["PATH"]})
        )
        stack.callback(process.terminate)
        port = next(int(line.split()[1]) for line in process.stdout if line.startswith(b"port "))
        running = stack.enter_context(scripted_server(allow_mcp=[f"127.0.0.1:{port}"]))
        yield running, f"http://127.0.0.1:{port}/{PATHS[transport]}"


@pytest.fixture
def setup(everything, stream):
    running, url = everything
    running.model.reset()
    return running.model, Client(running.client, stream=stream), url


def test_text_structure_images_and_resources_reach_the_model(setup):
    model, client, url = setup
    calls = [
        call("mcp__all__echo", message="héllo"),
        call("mcp__all__get-structured-content", location="Chicago"),
        call("mcp__all__get-resource-links", count=1),
        call("mcp__all__get-resource-reference"),
        call("mcp__all__trigger-long-running-operation", duration=0.1, steps=2),
        call("mcp__all__get-tiny-image"),
    ]
    model.replies(calls, "Done.")

    answer = client.ask(tools=[trusted(url, "all")])

    assert [one.status for one in answer.of_type("mcp_call")] == ["completed"] * len(calls)
    messages = model.requests[1].messages
    echo, weather, links, resource, slow, _ = (
        one["content"] for one in messages if one["role"] == "tool"
    )
    assert (echo, "temperature" in json.loads(weather)) == ("Echo: héllo", True)
    assert "demo://resource" in links
    assert "plaintext resource" in resource
    assert "completed" in slow
    assert messages[-1]["content"][0]["image_url"]["url"].startswith("data:image/png;base64,")


def test_its_instructions_are_read_and_its_question_is_declined(setup):
    model, client, url = setup
    model.replies(call("mcp__all__trigger-elicitation-request"), "Done.")

    listing, made, _ = client.ask(tools=[trusted(url, "all")]).output

    assert listing.instructions
    assert listing.instructions.strip() in model.requests[0].messages[0]["content"]
    assert (made.status, "declined" in made.output) == ("completed", True)


def test_an_invalid_call_is_mended_and_runs_once_approved(setup):
    model, client, url = setup
    model.replies(call("mcp__all__get-sum", a=2), call("mcp__all__get-sum", a=2, b="3"), "Five.")
    tools = [mcp(url, "all", allowed_tools=["get-sum"])]

    first = client.ask(tools=tools)
    second = client.ask([decision(first.output[-1])], tools=tools, previous_response_id=first.id)

    assert (second.output[0].output, second.text) == ("The sum of 2 and 3 is 5.", "Five.")


def test_a_program_calls_it(setup):
    model, client, url = setup
    code = """
        const {conditions} = await tools["mcp__all__get-structured-content"]({location: "Chicago"});
        return tools.mcp__all__echo({message: typeof conditions});"""
    model.replies(program(code), "Done.")

    answer = client.ask(tools=[PROGRAMS, trusted(url, "all", allowed_callers=["programmatic"])])

    assert answer.of_type("program_output")[0].result == "Echo: string"
