"""Libraries on Chat Completions and on Messages, with their defaults: plain calls, and programs."""

import asyncio
import os
from functools import partial

import anthropic
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.openai_like import OpenAILike

from callwright.testing import scripted_server


@pytest.fixture(scope="module", params=["asked", "offered"])
def programs(request):
    return request.param


@pytest.fixture(scope="module")
def server(programs):
    with scripted_server(upstream={"programs": programs}, keep_alive_seconds=0.05) as running:
        yield running


@pytest.fixture
def solves(task, programs):
    def solves(run, *, keeps_reasoning=True):
        if programs == "offered":
            task.script_programs()
            task.check_programs(run())
        else:
            task.script()
            task.check(run(), keeps_reasoning=keeps_reasoning)

    return solves


@pytest.mark.parametrize("settings", [{}, {"thread": False}], ids=["thread", "resent"])
def test_anthropics_tool_runner(solves, task, stream, settings):
    @anthropic.beta_tool
    def stock(sku: str) -> str:
        return str(task.stock(sku))

    runner = anthropic.Anthropic().beta.messages.tool_runner(
        model="scripted",
        max_tokens=1000,
        messages=[{"role": "user", "content": task.prompt}],
        tools=[stock, anthropic.beta_tool(task.order)],
        stream=stream,
        **settings,
    )

    solves(lambda: runner.until_done().content[0].text)


@pytest.mark.parametrize("kind", [ChatOpenAI, ChatAnthropic])
def test_langchain(solves, task, stream, kind):
    agent = create_agent(kind(model="scripted", streaming=stream), tools=[task.stock, task.order])

    solves(
        lambda: agent.invoke({"messages": [task.prompt]})["messages"][-1].text,
        keeps_reasoning=kind is ChatAnthropic,
    )


@pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning")
@pytest.mark.parametrize("protocol", ["chat", "messages"])
def test_llamaindex(solves, task, stream, protocol, monkeypatch):
    if protocol == "chat":
        abilities = {"is_chat_model": True, "is_function_calling_model": True}
        llm = OpenAILike(model="scripted", api_base=os.environ["OPENAI_BASE_URL"], **abilities)
    else:
        # It calls a type of Anthropic's SDK that was a TypedDict, and is now a union of them.
        monkeypatch.setattr("llama_index.llms.anthropic.utils.MessageParam", dict)
        llm = Anthropic(
            model="claude-opus-4-7"
        )  # A name that it knows, and sends no temperature for.
    agent = FunctionAgent(llm=llm, tools=[task.stock, task.order], streaming=stream)

    async def run():
        return str(await agent.run(task.prompt))

    solves(lambda: asyncio.run(run()), keeps_reasoning=protocol == "messages")


@pytest.mark.parametrize("provider", ["openai-chat", "anthropic"])
def test_pydantic_ai(solves, task, stream, provider):
    async def ignore(context, events):
        async for _ in events:
            pass

    agent = pydantic_ai.Agent(f"{provider}:scripted", tools=[task.stock, task.order])
    run = partial(agent.run, task.prompt, event_stream_handler=ignore if stream else None)

    solves(lambda: asyncio.run(run()).output)


@pytest.fixture
def in_node(node, task, stream):
    def run(script, **options):
        ran = node(script, prompt=task.prompt, stream=stream, **options)
        task.orders = ran["orders"]
        return ran["answer"]

    return run


@pytest.mark.parametrize("provider", ["chat", "compatible", "anthropic"])
def test_the_ai_sdk(solves, in_node, provider):
    solves(lambda: in_node("with_ai_sdk.js", provider=provider), keeps_reasoning=provider != "chat")


def test_openais_tool_runner(solves, in_node):
    solves(lambda: in_node("with_openai_chat.js"), keeps_reasoning=False)
