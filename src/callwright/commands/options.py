"""The options that several commands share. Each has a `CALLWRIGHT_*` variable."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]


def option(name: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "CALLWRIGHT_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, show_envvar=True, **settings)


upstream = option(
    "--upstream",
    metavar="URL",
    help="A Chat Completions server, such as http://localhost:11434/v1. Its key is read from "
    "CALLWRIGHT_UPSTREAM_API_KEY. Without one, Callwright runs a model itself.",
)
model = option(
    "--model",
    metavar="NAME",
    help="The model that serves every request: a name on the upstream or, without one, a GGUF "
    "file or a Hugging Face repository.",
)
store = option(
    "--store",
    metavar="PATH|URL",
    help="A SQLite file, or postgresql://USER@HOST/DATABASE. [default: a file in your data folder]",
)
allow_mcp = option(
    "--allow-mcp",
    metavar="HOST[:PORT]",
    multiple=True,
    help="Let requests name this MCP server, although its address is private. Repeatable.",
)
mcp_servers = option(
    "--mcp-servers", metavar="FILE", help="MCP servers, as JSON with the key `mcpServers`."
)
config = option("--config", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file.")
