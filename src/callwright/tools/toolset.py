"""One list of tools, compiled: a request's, an item's or an MCP server's."""

from typing import get_args

import msgspec
from msgspec import Raw, Struct

from callwright.errors import InvalidRequest, excerpt, unsupported
from callwright.protocol.decoding import decode
from callwright.protocol.items import ListedTool
from callwright.protocol.tools import (
    CustomTool,
    FunctionTool,
    McpServerTool,
    Namespace,
    ProgrammaticToolCalling,
    ToolSearch,
    ToolSpec,
)
from callwright.tools import names
from callwright.tools.built_in import McpTool
from callwright.tools.client import ClientCustomTool, ClientFunction
from callwright.tools.kinds import Group, Key, Tool
from callwright.tools.workspace import WorkspaceTool
from callwright.upstreams.interface import RUN_PROGRAM


class _Typed(Struct):
    type: str


_RAW_LIST = msgspec.json.Decoder[list[Raw] | None](list[Raw] | None)
_TYPED = msgspec.json.Decoder(_Typed)
_SPEC = msgspec.json.Decoder[ToolSpec](ToolSpec)
_LISTING = msgspec.json.Decoder(tuple[McpServerTool, list[ListedTool]])
_KNOWN_TYPES = {kind.__struct_config__.tag for kind in get_args(ToolSpec)}
_RESERVED = {ProgrammaticToolCalling: RUN_PROGRAM, ToolSearch: names.SEARCH_TOOLS}


class Toolset:
    def __init__(self, size: int) -> None:
        self.size = size  # Of the JSON that it was made from.
        self.tools: dict[Key, Tool] = {}
        self.servers: dict[str, tuple[McpServerTool, str]] = {}  # Each with its place.
        self.search: tuple[ToolSearch, str] | None = None
        self.has_programs = False
        self.lacks_web_search = False
        self.echo = Raw(b"[]")
        self._aliases: set[str] = set()

    @classmethod
    def declared(cls, source: bytes, at: str, max_tools: int) -> "Toolset":
        """From the JSON list that stands at the path `at` of a request."""
        toolset = cls(len(source))
        listed = decode(_RAW_LIST, source, at)
        specs = toolset._decode(listed or [], at, max_tools)
        toolset._aliases = {_RESERVED.get(type(spec), "") for spec in specs.values()}
        for param, spec in specs.items():
            toolset._declare(spec, None, param)
        public = [
            spec.without_secrets() if isinstance(spec, McpServerTool) else spec
            for spec in specs.values()
        ]
        toolset.echo = Raw(msgspec.json.encode(public))
        return toolset

    @classmethod
    def listed(cls, source: bytes) -> "Toolset":
        """From the JSON of an MCP server and its listing."""
        toolset = cls(len(source))
        server, listing = _LISTING.decode(source)
        for name, listed in {tool.name: tool for tool in listing}.items():
            alias = toolset._alias(None, names.mcp_name(server.server_label, name))
            toolset._add(McpTool(server, listed, alias), "tools")
        return toolset

    def _decode(self, listed: list[Raw], at: str, max_tools: int) -> dict[str, ToolSpec]:
        specs = {}
        count = 0
        for index, raw in enumerate(listed):
            param = f"{at}[{index}]"
            kind = decode(_TYPED, raw, param).type
            if kind.startswith("web_search"):  # Codex CLI offers it by default.
                self.lacks_web_search = True
            elif kind in _KNOWN_TYPES:
                specs[param] = spec = decode(_SPEC, raw, param)
                count += len(spec.tools) if isinstance(spec, Namespace) else 1
                count -= type(spec) in _RESERVED
            else:
                raise unsupported(f"tools of type '{excerpt(kind, 100)}'", f"{param}.type")
            if count > max_tools:
                message = f"The request has more than the limit of {max_tools} tools."
                raise InvalidRequest(message, param=at, code="array_above_max_length")
        return specs

    def _declare(self, spec: ToolSpec, group: Group | None, param: str) -> None:
        match spec:
            case FunctionTool():
                alias = self._alias(group, spec.name)
                self._add(ClientFunction(spec, group, alias, param), param)
            case CustomTool():
                alias = self._alias(group, spec.name)
                self._add(ClientCustomTool(spec, group, alias, param), param)
            case Namespace():
                group = Group(spec.name, spec.description or "")
                for index, member in enumerate(spec.tools):
                    self._declare(member, group, f"{param}.tools[{index}]")
            case McpServerTool():
                if spec.server_label in self.servers:
                    message = f"Two MCP servers have the label '{spec.server_label}'."
                    raise InvalidRequest(message, param=f"{param}.server_label")
                self.servers[spec.server_label] = spec, param
            case ToolSearch():
                self.search = spec, param
            case ProgrammaticToolCalling():
                self.has_programs = True
            case _:
                self._add(WorkspaceTool(spec, self._alias(None, spec.type), param), param)

    def _alias(self, group: Group | None, name: str) -> str:
        alias = names.alias(group.name if group else None, name, self._aliases)
        self._aliases.add(alias)
        return alias

    def _add(self, tool: Tool, param: str) -> None:
        if self.tools.setdefault(tool.key, tool) is not tool:
            raise two_tools_named(tool, f"{param}.name")


def two_tools_named(tool: Tool, param: str) -> InvalidRequest:
    return InvalidRequest(f"Two tools are named '{names.qualified(*tool.key)}'.", param=param)
