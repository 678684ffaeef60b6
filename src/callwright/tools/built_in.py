"""The tools that Callwright itself puts before a model: programs, search, and an MCP server's."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from callwright.protocol.items import Caller, Item, ListedTool, ToolSearchCall
from callwright.protocol.model import RUN_PROGRAM, Function
from callwright.protocol.tools import (
    CustomTool,
    FunctionTool,
    McpServerTool,
    Namespace,
    ProgrammaticToolCalling,
    ToolSearch,
    mcp_name,
)
from callwright.schema.validate import compile_leniently, compile_schema
from callwright.tools.names import BUILT_IN, SEARCH_TOOLS
from callwright.tools.tool import Group, Tool, one_string

_LONE_TOOLS_LISTED = 50
_SUMMARY_LENGTH = 160
_SEARCH = (
    "Find and load tools that you do not have yet. Describe what you need in a few words, or give "
    "a tool's name. The tools that it finds can be called from your next turn on."
)


class RunProgram(Tool):
    def __init__(self, description: str) -> None:
        function = Function(RUN_PROGRAM, description, one_string("code"))
        schema = compile_schema(function.parameters, RUN_PROGRAM, "tools")
        super().__init__(
            ProgrammaticToolCalling(), RUN_PROGRAM, function, schema, BUILT_IN, runner="sandbox"
        )

    def payload(self, arguments: str) -> str:
        return str(msgspec.json.decode(arguments)["code"])


class Search(Tool):
    def __init__(self, spec: ToolSearch, deferred: Sequence[Tool], param: str) -> None:
        parameters = (spec.parameters if spec.execution == "client" else None) or one_string(
            "query"
        )
        description = "\n".join([spec.description or _SEARCH, *_overview(deferred)])
        schema = compile_schema(parameters, "the tool search", f"{param}.parameters")
        function = Function(SEARCH_TOOLS, description, schema.source)
        super().__init__(spec, SEARCH_TOOLS, function, schema, BUILT_IN)
        self.runner = "client" if spec.execution == "client" else "search"

    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item:
        return ToolSearchCall(msgspec.json.decode(payload), call_id, "client")


class McpTool(Tool):
    def __init__(self, server: McpServerTool, listed: ListedTool, alias: str) -> None:
        group = Group(f"mcp__{server.server_label}", server.server_description or "")
        schema = compile_leniently(listed.input_schema)  # The client could not mend it.
        function = Function(alias, listed.description or "", schema.source)
        name = mcp_name(server.server_label, listed.name)
        super().__init__(server, name, function, schema, group=group, runner="mcp")
        self.server_label, self.own_name = server.server_label, listed.name
        self.is_read_only = listed.is_read_only
        self.callers = server.allowed_callers or self.callers
        self.output_schema = listed.output_schema and compile_leniently(listed.output_schema).source
        own_setting = (server.defer_loading_of or {}).get(listed.name)
        self.is_deferred = bool(server.defer_loading if own_setting is None else own_setting)


def definitions_of(tools: Sequence[Tool]) -> Raw:
    """What a search has found, as a list of tools: each inside its namespace or its server."""
    groups: dict[object, list[Tool]] = {}
    for tool in tools:
        groups.setdefault(tool.group or tool, []).append(tool)
    return Raw(msgspec.json.encode([_definition(members) for members in groups.values()]))


def _definition(members: list[Tool]) -> object:
    first = members[0]
    if isinstance(first.spec, McpServerTool):
        return replace(first.spec, allowed_tools=[one.own_name for one in members])
    specs = [one.spec for one in members if isinstance(one.spec, FunctionTool | CustomTool)]
    return Namespace(first.group.name, specs, first.group.description) if first.group else specs[0]


def _overview(deferred: Sequence[Tool]) -> list[str]:
    if not deferred:
        return []
    groups = Counter(tool.group for tool in deferred if tool.group)
    lines = [f"{len(deferred)} tools can be loaded."]
    lines += [
        _line(f"{one.name} ({count} tools)", one.description) for one, count in groups.items()
    ]
    lone = [tool.function for tool in deferred if not tool.group]
    if len(lone) <= _LONE_TOOLS_LISTED:
        lines += [_line(function.name, function.description) for function in lone]
    return lines


def _line(name: str, description: str) -> str:
    return f"- {name}: {' '.join(description.split())[:_SUMMARY_LENGTH]}".removesuffix(": ")
