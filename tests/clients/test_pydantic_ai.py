"""pydantic-ai's agent, on `OpenAIResponsesModel`."""

import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput, Tool, ToolOutput
from pydantic_ai.models.openai import OpenAICompaction, OpenAIResponsesModel
from support import inspector

from callwright.testing import call


class Report(BaseModel):
    units: int


@pytest.fixture
def run(stream):
    async def ignore(context, events):
        async for _ in events:
            pass

    def run(prompt, **settings):
        agent = Agent(OpenAIResponsesModel("scripted"), **settings)
        return asyncio.run(
            agent.run(prompt, event_stream_handler=ignore if stream else None)
        ).output

    return run


@pytest.mark.parametrize(
    "state", [{}, {"openai_store": False}, {"openai_previous_response_id": "auto"}]
)
def test_a_task(run, task, state):
    task.script()

    task.check(run(task.prompt, tools=[task.stock, task.order], model_settings=state))


def test_a_question_is_one_row_of_the_inspector(run, task, model, plain):
    model.replies(call("stock"), call("stock", sku="tea"), "Two.")

    run("How much tea?", tools=[task.stock])

    row = inspector.rows(plain)[0]
    assert (row["status"], row["turns"], row["calls"], row["reasks"]) == ("completed", 2, 1, 1)


@pytest.mark.parametrize(
    ("output", "reply"),
    [(NativeOutput, '{"units": 2}'), (ToolOutput, call("final_result", units=2))],
)
def test_a_typed_answer_after_a_call(run, task, model, output, reply):
    model.replies(call("stock", sku="tea"), reply)

    assert run("How much tea?", tools=[task.stock], output_type=output(Report)) == Report(units=2)


@pytest.mark.parametrize("mode", [{"token_threshold": 200}, {"message_count_threshold": 2}])
def test_compaction_in_both_its_modes(run, task, model, mode):
    model.replies(["Long. " * 200, call("stock", sku="tea")], "Summary.", "Two.")

    assert (
        run("How much tea?", tools=[task.stock], capabilities=[OpenAICompaction(**mode)]) == "Two."
    )
    assert "Summary." in model.requests[2].messages[0]["content"]


def test_a_deferred_tool_is_found(run, task, model):
    model.replies(call("search_tools", query="units left"), call("stock", sku="tea"), "Two.")

    assert run("How much tea?", tools=[Tool(task.stock, defer_loading=True)]) == "Two."
