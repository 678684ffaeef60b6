"""Starts a server with a store that is thrown away, runs each flow, and judges the answers."""

import time

import click
import msgspec
import openai

from callwright.client.serving import serve
from callwright.commands.demo import flows, tasks
from callwright.config.settings import Config
from callwright.errors import SetupError

_CALENDAR = (tasks.calendar, tasks.calendar_mistake)
_INVENTORY = (tasks.inventory, tasks.inventory_mistake)
_FLOWS = (
    ("A function call, with state on the server", flows.state_on_server, *_CALENDAR),
    ("The same, with state in the client", flows.state_in_client, *_CALENDAR),
    ("A program that calls two tools", flows.program, *_INVENTORY),
)


def run_demo(config: Config) -> bool:
    """Whether every answer was right."""
    with serve(msgspec.to_builtins(config.upstream)) as client:
        base_url, model = str(client.base_url).removesuffix("/"), _first_model(client)
        click.echo(f"Model: {model}")
        right = 0
        for number, (title, flow, new_task, find_mistake) in enumerate(_FLOWS, 1):
            click.secho(f"\n{number}. {title}", bold=True)
            task, started = new_task(), time.monotonic()
            flows.show("user", task.question)
            try:
                answer = flow(base_url, model, task)
                flows.show("answer", answer)
                mistake = find_mistake(task, answer)
            except (flows.FlowFailed, openai.APIError) as fault:
                mistake = _cause(fault)
            right += not mistake
            verdict = f"Wrong: {mistake}" if mistake else "Right"
            seconds = time.monotonic() - started
            click.secho(f"  {verdict} ({seconds:.0f} s)", fg="red" if mistake else "green")
    click.secho(f"\n{right} of {len(_FLOWS)} flows gave the right answer.", bold=True)
    return right == len(_FLOWS)


def _first_model(client: openai.OpenAI) -> str:
    try:
        return client.models.list().data[0].id
    except (openai.APIError, IndexError) as fault:
        cause = (
            _cause(fault) if isinstance(fault, openai.APIError) else "The upstream has no model."
        )
        raise SetupError(f"{cause} Check --upstream, or name a model with --model.") from None


def _cause(fault: Exception) -> str:
    body = getattr(fault, "body", None)
    return str(body.get("message", fault) if isinstance(body, dict) else fault)
