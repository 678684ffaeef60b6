"""LangChain's agent, on `ChatOpenAI` with the Responses API."""

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from callwright.testing import call


@pytest.mark.parametrize("state", [{}, {"store": False}, {"use_previous_response_id": True}])
def test_a_task(task, stream, state):
    task.script(with_mistakes=False)
    model = ChatOpenAI(model="scripted", use_responses_api=True, streaming=stream, **state)
    agent = create_agent(model, tools=[task.stock, task.order])

    messages = agent.invoke({"messages": [task.prompt]})["messages"]

    task.check(messages[-1].text)
    assert messages[-1].usage_metadata["total_tokens"] == 15


def test_a_strict_tool_is_only_called_validly(model, task, stream):
    model.replies(call("order", sku="tea"), call("order", sku="tea", units="8"))
    chat = ChatOpenAI(model="scripted", use_responses_api=True, streaming=stream)

    (made,) = chat.bind_tools([task.order], strict=True).invoke("Order tea.").tool_calls

    assert made["args"] == {"sku": "tea", "units": 8}
