"""The servers that the operator names: in the config, or in the JSON that MCP clients share."""

import re
from pathlib import Path
from typing import Any

import json5
import msgspec
from msgspec import Struct

from callwright.config.settings import McpConfig, McpServerConfig
from callwright.errors import SetupError
from callwright.mcp import variables

_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')


class _ServersFile(Struct, rename="camel"):
    mcp_servers: dict[str, Any] | None = None
    servers: dict[str, Any] | None = None  # As VS Code names it.


def configured_servers(config: McpConfig) -> dict[str, McpServerConfig]:
    """With those that are disabled, which are left as they were written."""
    file = Path(config.servers_file).expanduser() if config.servers_file else None
    servers = (_read(file) if file else {}) | config.servers
    known = variables.of_editors(file) if file else {}
    return {
        name: server if server.disabled else variables.expanded(name, server, known)
        for name, server in servers.items()
    }


def _read(path: Path) -> dict[str, McpServerConfig]:
    place = f"{path} as JSON in UTF-8"
    try:
        file = msgspec.convert(_parse(path.read_text("utf-8-sig")), _ServersFile)
        if file.mcp_servers is None and file.servers is None:
            raise ValueError("it has no key `mcpServers` or `servers`")
        servers = {}
        for name, entry in ((file.servers or {}) | (file.mcp_servers or {})).items():
            place = f"the server '{name}' in {path}"
            servers[name] = msgspec.convert(entry, McpServerConfig)
            if entry.get("envFile") and not servers[name].disabled:
                raise ValueError("`envFile` is not read. Put its variables in `env`")
    except (OSError, ValueError, msgspec.ValidationError) as fault:
        raise SetupError(f"Cannot read {place}: {fault}".replace("<string>:", "line ")) from None
    return servers


def _parse(text: str) -> object:
    """JSON5 has comments and trailing commas, but would read `C:\\Users` as `C:Users`."""
    escaped = _BACKSLASH.sub(lambda found: found[1] or r"\\", text)
    value = json5.loads(escaped, allow_duplicate_keys=False)
    try:
        if escaped == text or value == json5.loads(text):
            return value
    except ValueError:
        pass
    raise ValueError("a backslash in a string must be written twice")
