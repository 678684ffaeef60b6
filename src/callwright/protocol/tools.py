"""Tools and `tool_choice`, as a request declares them."""

import re
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from callwright.protocol.items import Tagged

JsonSchema = dict[str, Any]
Name = Annotated[str, Meta(min_length=1, max_length=256)]
CallerKind = Literal["direct", "programmatic"]

_ORIGIN = re.compile(r"^([^/]*//)?(?:[^/?#]*@)?([^/?#]*).*", re.DOTALL)


def mcp_name(server_label: str, name: str) -> str:
    return f"mcp__{server_label}__{name}"


class FunctionTool(Tagged, tag="function", omit_defaults=False):
    name: Name
    description: str | None = None
    parameters: JsonSchema | None = None
    strict: bool | None = None
    allowed_callers: list[CallerKind] | None = None
    output_schema: JsonSchema | None = None
    defer_loading: bool | UnsetType | None = UNSET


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
    defer_loading: bool | None = None


class Namespace(Tagged, tag="namespace", omit_defaults=False):
    name: Name
    tools: list[FunctionTool | CustomTool]
    description: str | None = ""


class ProgrammaticToolCalling(Tagged, tag="programmatic_tool_calling"):
    pass


class ToolSearch(Tagged, tag="tool_search"):
    execution: Literal["server", "client"] | None = None
    description: str | None = None
    parameters: JsonSchema | None = None


class ShellEnvironment(Struct, omit_defaults=True):
    type: Literal["local"]  # Callwright hosts no containers.
    skills: list[dict[str, Any]] | None = None


class ShellTool(Tagged, tag="shell"):
    environment: ShellEnvironment | None = None
    allowed_callers: list[CallerKind] | None = None


class LocalShellTool(Tagged, tag="local_shell"):
    pass


class ApplyPatchTool(Tagged, tag="apply_patch"):
    allowed_callers: list[CallerKind] | None = None


class McpFilter(Struct, omit_defaults=True):
    tool_names: list[str] | None = None
    read_only: bool | None = None


class McpApprovalRules(Struct, omit_defaults=True):
    always: McpFilter | None = None
    never: McpFilter | None = None


class McpServerTool(Tagged, tag="mcp"):
    server_label: Name
    server_url: str | None = None  # Without one, the label names a server of the operator's.
    server_description: str | None = None
    authorization: str | None = None
    headers: dict[str, str] | None = None
    allowed_tools: list[str] | McpFilter | None = None
    require_approval: Literal["always", "never"] | McpApprovalRules | None = None
    allowed_callers: list[CallerKind] | None = None
    defer_loading: bool | None = None
    connector_id: None = None
    tunnel_id: None = None
    # Our additions, since Messages sets these tool by tool.
    excluded_tools: list[str] | None = None
    defer_loading_of: dict[str, bool] | None = None

    def without_secrets(self) -> "McpServerTool":
        """Only the origin of the URL is left, since some servers keep a key in the path."""
        origin = self.server_url and _ORIGIN.sub(r"\1\2", self.server_url)
        return replace(self, server_url=origin, authorization=None, headers=None)


ToolSpec = (
    FunctionTool
    | CustomTool
    | Namespace
    | ShellTool
    | LocalShellTool
    | ApplyPatchTool
    | McpServerTool
    | ToolSearch
    | ProgrammaticToolCalling
)


class ToolSelector(Struct, omit_defaults=True):
    """Points at one tool or, with the type `allowed_tools`, at several."""

    type: str
    name: str | None = None
    namespace: str | None = None
    server_label: str | None = None
    mode: Literal["auto", "required"] | None = None
    tools: "list[ToolSelector] | None" = None


ToolChoice = Literal["auto", "none", "required"] | ToolSelector
