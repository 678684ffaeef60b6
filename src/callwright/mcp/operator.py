"""The servers that the operator names: in the config, or in the JSON that MCP clients share."""

import os
import re
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from callwright.config.settings import McpConfig, McpServerConfig
from callwright.config.urls import is_web_url
from callwright.errors import SetupError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class _ServersFile(Struct, rename="camel"):
    mcp_servers: dict[str, msgspec.Raw] | None = None
    servers: dict[str, msgspec.Raw] = field(default_factory=dict)  # As VS Code names it.


def configured_servers(config: McpConfig) -> dict[str, McpServerConfig]:
    servers = (_read(Path(config.servers_file)) if config.servers_file else {}) | config.servers
    return {name: _expanded(name, one) for name, one in servers.items() if not one.disabled}


def _read(path: Path) -> dict[str, McpServerConfig]:
    place = str(path)
    try:
        file = msgspec.json.decode(path.expanduser().read_text("utf-8-sig"), type=_ServersFile)
        if file.mcp_servers is None and not file.servers:
            raise ValueError("it has no key `mcpServers`")
        servers = {}
        for name, entry in (file.servers | (file.mcp_servers or {})).items():
            place = f"the server '{name}' in {path}"
            servers[name] = msgspec.json.decode(entry, type=McpServerConfig)
    except (OSError, ValueError, msgspec.DecodeError) as fault:
        raise SetupError(f"Cannot read {place} as JSON in UTF-8: {fault}") from None
    return servers


def _expanded(name: str, server: McpServerConfig) -> McpServerConfig:
    def lookup(found: re.Match[str]) -> str:
        value: str | None = os.environ.get(found[1], found[2])
        if value is None:
            raise SetupError(f"The MCP server '{name}' needs the variable {found[1]}. Set it.")
        return value

    def expand(text: str) -> str:
        return _VARIABLE.sub(lookup, text)

    command, url = expand(server.command or "").strip(), expand(server.url or "")
    if not (command or is_web_url(url)):
        raise SetupError(f"The MCP server '{name}' needs a `command`, or an http or https `url`.")
    return replace(
        server,
        command=command or None,
        url=url or None,
        args=[expand(argument) for argument in server.args],
        env={key: expand(str(value)) for key, value in server.env.items()},
        headers={key: expand(value) for key, value in server.headers.items()},
    )
