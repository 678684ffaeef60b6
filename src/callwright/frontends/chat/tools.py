"""Tools and `tool_choice` of Chat Completions, where each nests its fields under its type."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from callwright.protocol.decoding import decode, missing_parameter
from callwright.protocol.items import Tagged
from callwright.protocol.tool_lists import Declared
from callwright.protocol.tools import (
    CustomTool,
    FreeText,
    FunctionTool,
    Grammar,
    JsonSchema,
    Name,
    ToolChoice,
    ToolSelector,
)


class _Function(Struct):
    name: Name
    description: str | None = None
    parameters: JsonSchema | None = None
    strict: bool | None = None
    output_schema: JsonSchema | None = None  # Our addition, for kept programs.


class _GrammarFormat(Tagged, tag="grammar"):
    grammar: Grammar


class _Custom(Struct):
    name: Name
    description: str | None = None
    format: FreeText | _GrammarFormat | None = None


class _Nesting(Struct):
    function: _Function | None = None
    custom: _Custom | None = None


class _Tool(_Nesting):
    type: Literal["function", "custom"] = "function"


class _Allowed(Struct):
    tools: list[_Tool]
    mode: Literal["auto", "required"] = "auto"


class _Selector(_Nesting):
    type: Literal["function", "custom", "allowed_tools"] = "function"
    allowed_tools: _Allowed | None = None


Choice = Literal["auto", "none", "required"] | _Selector

_TOOLS = msgspec.json.Decoder[list[_Tool] | None](list[_Tool] | None)


def decode_tools(source: bytes, at: str) -> Iterator[Declared]:
    listed = decode(_TOOLS, source, at)
    for index, tool in enumerate(listed or ()):
        param, given = f"{at}[{index}].{tool.type}", _nested(tool, f"{at}[{index}]")
        if isinstance(given, _Function):
            yield param, FunctionTool(**msgspec.structs.asdict(given))
        else:
            grammar = given.format.grammar if isinstance(given.format, _GrammarFormat) else None
            yield param, CustomTool(given.name, given.description, grammar)


def choice_of(choice: Choice | None) -> ToolChoice | None:
    if not isinstance(choice, _Selector):
        return choice
    if choice.type != "allowed_tools":
        return _selector(choice, "tool_choice")
    at = "tool_choice.allowed_tools"
    if not (allowed := choice.allowed_tools):
        raise missing_parameter(at)
    tools = [_selector(one, f"{at}.tools[{index}]") for index, one in enumerate(allowed.tools)]
    return ToolSelector("allowed_tools", mode=allowed.mode, tools=tools)


def _selector(tool: _Tool | _Selector, at: str) -> ToolSelector:
    return ToolSelector(tool.type, _nested(tool, at).name)


def _nested(tool: _Tool | _Selector, at: str) -> _Function | _Custom:
    if given := tool.function if tool.type == "function" else tool.custom:
        return given
    raise missing_parameter(f"{at}.{tool.type}")
