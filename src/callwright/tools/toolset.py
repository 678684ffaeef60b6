"""One list of tools, compiled: a request's, an item's or an MCP server's."""

import msgspec
from msgspec import Raw

from callwright.concurrency.offload import expect
from callwright.errors import InvalidRequest
from callwright.protocol.items import ListedTool
from callwright.protocol.model import RUN_PROGRAM
from callwright.protocol.tool_lists import ByReference, ToolList, WebSearch
from callwright.protocol.tools import (
    CustomTool,
    FunctionTool,
    McpServerTool,
    Namespace,
    ProgrammaticToolCalling,
    ToolSearch,
    ToolSpec,
    mcp_name,
)
from callwright.schema.cost import footprint
from callwright.tools import names
from callwright.tools.built_in import McpTool
from callwright.tools.client import ClientCustomTool, ClientFunction
from callwright.tools.shell_and_patch import ShellOrPatchTool
from callwright.tools.tool import Group, Key, Tool

_LISTING = msgspec.json.Decoder(tuple[McpServerTool, list[ListedTool]])
_RESERVED = {ProgrammaticToolCalling: RUN_PROGRAM, ToolSearch: names.SEARCH_TOOLS}
_SECONDS_PER_BYTE = 0.3e-6
_OWN_BYTES = 4096


class Toolset:
    def __init__(self, source: bytes) -> None:
        self.seconds = len(source) * _SECONDS_PER_BYTE  # To compile it, or to declare its tools.
        expect(self.seconds)
        self.footprint = _OWN_BYTES + footprint(source)
        self.tools: dict[Key, Tool] = {}
        self.servers: dict[str, tuple[McpServerTool, str]] = {}  # Each with its place.
        self.search: tuple[ToolSearch, str] | None = None
        self.has_programs = False
        self.lacks_web_search = False
        self.loads_by_reference = False
        self.echo = Raw(b"[]")
        self._echoes_web_search = False
        self._aliases: set[str] = set()

    @classmethod
    def declared(cls, listed: ToolList, max_tools: int) -> "Toolset":
        toolset = cls(listed.source)
        specs = toolset._specs_in(listed, max_tools)
        toolset._aliases = {_RESERVED.get(type(spec), "") for spec in specs.values()}
        for param, spec in specs.items():
            toolset._declare(spec, None, param)
        public: list[object] = [
            spec.without_secrets() if isinstance(spec, McpServerTool) else spec
            for spec in specs.values()
        ]
        if toolset._echoes_web_search:
            public.append(WebSearch())
        toolset.echo = Raw(msgspec.json.encode(public))
        return toolset

    @classmethod
    def listed(cls, source: bytes) -> "Toolset":
        """From the JSON of an MCP server and its listing."""
        toolset = cls(source)
        server, listing = _LISTING.decode(source)
        for name, listed in {tool.name: tool for tool in listing}.items():
            alias = toolset._alias(None, mcp_name(server.server_label, name))
            toolset._add(McpTool(server, listed, alias), "tools")
        return toolset

    def _specs_in(self, listed: ToolList, max_tools: int) -> dict[str, ToolSpec]:
        specs = {}
        count = 0
        for param, spec in listed.decoded():
            if isinstance(spec, WebSearch):
                self.lacks_web_search, self._echoes_web_search = True, spec.is_echoed
                continue
            if isinstance(spec, ByReference):
                self.loads_by_reference = True
                continue
            specs[param] = spec
            count += len(spec.tools) if isinstance(spec, Namespace) else 1
            count -= type(spec) in _RESERVED
            if count > max_tools:
                message = f"The request has more than the limit of {max_tools} tools."
                raise InvalidRequest(message, param=listed.at, code="array_above_max_length")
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
                self._add(ShellOrPatchTool(spec, self._alias(None, spec.type), param), param)

    def _alias(self, group: Group | None, name: str) -> str:
        alias = names.alias(group.name if group else None, name, self._aliases)
        self._aliases.add(alias)
        return alias

    def _add(self, tool: Tool, param: str) -> None:
        expect()
        self.footprint += tool.schema.footprint
        if self.tools.setdefault(tool.key, tool) is not tool:
            raise two_tools_named(tool, f"{param}.name")


def two_tools_named(tool: Tool, param: str) -> InvalidRequest:
    return InvalidRequest(f"Two tools are named '{names.qualified(*tool.key)}'.", param=param)
