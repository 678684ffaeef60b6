"""A function call with the plain SDK. The application keeps the history."""

import json

from openai import OpenAI

client = OpenAI(base_url="http://127.0.0.1:8484/v1", api_key="unused")
model = client.models.list().data[0].id
calendar = {"2026-04-02": ["09:00 Standup", "12:30 Design review", "16:00 Budget planning"]}
tools = [
    {
        "type": "function",
        "name": "get_calendar_events",
        "description": "Get the events in the user's calendar on a date (YYYY-MM-DD).",
        "parameters": {
            "type": "object",
            "properties": {"date": {"type": "string"}},
            "required": ["date"],
        },
    }
]

items = [{"role": "user", "content": "What is on my calendar on 2026-04-02?"}]
response = client.responses.create(model=model, tools=tools, input=items)
while calls := [item for item in response.output if item.type == "function_call"]:
    items += response.output
    for call in calls:
        events = json.dumps(calendar.get(json.loads(call.arguments)["date"], []))
        items.append({"type": "function_call_output", "call_id": call.call_id, "output": events})
    response = client.responses.create(model=model, tools=tools, input=items)
print(response.output_text or response.error)
