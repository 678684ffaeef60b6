"""Ten tasks of the demo's three kinds, which no prompt was tuned on, against a real model.

uv run python -m benchmarks.flows [FLAGS OF `callwright serve`]
"""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

import openai

from benchmarks.harness import Json, hardware, server_process
from callwright.commands.demo import flows
from callwright.commands.demo.flows import Task
from callwright.commands.demo.tasks import SAYS_ENOUGH, SAYS_SHORT


@dataclass
class Trial:
    flow: Callable[[str, str, Task], str]
    task: Task
    calls: list[tuple[str, Json]]  # Each must be made.
    facts: list[str]  # Each is a pattern that the answer must hold.
    denied: str | None = None  # And one that it must not.

    def is_right(self, answer: str) -> bool:
        return (
            all(call in self.task.calls for call in self.calls)
            and all(re.search(fact, answer, re.I) for fact in self.facts)
            and not (self.denied and re.search(self.denied, answer, re.I))
        )


def function(name: str, description: str, key: str) -> Json:
    parameters = {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}
    return {"type": "function", "name": name, "description": description, "parameters": parameters}


def lookup(
    flow: Callable[[str, str, Task], str],
    question: str,
    tool: Json,
    arguments: Json,
    rows: list[Json],
    instructions: str | None = None,
) -> Trial:
    """One call, and an answer that names the last field of every row."""
    name = tool["name"]
    answers = {name: lambda given: rows if given == arguments else []}
    facts = [re.escape([*row.values()][-1]) for row in rows]
    return Trial(flow, Task(question, [tool], answers, instructions), [(name, arguments)], facts)


Quantity = tuple[str, str, str, int]  # A tool's name and description, its field and the value.


def comparison(question: str, key: str, value: str, have: Quantity, need: Quantity) -> Trial:
    """A program with two calls, and an answer with the verdict and the difference."""
    tools, answers = [{"type": "programmatic_tool_calling"}], {}
    for name, description, field, amount in (have, need):
        result = {key: {"type": "string"}, field: {"type": "number"}}
        schema = {"type": "object", "properties": result, "required": list(result)}
        extras = {"allowed_callers": ["programmatic"], "output_schema": schema}
        tools.append(function(name, description, key) | extras)
        answers[name] = lambda given, field=field, amount=amount: (
            given | {field: amount if given == {key: value} else 0}
        )
    spare = have[-1] - need[-1]
    facts = [rf"\b{abs(spare)}\b", SAYS_ENOUGH if spare >= 0 else SAYS_SHORT]
    calls = [(name, {key: value}) for name in answers]
    denied = SAYS_SHORT if spare >= 0 else None
    return Trial(flows.program, Task(question, tools, answers), calls, facts, denied)


TRIALS = [
    lookup(
        flows.state_on_server,
        "Which meetings do I have on 2027-11-19?",
        function("list_meetings", "List the meetings on a day (YYYY-MM-DD).", "day"),
        {"day": "2027-11-19"},
        [{"at": "08:15", "subject": "Supplier call"}, {"at": "14:00", "subject": "Hiring panel"}],
        "Give a short overview.",
    ),
    lookup(
        flows.state_on_server,
        "What is in order A-7731?",
        function("fetch_order_lines", "Get the lines of an order.", "order_id"),
        {"order_id": "A-7731"},
        [
            {"quantity": 2, "product": "Desk lamp"},
            {"quantity": 1, "product": "Monitor arm"},
            {"quantity": 6, "product": "Notebook"},
        ],
        "List the products.",
    ),
    lookup(
        flows.state_on_server,
        "Who is on shift on 3 March 2028?",
        function("get_rota", "Get the shifts on a date (YYYY-MM-DD).", "date"),
        {"date": "2028-03-03"},
        [{"from": "06:00", "team": "Maintenance"}, {"from": "14:00", "team": "Packing"}],
        "Summarise the shifts.",
    ),
    lookup(
        flows.state_in_client,
        "Show me the departures from Utrecht.",
        function("departures", "Get the next trains that leave a station.", "station"),
        {"station": "Utrecht"},
        [
            {"time": "10:04", "to": "Arnhem"},
            {"time": "10:11", "to": "Leiden"},
            {"time": "10:26", "to": "Zwolle"},
        ],
    ),
    lookup(
        flows.state_in_client,
        "What does the canteen serve on 2026-09-30?",
        function("getMenu", "Get the canteen's dishes on a date (YYYY-MM-DD).", "date"),
        {"date": "2026-09-30"},
        [{"euros": 4, "dish": "Lentil soup"}, {"euros": 7, "dish": "Mushroom risotto"}],
    ),
    lookup(
        flows.state_in_client,
        "Are there open tickets for the project atlas?",
        function("open_tickets", "List a project's open tickets.", "project"),
        {"project": "atlas"},
        [{"id": 311, "title": "Login timeout"}, {"id": 340, "title": "Broken export"}],
    ),
    comparison(
        "Compare stock and orders for part_908.",
        "part",
        "part_908",
        ("count_stock", "Get the pieces in the warehouse for a part.", "pieces", 250),
        ("count_orders", "Get the pieces ordered for a part.", "ordered", 175),
    ),
    comparison(
        "Compare supply and demand for SKU-55B.",
        "sku",
        "SKU-55B",
        ("fetch_supply", "Get the units on hand for a SKU.", "on_hand", 18),
        ("fetch_demand", "Get the units wanted for a SKU.", "wanted", 47),
    ),
    comparison(
        "Does the budget of the project orion cover its costs?",
        "project",
        "orion",
        ("get_budget", "Get a project's budget.", "budget_euros", 900),
        ("get_costs", "Get a project's costs.", "cost_euros", 640),
    ),
    comparison(
        "Do we have enough licences for the team support?",
        "team",
        "support",
        ("licencesOwned", "Get the number of licences that a team owns.", "licences", 12),
        ("headcount", "Get the number of people in a team.", "people", 19),
    ),
]


def main() -> None:
    right = 0
    with server_process(*sys.argv[1:]) as server:
        model = openai.OpenAI(base_url=server.base_url, api_key="unused").models.list().data[0].id
        for trial in TRIALS:
            flows.show("user", trial.task.question)
            try:
                answer = trial.flow(server.base_url, model, trial.task)
            except (flows.FlowFailed, openai.APIError) as fault:
                print(f"Failed: {fault}\n")
                continue
            flows.show("answer", answer)
            right += trial.is_right(answer)
            print("Right\n" if trial.is_right(answer) else "Wrong\n")
    print(f"{right} of {len(TRIALS)} right, with {model} on {hardware()}")


if __name__ == "__main__":
    main()
