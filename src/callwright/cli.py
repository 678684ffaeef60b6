"""The command line. Each command parses, calls the library and prints."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from callwright.config import load_config
from callwright.errors import SetupError

Command = Callable[..., None]


def _option(name: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "CALLWRIGHT_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, show_envvar=True, **settings)


_upstream = _option(
    "--upstream",
    metavar="URL",
    help="A Chat Completions server, such as http://localhost:11434/v1. Its key is read from "
    "CALLWRIGHT_UPSTREAM_API_KEY. Without one, Callwright runs a model itself.",
)
_model = _option(
    "--model",
    metavar="NAME",
    help="The model that serves every request: a name on the upstream or, without one, a GGUF "
    "file or a Hugging Face repository.",
)
_config = _option("--config", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="callwright")
def commands() -> None:
    """A server for the OpenAI Responses API that gives any model reliable tool calling."""


@commands.command()
@_upstream
@_model
@_option("--host", metavar="ADDRESS", help="Where to listen. [default: 127.0.0.1]")
@_option("--port", type=int, help="0 picks a free one. [default: 8484]")
@_option("--store", metavar="PATH", help="The SQLite file. [default: in your data folder]")
@_config
def serve(config: Path | None, **flags: Any) -> None:
    """Serve the Responses API."""
    from callwright.server.app import serving
    from callwright.server.hosting import run_until_stopped

    def announce(base_url: str) -> None:
        click.echo(f"Callwright is listening on {base_url}\n")
        click.echo(f'    client = OpenAI(base_url="{base_url}", api_key="unused")\n')

    run_until_stopped(serving(load_config(config, **flags)), announce)


@commands.command()
@_upstream
@_model
def demo(**flags: Any) -> None:
    """Run function calls and a program through the official SDK, and show each step."""
    from callwright.demo import run_demo

    if not run_demo(load_config(**flags)):
        sys.exit(1)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        commands()
    except SetupError as error:
        sys.exit(f"Error: {error}")
