"""Clients that know nothing of programs get them, from a server that offers them."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIResponsesModel

from callwright.testing import scripted_server


@pytest.fixture(scope="module")
def server():
    with scripted_server(upstream={"programs": "offered"}) as running:
        yield running


@pytest.mark.parametrize("state", [{}, {"store": False}, {"use_previous_response_id": True}])
def test_langchain(task, stream, state):
    task.script_programs()
    model = ChatOpenAI(model="scripted", use_responses_api=True, streaming=stream, **state)
    agent = create_agent(model, tools=[task.stock, task.order])

    task.check_programs(agent.invoke({"messages": [task.prompt]})["messages"][-1].text)


@pytest.mark.parametrize(
    "state", [{}, {"openai_store": False}, {"openai_previous_response_id": "auto"}]
)
def test_pydantic_ai(task, stream, state):
    async def ignore(context, events):
        async for _ in events:
            pass

    task.script_programs()
    agent = Agent(
        OpenAIResponsesModel("scripted"), tools=[task.stock, task.order], model_settings=state
    )

    run = agent.run(task.prompt, event_stream_handler=ignore if stream else None)

    task.check_programs(asyncio.run(run).output)
