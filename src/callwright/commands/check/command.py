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
@options.mcp_servers
@options.allow_mcp
@options.config
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def check(config: Path | None, as_json: bool, **flags: Any) -> None:
    """Show what a model and its server support, and what Callwright does about the rest.

    It sends about a dozen short requests, and starts each configured MCP server. It exits with 1
    if no valid call can be had, or if an MCP server does not list its tools.
    """
    from tqdm import tqdm

    from callwright.commands.check.mcp_servers import check_mcp_servers
    from callwright.commands.check.runner import has_upstream, run_check

    logging.disable(logging.ERROR)  # The report says what failed.
    settings = load_config(config, **flags)
    servers = asyncio.run(check_mcp_servers(settings))
    works, found = not any(one.error for one in servers), {}
    if servers and not as_json:
        click.echo("\n".join(one.as_text() for one in servers) + "\n")
    if has_upstream(settings) or not servers:
        with tqdm(desc="Checking", unit=" features", leave=False, disable=None) as progress:
            report = asyncio.run(run_check(settings, progress.update))
        works, found = works and report.works, msgspec.structs.asdict(report)
        if not as_json:
            click.echo(report.as_text())
    if as_json:
        found |= {"mcp_servers": servers, "works": works}
        click.echo(msgspec.json.format(msgspec.json.encode(found)))
    sys.exit(0 if works else 1)
