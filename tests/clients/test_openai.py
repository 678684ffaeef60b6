"""The `openai` package for Python, through its own helpers for parsing and streaming."""

import openai
import pytest
from pydantic import BaseModel


class Stock(BaseModel):
    sku: str


class Order(Stock):
    units: int


class Report(BaseModel):
    text: str


@pytest.mark.parametrize("store", [True, False])
def test_a_task_with_parsed_arguments_and_a_parsed_answer(task, stream, store):
    task.script(Report(text=task.answer).model_dump_json())
    client = openai.OpenAI()
    tools = [
        openai.pydantic_function_tool(one, name=one.__name__.lower()) for one in (Stock, Order)
    ]

    def ask(items):
        request = {"model": "scripted", "tools": tools, "text_format": Report, "store": store}
        if not stream:
            return client.responses.parse(input=items, **request)
        with client.responses.stream(input=items, **request) as events:
            return events.get_final_response()

    items = [{"role": "user", "content": task.prompt}]
    while not (response := ask(items)).output_parsed:
        items += response.output
        for made in (item for item in response.output if item.type == "function_call"):
            result = str(getattr(task, made.name)(**dict(made.parsed_arguments)))
            items.append(
                {"type": "function_call_output", "call_id": made.call_id, "output": result}
            )

    task.check(response.output_parsed.text, commentary="")
