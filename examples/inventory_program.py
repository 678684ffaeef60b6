"""A program with the plain SDK, as an Azure application would write it. Nothing is stored."""

import json
import sys

from openai import OpenAI

client = OpenAI(base_url="http://127.0.0.1:8484/openai/v1/", api_key=lambda: "unused")
model = client.models.list().data[0].id
units = {
    "get_inventory": ("available_units", {"sku_123": 42}),
    "get_demand": ("requested_units", {"sku_123": 31}),
}


def record(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return schema | {"additionalProperties": False}


tools = [{"type": "programmatic_tool_calling"}] + [
    {
        "type": "function",
        "name": name,
        "description": f"Get the {field.replace('_', ' ')} of a SKU.",
        "strict": True,
        "allowed_callers": ["programmatic"],
        "parameters": record(sku={"type": "string"}),
        "output_schema": record(sku={"type": "string"}, **{field: {"type": "number"}}),
    }
    for name, (field, _) in units.items()
]

items = [{"role": "user", "content": "Compare inventory and demand for sku_123."}]
for _ in range(10):
    response = client.responses.create(model=model, tools=tools, input=items, store=False)
    if response.status != "completed":
        sys.exit(f"The response is {response.status}: {response.error}")
    items += [item.model_dump(exclude_none=True) for item in response.output]
    calls = [item for item in response.output if item.type == "function_call"]
    for call in calls:
        sku, (field, counts) = json.loads(call.arguments)["sku"], units[call.name]
        output = json.dumps({"sku": sku, field: counts.get(sku, 0)})
        answer = {"type": "function_call_output", "call_id": call.call_id, "output": output}
        items.append(answer | {"caller": call.caller})
    if not calls and response.output_text:
        print(response.output_text)
        break
else:
    sys.exit("The model gave no answer.")
