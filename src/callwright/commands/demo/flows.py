"""Three ways to call tools. Each shows its steps, and returns the model's answer."""

import json
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import click
from openai import DefaultHttpxClient, OpenAI
from openai.types.responses import Response

_MAX_REQUESTS = 10


class FlowFailed(Exception):
    pass


@dataclass
class Task:
    question: str
    tools: list[Any]
    functions: dict[str, Callable[..., object]]
    instructions: str | None = None  # Sent with the results.
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)


def state_on_server(base_url: str, model: str, task: Task) -> str:
    client = _client(base_url)
    response = client.responses.create(model=model, tools=task.tools, input=task.question)
    for _ in range(_MAX_REQUESTS):
        if not (results := _run_calls(response, task)):
            return response.output_text
        response = client.responses.create(
            model=model,
            tools=task.tools,
            instructions=task.instructions,
            previous_response_id=response.id,
            input=results,
        )
    raise FlowFailed("the model kept calling tools")


def state_in_client(base_url: str, model: str, task: Task) -> str:
    client = _client(base_url)
    items: list[Any] = [{"role": "user", "content": task.question}]
    for _ in range(_MAX_REQUESTS):
        response = client.responses.create(model=model, tools=task.tools, input=items)
        if not (results := _run_calls(response, task)):
            return response.output_text
        items += [*response.output, *results]
    raise FlowFailed("the model kept calling tools")


def program(base_url: str, model: str, task: Task) -> str:
    """As an Azure application would: under /openai/v1, with a token provider, storing nothing."""
    client = _client(base_url.removesuffix("/v1") + "/openai/v1/", api_key=lambda: "unused")
    items: list[Any] = [{"role": "user", "content": task.question}]
    for _ in range(_MAX_REQUESTS):
        response = client.responses.create(model=model, tools=task.tools, input=items, store=False)
        results = _run_calls(response, task)
        if not results and response.output_text:
            return response.output_text
        items += [item.model_dump(exclude_none=True) for item in response.output] + results
    raise FlowFailed("the model gave no answer")


def show(label: str, text: str) -> None:
    body = textwrap.indent(text, " " * 11).lstrip()
    click.echo(f"  {click.style(f'{label:<8}', fg='cyan')} {body}")


def _run_calls(response: Response, task: Task) -> list[Any]:
    if response.status != "completed":
        cause = response.error.message if response.error else response.incomplete_details
        raise FlowFailed(f"the response is {response.status}: {cause}")
    results = []
    for item in response.output:
        if item.type == "program":
            show("program", item.code)
        elif item.type == "program_output":
            show("output", item.result)
        elif item.type == "message" and item.content and item.content[0].type == "refusal":
            raise FlowFailed(f"the model refused: {item.content[0].refusal}")
        elif item.type == "function_call":
            arguments = json.loads(item.arguments)
            task.calls.append((item.name, arguments))
            show("call", f"{item.name}({item.arguments})")
            output = json.dumps(task.functions[item.name](arguments))
            show("result", output)
            caller = {"caller": item.caller.model_dump()} if item.caller else {}
            results.append(
                {
                    "type": "function_call_output",
                    "call_id": item.call_id,
                    "output": output,
                    **caller,
                }
            )
    return results


def _client(base_url: str, api_key: str | Callable[[], str] = "unused") -> OpenAI:
    direct = DefaultHttpxClient(trust_env=False)  # A proxy would not find this machine.
    return OpenAI(base_url=base_url, api_key=api_key, http_client=direct)
