"""`callwright serve`."""

import logging
from pathlib import Path
from typing import Any

import click

from callwright.cli import options
from callwright.cli.options import option
from callwright.config import load_config


@click.command()
@options.upstream
@options.model
@option("--host", metavar="ADDRESS", help="Where to listen. [default: 127.0.0.1]")
@option("--port", type=int, help="0 picks a free one. [default: 8484]")
@option("--store", metavar="PATH", help="The SQLite file. [default: in your data folder]")
@option(
    "--allow-mcp",
    metavar="HOST[:PORT]",
    multiple=True,
    help="Let requests name this MCP server, although its address is private. Repeatable.",
)
@option("--mcp-servers", metavar="FILE", help="MCP servers, as JSON with the key `mcpServers`.")
@options.config
def serve(config: Path | None, **flags: Any) -> None:
    """Serve the Responses API."""
    from callwright.server.app import serving
    from callwright.server.hosting import run_until_stopped

    def announce(base_url: str) -> None:
        click.echo(f"Callwright is listening on {base_url}\n")
        click.echo(f'    client = OpenAI(base_url="{base_url}", api_key="unused")\n')

    logging.getLogger("callwright.audit").setLevel(logging.INFO)
    run_until_stopped(serving(load_config(config, **flags)), announce)
