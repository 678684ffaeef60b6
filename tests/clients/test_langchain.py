"""LangChain's agent, on `ChatOpenAI` with the Responses API."""

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI, custom_tool
from support.shop import trusted

from callwright.testing import call


@pytest.mark.parametrize("state", [{}, {"store": False}, {"use_previous_response_id": True}])
def test_a_task(task, stream, state):
    task.script()
    model = ChatOpenAI(model="scripted", use_responses_api=True, streaming=stream, **state)
    agent = create_agent(model, tools=[task.stock, task.order])

    messages = agent.invoke({"messages": [task.prompt]})["messages"]

    task.check(messages[-1].text)
    assert messages[1].usage_metadata["total_tokens"] == 15


def test_a_strict_tool_is_only_called_validly(model, task, stream):
    model.replies(call("order", sku="tea"), call("order", sku="tea", units="8"))
    chat = ChatOpenAI(model="scripted", use_responses_api=True, streaming=stream)

    (made,) = chat.bind_tools([task.order], strict=True).invoke("Order tea.").tool_calls

    assert made["args"] == {"sku": "tea", "units": 8}


def test_custom_and_mcp_tools(model, shop, stream):
    @custom_tool
    def shout(text: str) -> str:
        """Repeats a text, louder."""
        return text.upper()

    model.replies(call("mcp__shop__find", sku="a1"), call("shout", input="seven"), "Done.")
    chat = ChatOpenAI(model="scripted", use_responses_api=True, streaming=stream)
    agent = create_agent(chat, tools=[shout, trusted(shop.url)])

    assert agent.invoke({"messages": ["Go."]})["messages"][-1].text == "Done."
    assert [one["content"] for one in model.requests[2].messages[2::2]] == ['{"rows":[7]}', "SEVEN"]
