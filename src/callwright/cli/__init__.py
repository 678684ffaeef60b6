"""The command line. Each command parses, calls the library and prints.

A command imports the library only when it runs, so that `--help` and `serve` start quickly.
"""

import logging
import sys

import click

from callwright.cli.check import check
from callwright.cli.copy_store import copy_store
from callwright.cli.demo import demo
from callwright.cli.evaluate import evaluate
from callwright.cli.keys import keys
from callwright.cli.serve import serve
from callwright.errors import SetupError


@click.group(
    commands=[serve, demo, check, evaluate, keys, copy_store],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="callwright")
def commands() -> None:
    """A server for the OpenAI Responses API that gives any model reliable tool calling."""


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        commands()
    except SetupError as error:
        sys.exit(f"Error: {error}")
