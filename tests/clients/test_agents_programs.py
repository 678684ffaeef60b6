"""The OpenAI Agents SDK runs a program against Callwright, with only its base URL changed."""

import asyncio

import agents
import pytest
from openai import AsyncOpenAI
from pydantic import BaseModel

from callwright.testing import program

agents.set_tracing_disabled(True)

RESTOCK = """
const levels = await Promise.all(["tea", "rice", "salt"].map((sku) => tools.stock({sku})));
const ordered = [];
for (const {sku, units} of levels) if (units < 5) ordered.push(await tools.order({sku}));
return ordered;"""


class Stock(BaseModel):
    sku: str
    units: int


@pytest.fixture
def orders():
    return []


@pytest.fixture(params=["json", "sse"])
def run(request, server, model, orders):
    @agents.function_tool(allowed_callers=["programmatic"])
    def stock(sku: str) -> Stock:
        """Says how many units are left."""
        return Stock(sku=sku, units={"tea": 2, "rice": 40, "salt": 0}[sku])

    @agents.function_tool(allowed_callers=["programmatic"])
    def order(sku: str) -> str:
        orders.append(sku)
        return f"ordered {sku}"

    async def run_agent(store=None, **options):
        async with AsyncOpenAI(base_url=server.base_url, api_key="unused") as client:
            agent = agents.Agent(
                name="Buyer",
                model=agents.OpenAIResponsesModel("scripted", client),
                model_settings=agents.ModelSettings(store=store),
                tools=[agents.ProgrammaticToolCallingTool(), stock, order],
            )
            if request.param == "json":
                return await agents.Runner.run(agent, "Restock.", **options)
            result = agents.Runner.run_streamed(agent, "Restock.", **options)
            async for _ in result.stream_events():
                pass
            return result

    return lambda **options: asyncio.run(run_agent(**options))


@pytest.mark.parametrize("state", [{}, {"store": False}, {"auto_previous_response_id": True}])
def test_a_program_runs_over_several_rounds(run, model, orders, state):
    model.replies(program(RESTOCK), "Ordered tea and salt.")

    result = run(**state)

    assert result.final_output == "Ordered tea and salt."
    assert orders == ["tea", "salt"]
    assert (len(result.raw_responses), len(model.requests)) == (4, 2)
    assert "units: number" in model.requests[0].tools["run_program"]["description"]
    assert model.requests[1].last_message == '["ordered tea","ordered salt"]'


def test_a_program_that_fails_is_mended_in_the_same_run(run, model, orders):
    broken = "await tools.order({sku: 'tea'}); null.units"
    model.replies(program(broken), program("return tools.stock({sku: 'tea'})"), "Two are left.")

    result = run()

    assert result.final_output == "Two are left."
    assert orders == ["tea"]
    assert 'order({"sku":"tea"})' in model.requests[1].last_message
    assert model.requests[2].last_message == '{"sku":"tea","units":2}'
