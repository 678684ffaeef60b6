"""The `callwright` command."""

import logging
import sys

import click

from callwright.commands.check.command import check
from callwright.commands.copy_store import copy_store
from callwright.commands.demo.command import demo
from callwright.commands.evaluation.command import evaluate
from callwright.commands.keys import keys
from callwright.commands.serve import serve
from callwright.commands.usage import usage
from callwright.errors import SetupError


@click.group(
    commands=[serve, demo, check, evaluate, keys, usage, copy_store],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="callwright")
def commands() -> None:
    """A server for the OpenAI and Anthropic APIs that gives any model reliable tool calling."""


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        commands()
    except SetupError as error:
        sys.exit(f"Error: {error}")
