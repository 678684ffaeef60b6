"""What a program sees of each kind of value, after a real client or MCP server has written it."""

import asyncio
import json
import sys
from pathlib import Path

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIResponsesModel
from support.client import Client
from support.shop import trusted
from support.tools import PROGRAMS, for_programs, output, tool
from support.values import MEANT, functions

import callwright
from callwright.testing import call, program, scripted_server

HERE = Path(__file__).parent
IN_PROGRAMS = {"allowed_callers": ["programmatic"]}
typed_or_not = pytest.mark.parametrize("typed", [True, False], ids=["typed", "untyped"])
agents.set_tracing_disabled(True)


def read_all(prefix=""):
    calls = ", ".join(
        f"{name}: await tools.{prefix}{name}().catch(() => 'threw')" for name in MEANT
    )
    return program(f"return {{{calls}}}")


def seen_by(model):
    seen = json.loads(model.requests[-1].last_message)
    assert seen["no"] is False
    return seen


@typed_or_not
def test_our_own_tools(server, model, typed):
    model.replies(read_all(), "Done.")
    tools = [callwright.tool(one, **IN_PROGRAMS) for one in functions(typed=typed)]

    callwright.run("Go.", client=server.client, model="scripted", tools=[PROGRAMS, *tools])

    assert seen_by(model) == MEANT


@pytest.mark.parametrize("text", ["42", "None", "false", '"so"', "plain"])
def test_text_from_our_own_tool_stays_text(server, model, text):
    @callwright.tool(**IN_PROGRAMS)
    def zip_code() -> str:
        return text

    model.replies(program("return [await tools.zip_code()]"), "Done.")

    callwright.run("Go.", client=server.client, model="scripted", tools=[PROGRAMS, zip_code])

    assert json.loads(model.requests[-1].last_message) == [text]


def with_agents(tools, *hosted, **options):
    async def run():
        async with AsyncOpenAI() as client:
            declared = [*hosted, *(agents.function_tool(one, **options) for one in tools)]
            chat = agents.OpenAIResponsesModel("scripted", client)
            agent = agents.Agent("Reader", model=chat, tools=declared)
            await agents.Runner.run(agent, "Go.", max_turns=20)

    asyncio.run(run())


def test_the_agents_sdk_in_a_program(model):
    model.replies(read_all(), "Done.")

    with_agents(functions(typed=False), agents.ProgrammaticToolCallingTool(), **IN_PROGRAMS)

    assert seen_by(model) == MEANT


def with_langchain(tools):
    chat = ChatOpenAI(model="scripted", use_responses_api=True)
    reports_errors = ToolRetryMiddleware(max_retries=0)
    create_agent(chat, tools=tools, middleware=[reports_errors]).invoke({"messages": ["Go."]})


def with_pydantic_ai(tools):
    def broken():
        raise pydantic_ai.ModelRetry("down")

    agent = pydantic_ai.Agent(OpenAIResponsesModel("scripted"), tools=[*tools[:-1], broken])
    asyncio.run(agent.run("Go."))


@pytest.mark.parametrize(
    ("run", "differences"),
    [
        (with_agents, {}),
        (with_langchain, {}),
        (with_pydantic_ai, {"nothing": "", "broken": {"error": "down"}}),
    ],
)
def test_what_a_framework_writes_for_an_ordinary_call(server, model, run, differences):
    """pydantic-ai writes None as empty text, and an exception as an object. Neither has fields."""
    model.replies([call(name) for name in MEANT], "Done.")
    run(functions(typed=True))
    written = [one["content"] for one in model.requests[1].messages if one["role"] == "tool"]
    client, tools = Client(server.client), [PROGRAMS, *(for_programs(tool(one)) for one in MEANT)]
    model.replies(read_all(), "Done.")

    response = client.ask(tools=tools)
    for text in written:
        results = [output(response.made[0], text)]
        response = client.ask(results, tools=tools, previous_response_id=response.id)

    assert seen_by(model) == MEANT | differences


def through_mcp(command, *args):
    local = {"command": command, "args": args, "cwd": str(HERE.parent)}
    with scripted_server(mcp={"servers": {"values": local}}) as running:
        running.model.replies(read_all("mcp__values__"), "Done.")
        Client(running.client).ask(tools=[PROGRAMS, trusted(None, "values", **IN_PROGRAMS)])
        return seen_by(running.model), running.model.requests[0].tools["run_program"]["description"]


def test_the_python_mcp_sdk_with_types():
    seen, guide = through_mcp(sys.executable, "-m", "support.values", "typed")

    assert seen == MEANT
    for declared in ("Promise<boolean>", "Promise<Row[]>", "Promise<Row | null>"):
        assert declared in guide
    assert "result:" not in guide


def test_the_python_mcp_sdk_without_types():
    seen, _ = through_mcp(sys.executable, "-m", "support.values", "untyped")

    assert seen == MEANT


def test_the_typescript_mcp_sdk(node_modules):
    seen, _ = through_mcp("node", str(HERE / "values_server.js"))

    assert seen == MEANT
