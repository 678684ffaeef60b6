"""Tools and `tool_choice` of Messages."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from callwright.errors import excerpt, unsupported
from callwright.frontends.messages.mcp_servers import McpServers, McpToolset
from callwright.protocol.decoding import decode, missing_parameter
from callwright.protocol.encoding import encode
from callwright.protocol.tool_lists import ByReference, Declared, ToolList, WebSearch
from callwright.protocol.tools import (
    CallerKind,
    FunctionTool,
    JsonSchema,
    McpServerTool,
    Name,
    ProgrammaticToolCalling,
    ToolChoice,
    ToolSearch,
    ToolSelector,
    ToolSpec,
)

_DATE = re.compile(r"_\d{8}\Z")
# Both searches take words. The parameters only tell in which one's name a result must come.
_HOSTED: dict[str, ToolSpec | WebSearch] = {
    "code_execution": ProgrammaticToolCalling(),
    "tool_search_tool_bm25": ToolSearch("server"),
    "tool_search_tool_regex": ToolSearch("server", parameters={"required": ["pattern"]}),
    "web_search": WebSearch(is_echoed=True),
}


class _Typed(Struct):
    type: str | None = None


class _Custom(Struct):
    name: Name
    input_schema: JsonSchema
    description: str | None = None
    strict: bool | None = None
    defer_loading: bool | None = None
    allowed_callers: list[str] | None = None
    input_examples: list[Any] | None = None
    output_schema: JsonSchema | None = None  # Our addition, for programs.


class Choice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool | None = None


_PAIR = msgspec.json.Decoder(tuple[Raw, Raw])
_LIST = msgspec.json.Decoder[list[Raw] | None](list[Raw] | None)
_TYPED = msgspec.json.Decoder(_Typed)
_CUSTOM = msgspec.json.Decoder(_Custom)
_TOOLSET = msgspec.json.Decoder(McpToolset)


def tool_list(tools: Raw, mcp_servers: Raw, inherited: bytes | None) -> ToolList:
    if inherited and bytes(tools) == b"null":
        return ToolList(b"[%b,%b]" % (inherited, mcp_servers), decoder=_inherited)
    return ToolList(b"[%b,%b]" % (tools, mcp_servers), decoder=_declared)


def _declared(source: bytes, at: str) -> Iterator[Declared]:
    tools, given = decode(_PAIR, source, at)
    servers, listed = McpServers(given), decode(_LIST, tools, at)
    for index, raw in enumerate(listed or ()):
        param = f"{at}[{index}]"
        if decode(_TYPED, raw, param).type == "mcp_toolset":
            yield servers.take(decode(_TOOLSET, raw, param).as_spec(), param)
        else:
            yield param, decode_tool(raw, param)
    yield from servers.rest()
    yield at, ByReference()


def _inherited(source: bytes, at: str) -> Iterator[Declared]:
    """A stored response has no server's address or token, so each request brings those again."""
    tools, given = decode(_PAIR, source, at)
    servers = McpServers(given)
    for param, spec in ToolList(bytes(tools), at).decoded():
        if isinstance(spec, McpServerTool):
            yield servers.take(spec, param)
        else:
            yield param, _HOSTED["web_search"] if isinstance(spec, WebSearch) else spec
    yield from servers.rest()
    yield at, ByReference()


def decode_tool(raw: Raw, at: str) -> ToolSpec | WebSearch:
    kind = decode(_TYPED, raw, at).type or "custom"
    if kind == "custom":
        return _function(decode(_CUSTOM, raw, at))
    if (hosted := _HOSTED.get(_DATE.sub("", kind))) is None:
        raise unsupported(f"tools of type '{excerpt(kind, 100)}'", f"{at}.type")
    return hosted


def _function(tool: _Custom) -> FunctionTool:
    examples = [f"An example of its input: {encode(one)}" for one in tool.input_examples or ()]
    callers: list[CallerKind] = [
        "programmatic" if one.startswith("code_execution") else "direct"
        for one in tool.allowed_callers or ()
    ]
    return FunctionTool(
        tool.name,
        "\n".join(filter(None, [tool.description, *examples])),
        tool.input_schema,
        tool.strict,
        callers or None,
        tool.output_schema,
        tool.defer_loading,
    )


def choice_of(choice: Choice, tools: ToolList) -> ToolChoice:
    if choice.type != "tool":
        return "required" if choice.type == "any" else choice.type
    if choice.name is None:
        raise missing_parameter("tool_choice.name")
    hosted = _HOSTED.get(choice.name)
    if hosted is not None and any(spec == hosted for _, spec in tools.decoded()):
        return ToolSelector("web_search" if isinstance(hosted, WebSearch) else hosted.type)
    return ToolSelector("function", choice.name)


def searches_by_pattern(tools: Raw) -> bool:
    """Of the tools as a response has them."""
    return msgspec.json.encode(_HOSTED["tool_search_tool_regex"]) in bytes(tools)
