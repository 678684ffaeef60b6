"""`callwright check`."""

import asyncio
import logging
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from callwright.commands import options
from callwright.config.loading import load_config


@click.command()
@options.option(
    "--upstream",
    metavar="URL",
    help="A Chat Completions server. Its key is read from CALLWRIGHT_UPSTREAM_API_KEY.",
)
@options.option("--model", metavar="NAME", help="The model to check, if the server has several.")
@options.config
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def check(config: Path | None, as_json: bool, **flags: Any) -> None:
    """Show what a model and its server support, and what Callwright does about the rest.

    It sends about a dozen short requests, and exits with 1 if no valid call can be had.
    """
    from tqdm import tqdm

    from callwright.commands.check.runner import run_check

    logging.disable(logging.WARNING)  # The report says what failed.
    settings = load_config(config, **flags)
    with tqdm(desc="Checking", unit=" features", leave=False, disable=None) as progress:
        report = asyncio.run(run_check(settings, progress.update))
    click.echo(msgspec.json.format(msgspec.json.encode(report)) if as_json else report.as_text())
    sys.exit(0 if report.works else 1)
