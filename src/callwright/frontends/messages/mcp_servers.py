"""Messages names an MCP server twice: its address in `mcp_servers`, and its toolset in `tools`."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.decoding import decode
from callwright.protocol.tool_lists import Declared
from callwright.protocol.tools import McpServerTool, Name


class _Config(Struct, frozen=True):
    enabled: bool | None = None
    defer_loading: bool | None = None


class McpToolset(Struct):
    mcp_server_name: Name
    default_config: _Config | None = None
    configs: dict[str, _Config] | None = None
    tools: Any = None

    def __post_init__(self) -> None:
        if self.tools is not None:
            raise ValueError("Callwright does not support a pinned list of 'tools'")

    def as_spec(self) -> McpServerTool:
        default, configs = self.default_config or _Config(), (self.configs or {}).items()
        enabled = [name for name, one in configs if one.enabled]
        deferred = {name: one.defer_loading for name, one in configs}
        return McpServerTool(
            self.mcp_server_name,
            allowed_tools=enabled if default.enabled is False else None,
            excluded_tools=[name for name, one in configs if one.enabled is False] or None,
            defer_loading=default.defer_loading,
            defer_loading_of={name: one for name, one in deferred.items() if one is not None}
            or None,
        )


class _ToolConfiguration(Struct):
    enabled: bool | None = None
    allowed_tools: list[str] | None = None


class _Server(Struct):
    name: Name
    url: str | None = None  # Without one, the name is that of a server of the operator's.
    authorization_token: str | None = None
    tool_configuration: _ToolConfiguration | None = None


_SERVERS = msgspec.json.Decoder[list[_Server] | None](list[_Server] | None)


class McpServers:
    def __init__(self, source: Raw) -> None:
        listed = decode(_SERVERS, source, "mcp_servers")
        self._left = {f"mcp_servers[{index}]": one for index, one in enumerate(listed or ())}

    def take(self, spec: McpServerTool, at: str) -> Declared:
        """Gives a toolset its server."""
        for param, server in self._left.items():
            if server.name == spec.server_label:
                return param, _joined(spec, self._left.pop(param))
        name = excerpt(spec.server_label, 100)
        message = f"The toolset of '{name}' needs an entry of its own in 'mcp_servers'."
        raise InvalidRequest(message, param=at)

    def rest(self) -> Iterator[Declared]:
        for param, server in self._left.items():
            yield param, _joined(McpServerTool(server.name), server)


def _joined(spec: McpServerTool, server: _Server) -> McpServerTool:
    if limits := server.tool_configuration:
        allowed = [] if limits.enabled is False else limits.allowed_tools
        spec = spec if allowed is None else replace(spec, allowed_tools=allowed)
    token = server.authorization_token
    return replace(spec, server_url=server.url, authorization=token, require_approval="never")
