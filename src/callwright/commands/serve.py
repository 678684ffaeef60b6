"""`callwright serve`."""

from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from callwright.commands import options
from callwright.commands.options import option
from callwright.config.loading import load_config
from callwright.config.settings import ProgramsMode


@click.command()
@options.upstream
@options.model
@option(
    "--programs",
    type=click.Choice(get_args(ProgramsMode), case_sensitive=False),
    help="When the model writes programs: if a request asks, whenever it likes, or for all of "
    "its work with tools. [default: asked]",
)
@option("--host", metavar="ADDRESS", help="Where to listen. [default: 127.0.0.1]")
@option("--port", type=int, help="0 picks a free one. [default: 8484]")
@options.store
@option(
    "--record-all",
    is_flag=True,
    default=None,
    help="Store unstored requests too, for the inspector alone.",
)
@option("--workers", type=int, metavar="N", help="How many processes serve. [default: 1]")
@options.allow_mcp
@options.mcp_servers
@option(
    "--log-level",
    type=click.Choice(["info", "warning", "error"], case_sensitive=False),
    help="With info, each request gets a line. [default: warning]",
)
@options.config
def serve(config: Path | None, **flags: Any) -> None:
    """Serve the Responses, Chat Completions and Messages APIs."""
    from callwright.server.app import serving
    from callwright.server.hosting import run_until_stopped
    from callwright.server.workers import run_workers
    from callwright.telemetry.audit import STANDARD_ERROR
    from callwright.telemetry.logs import log_as_json

    settings = load_config(config, **flags)
    settings.audit.file = settings.audit.file or STANDARD_ERROR
    log_as_json(settings.log_level)
    announce = partial(_announce, records_all=settings.record_all)
    if settings.workers > 1:
        run_workers(settings, announce)
    else:
        run_until_stopped(serving(settings), announce)


def _announce(base_url: str, *, records_all: bool) -> None:
    recording = "It records every request, even with store: false (--record-all).\n" * records_all
    click.echo(
        f"Callwright is listening on {base_url}\n"
        f"The inspector is at {base_url.removesuffix('v1')}\n{recording}\n"
        "    from openai import OpenAI\n"
        f'    client = OpenAI(base_url="{base_url}", api_key="your key, if you made any")\n'
        '    print(client.responses.create(model="MODEL", input="Hello").output_text)\n'
    )
