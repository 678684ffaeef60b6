"""The messages and content blocks that a client sends."""

from typing import Literal

from msgspec import Raw, Struct

from callwright.protocol.items import Tagged
from callwright.protocol.tools import Name


class Text(Tagged, tag="text"):
    text: str


class Source(Struct):
    type: Literal["base64", "url", "text", "content", "file"]
    media_type: str = ""
    data: str = ""
    url: str = ""
    content: "str | list[Text | Image]" = ""


class Image(Tagged, tag="image"):
    source: Source


class Document(Tagged, tag="document"):
    source: Source
    title: str | None = None
    context: str | None = None


class SearchResult(Tagged, tag="search_result"):
    source: str
    title: str
    content: list[Text]


class ToolReference(Tagged, tag="tool_reference"):
    tool_name: Name


Shown = Text | Image | Document | SearchResult


class Thinking(Tagged, tag="thinking"):
    thinking: str
    signature: str | None = None


class RedactedThinking(Tagged, tag="redacted_thinking"):
    data: str


class ToolUse(Tagged, tag="tool_use"):
    id: str
    name: str
    input: Raw

    @property
    def arguments(self) -> str:
        return bytes(self.input).decode(errors="replace")


class ToolResult(Tagged, tag="tool_result"):
    tool_use_id: str
    content: str | list[Shown | ToolReference] | None = None
    is_error: bool | None = None
    status: Literal["completed", "failed"] | None = None


class McpToolUse(ToolUse, tag="mcp_tool_use"):
    server_name: str


class McpToolResult(Tagged, tag="mcp_tool_result"):
    tool_use_id: str
    content: str | list[Text | Image] = ""
    is_error: bool | None = None


class _ServerInput(Struct):
    code: str = ""
    query: str = ""
    pattern: str = ""


class ServerToolUse(Tagged, tag="server_tool_use"):
    id: str
    name: Literal["code_execution", "tool_search_tool_bm25", "tool_search_tool_regex"]
    input: _ServerInput


class _Outcome(Struct):
    stdout: str = ""
    stderr: str = ""
    return_code: int = 1
    tool_references: list[ToolReference] = []


class CodeExecutionResult(Tagged, tag="code_execution_tool_result"):
    tool_use_id: str
    content: _Outcome


class ToolSearchResult(Tagged, tag="tool_search_tool_result"):
    tool_use_id: str
    content: _Outcome


class _AddedTool(Struct):
    type: Literal["tool_reference", "tool_definition"]
    name: Name | None = None
    definition: Raw = Raw(b"null")


class ToolAddition(Tagged, tag="tool_addition"):
    tool: _AddedTool


Hosted = McpToolUse | McpToolResult | ServerToolUse | CodeExecutionResult | ToolSearchResult
Block = Shown | Thinking | RedactedThinking | ToolUse | ToolResult | Hosted | ToolAddition


class _Settings(Struct):
    effort: str | None = None


class Turn(Struct, gc=False):
    role: Literal["user", "assistant", "system"]
    content: str | list[Block] = ""
    clear_at: str | None = None
    output_config: _Settings | None = None

    @property
    def blocks(self) -> list[Block]:
        return [Text(self.content)] if isinstance(self.content, str) else self.content

    @property
    def is_prefill(self) -> bool:
        """A reply with hosted tools is sent back as the last message when its turn was paused."""
        if self.role != "assistant" or any(isinstance(one, Hosted) for one in self.blocks):
            return False
        return any(isinstance(one, Text) and one.text.strip() for one in self.blocks)
