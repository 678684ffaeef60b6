"""The three flows of the demo, through the official SDK."""

import pytest
from support.processes import run

from callwright.commands.demo import flows, tasks
from callwright.testing import call, program

EVENTS = "You have Team standup, Design review and Budget planning."
COMPARE = """
const [stock, demand] = await Promise.all([
  tools.get_inventory({sku: "sku_123"}), tools.get_demand({sku: "sku_123"})]);
return {spare: stock.available_units - demand.requested_units};
"""


@pytest.mark.parametrize("flow", [flows.state_on_server, flows.state_in_client])
def test_a_function_call_and_its_result(server, model, flow):
    model.replies(call("get_calendar_events", date="2026-04-02"), EVENTS)

    answer = flow(server.base_url, "openai.gpt-oss-120b", tasks.calendar())

    assert answer == EVENTS
    *_, question, assistant, result = model.requests[1].messages
    assert "2026-04-02" in question["content"]
    assert assistant["tool_calls"][0]["id"] == result["tool_call_id"]
    assert "Budget planning" in result["content"]


def test_a_program_whose_inner_calls_the_model_never_sees(server, model):
    model.replies(program(COMPARE), "Stock covers demand, with 11 to spare.")
    task = tasks.inventory()

    answer = flows.program(server.base_url, "my-deployment", task)

    assert "11" in answer
    assert [name for name, _ in task.calls] == ["get_inventory", "get_demand"]
    assert list(model.requests[0].tools) == ["run_program"]
    assert [message["role"] for message in model.requests[1].messages] == [
        "user",
        "assistant",
        "tool",
    ]
    assert model.requests[1].last_message == '{"spare":11}'


@pytest.mark.parametrize(
    ("last_answer", "exit_code", "verdict"),
    [
        ("Stock covers demand, with 11 to spare.", 0, "3 of 3"),
        ("Stock does not cover demand: 11 are missing.", 1, "2 of 3"),
        ("Stock covers demand, with 12 to spare.", 1, "2 of 3"),
    ],
)
def test_the_demo_judges_the_answers(upstream, last_answer, exit_code, verdict):
    model, url = upstream
    calendar = [call("get_calendar_events", date="2026-04-02"), EVENTS]
    model.replies(*calendar, *calendar, program(COMPARE), last_answer)

    result = run("demo", "--upstream", url)

    assert result.returncode == exit_code
    assert verdict in result.stdout
    assert "tools.get_demand" in result.stdout
