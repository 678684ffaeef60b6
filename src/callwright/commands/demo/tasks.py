"""The demo's tools and questions, and how it tells a right answer from a wrong one."""

import re
from typing import Any

from callwright.commands.demo.flows import Task

_DATE = "2026-04-02"
_EVENTS = [
    {"time": "09:00", "title": "Team standup"},
    {"time": "12:30", "title": "Design review"},
    {"time": "16:00", "title": "Budget planning"},
]
_SKU = "sku_123"
_AVAILABLE, _REQUESTED = 42, 31
_SAYS_ENOUGH = r"enough|cover|surplus|spare|exceed|sufficient|more than|left over|excess"
_SAYS_SHORT = (
    r"(?<!no )(shortage|shortfall|deficit)|insufficient|missing|(not|n't) (have )?(enough|cover)"
)


def calendar() -> Task:
    tool = {
        "type": "function",
        "name": "get_calendar_events",
        "description": "Get the events in the user's calendar on a date (YYYY-MM-DD).",
        "parameters": {
            "type": "object",
            "properties": {"date": {"type": "string"}},
            "required": ["date"],
        },
    }
    return Task(
        f"What is on my calendar on {_DATE}?",
        [tool],
        {"get_calendar_events": lambda given: _EVENTS if given["date"] == _DATE else []},
        instructions="Summarise the events.",
    )


def calendar_mistake(task: Task, answer: str) -> str | None:
    missing = [event["title"] for event in _EVENTS if event["title"].lower() not in answer.lower()]
    return f"the answer leaves out {', '.join(missing)}" if missing else None


def inventory() -> Task:
    def units(field: str, count: int) -> Any:
        return lambda given: {"sku": given["sku"], field: count if given["sku"] == _SKU else 0}

    return Task(
        f"Compare inventory and demand for {_SKU}. How many units are to spare?",
        [
            {"type": "programmatic_tool_calling"},
            _by_sku("get_inventory", "Get the units in stock for a SKU.", "available_units"),
            _by_sku("get_demand", "Get the units requested for a SKU.", "requested_units"),
        ],
        {
            "get_inventory": units("available_units", _AVAILABLE),
            "get_demand": units("requested_units", _REQUESTED),
        },
    )


def inventory_mistake(task: Task, answer: str) -> str | None:
    spare = _AVAILABLE - _REQUESTED
    if any((name, {"sku": _SKU}) not in task.calls for name in task.functions):
        return f"the program did not call both tools for {_SKU}"
    says_enough = re.search(_SAYS_ENOUGH, answer, re.I) and not re.search(_SAYS_SHORT, answer, re.I)
    if not says_enough or not re.search(rf"\b{spare}\b", answer):
        return f"the answer should say that stock covers demand, with {spare} units to spare"
    return None


def _by_sku(name: str, description: str, field: str) -> dict[str, Any]:
    def closed(properties: dict[str, Any]) -> dict[str, Any]:
        fields = {"properties": properties, "required": list(properties)}
        return {"type": "object", **fields, "additionalProperties": False}

    return {
        "type": "function",
        "name": name,
        "description": description,
        "strict": True,
        "allowed_callers": ["programmatic"],
        "parameters": closed({"sku": {"type": "string"}}),
        "output_schema": closed({"sku": {"type": "string"}, field: {"type": "number"}}),
    }
