"""Tools and `tool_choice`, as a request declares them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from callwright.protocol.items import Tagged

JsonSchema = dict[str, Any]
Name = Annotated[str, Meta(min_length=1, max_length=256)]
CallerKind = Literal["direct", "programmatic"]


class FunctionTool(Tagged, tag="function", omit_defaults=False):
    name: Name
    description: str | None = None
    parameters: JsonSchema | None = None
    strict: bool | None = None
    allowed_callers: list[CallerKind] | None = None
    output_schema: JsonSchema | None = None


class FreeText(Tagged, tag="text"):
    pass


class Grammar(Tagged, tag="grammar"):
    syntax: Literal["lark", "regex"]
    definition: str


class CustomTool(Tagged, tag="custom"):
    name: Name
    description: str | None = None
    format: FreeText | Grammar | None = None
    allowed_callers: list[CallerKind] | None = None


class Namespace(Tagged, tag="namespace", omit_defaults=False):
    name: Name
    tools: list[FunctionTool | CustomTool]
    description: str = ""


class ProgrammaticToolCalling(Tagged, tag="programmatic_tool_calling"):
    pass


ToolSpec = FunctionTool | CustomTool | Namespace | ProgrammaticToolCalling


class ToolSelector(Struct, omit_defaults=True):
    """Points at one tool or, with the type `allowed_tools`, at several."""

    type: str
    name: str | None = None
    namespace: str | None = None
    mode: Literal["auto", "required"] | None = None
    tools: "list[ToolSelector] | None" = None


ToolChoice = Literal["auto", "none", "required"] | ToolSelector
