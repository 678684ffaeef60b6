"""The OpenAI Agents SDK: handoffs, every way of keeping state, and its built-in tools."""

import asyncio

import agents
import pytest
from openai import AsyncOpenAI
from support.shop import mcp

from callwright.testing import call

agents.set_tracing_disabled(True)


@pytest.fixture(params=["json", "sse", "websocket"])
def run(request):
    async def run_agent(agent, prompt, **options):
        async with AsyncOpenAI() as client:
            provider = agents.OpenAIProvider(
                openai_client=client, use_responses_websocket=request.param == "websocket"
            )
            options["run_config"] = agents.RunConfig(model_provider=provider)
            try:
                if request.param == "json":
                    return await agents.Runner.run(agent, prompt, **options)
                result = agents.Runner.run_streamed(agent, prompt, **options)
                async for _ in result.stream_events():
                    pass
                return result
            finally:
                await provider.aclose()

    return lambda *arguments, **options: asyncio.run(run_agent(*arguments, **options))


def agent(name="Buyer", **settings):
    return agents.Agent(name=name, model="scripted", instructions=f"You are {name}.", **settings)


@pytest.fixture
def buyer(task):
    return agent(tools=[agents.function_tool(task.stock), agents.function_tool(task.order)])


@pytest.mark.parametrize("state", ["client", "chain", "conversation", "session"])
def test_a_task(run, task, buyer, server, state):
    task.script()
    options = {
        "client": {},
        "chain": {"auto_previous_response_id": True},
        "conversation": {"conversation_id": server.client.conversations.create().id},
        "session": {"session": agents.OpenAIConversationsSession()},
    }

    task.check(run(buyer, task.prompt, **options[state]).final_output)


@pytest.mark.parametrize("kept_by", ["conversation_id", "session"])
def test_a_handoff_and_a_later_run_share_a_conversation(run, model, task, buyer, server, kept_by):
    model.replies(call("transfer_to_buyer"), call("stock", sku="tea"), "Two.", "You asked for tea.")
    chat = server.client.conversations.create().id

    def state():
        session = agents.OpenAIConversationsSession(conversation_id=chat)
        return {kept_by: session if kept_by == "session" else chat}

    first = run(agent("Triage", handoffs=[buyer]), "How much tea?", **state())
    run(first.last_agent, "What did I ask?", **state())

    assert (first.last_agent, first.final_output) == (buyer, "Two.")
    said = [one["content"] for one in model.requests[-1].messages]
    assert said[:2] + said[5:] == [
        "You are Buyer.",
        "How much tea?",
        "2",
        "Two.",
        "What did I ask?",
    ]
    assert len(server.client.conversations.items.list(chat).data) == 8


def test_a_session_that_compacts_itself(run, model):
    model.replies("Hello, Ada.", "The user is Ada.", "Ada.", "The user is still Ada.")
    items = agents.SQLiteSession("chat")

    for prompt in ("I am Ada.", "Who am I?"):
        session = agents.OpenAIResponsesCompactionSession(
            "chat", items, should_trigger_compaction=lambda _: True
        )
        answer = run(agent(), prompt, session=session).final_output

    assert answer == "Ada."
    assert model.requests[2].last_message.endswith("The user is Ada.\n\nWho am I?")


def test_the_shell_and_patch_tools(run, model):
    done = []

    class Editor:
        def create_file(self, operation):
            done.append((operation.path, agents.apply_diff("", operation.diff, mode="create")))

    def shell(request):
        done.append(request.data.action.commands)
        return "a.txt"

    def local_shell(request):
        done.append(request.data.action.command)
        return "b.txt"

    model.replies(
        call("shell", commands=["ls"]),
        call("apply_patch", type="create_file", path="b.txt", diff="+new"),
        call("local_shell", command=["ls", "-t"]),
        "Done.",
    )
    tools = [
        agents.ShellTool(executor=shell),
        agents.ApplyPatchTool(editor=Editor()),
        agents.LocalShellTool(executor=local_shell),
    ]

    assert run(agent(tools=tools), "Go.").final_output == "Done."
    assert done == [["ls"], ("b.txt", "new"), ["ls", "-t"]]
    assert model.requests[-1].last_message == "b.txt"


def test_a_tool_search_over_a_namespace(run, model, task):
    model.replies(call("search_tools", query="units left"), call("depot__stock", sku="tea"), "Two.")
    deferred = agents.function_tool(task.stock, defer_loading=True)
    depot = agents.tool_namespace(name="depot", description="The depot.", tools=[deferred])

    assert run(agent(tools=[*depot, agents.ToolSearchTool()]), "Go.").final_output == "Two."
    assert model.requests[-1].last_message == "2"


def test_a_hosted_mcp_call_is_approved(run, model, shop):
    model.replies(call("mcp__shop__ship", order=3), "Shipped.")
    tool = agents.HostedMCPTool(mcp(shop.url), on_approval_request=lambda _: {"approve": True})

    assert run(agent(tools=[tool]), "Ship it.").final_output == "Shipped."
    assert shop.calls == [("ship", {"order": 3})]
