"""What came of an MCP request, in the terms of the Responses API."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.mcp_content import Block, ImageBlock, TextBlock, output_of

Json = dict[str, Any]

_NO_CONNECTION = -32000
_WRAPPERS = ({"result"}, {"content"})  # In which servers' SDKs repeat a plain result.


@dataclass
class McpFault(Exception):
    code: int
    problem: str
    status: int | None = None  # If HTTP refused it.
    may_have_run: bool = False

    @classmethod
    def unreached(cls, problem: str) -> "McpFault":
        return cls(_NO_CONNECTION, problem)

    @classmethod
    def lost(cls, problem: str) -> "McpFault":
        return cls(_NO_CONNECTION, problem, may_have_run=True)

    def as_error(self, label: str, *, is_unknown: bool) -> Json:
        message = f"The call to the MCP server '{label}' failed: {self.problem}."
        if is_unknown:
            message += " The outcome is unknown: the tool may have run."
        kind = "http_error" if self.status else "mcp_protocol_error"
        return {"type": kind, "code": self.code, "message": message}


def execution_error(result: Json) -> Json:
    return {"type": "mcp_tool_execution_error", "content": result["content"] or _as_text(result)}


def output_from(result: Json, *, for_program: bool) -> str:
    """A program gets the structured content, if any. A model gets all, but nothing twice."""
    structured = result.get("structuredContent")
    if structured is not None and for_program:
        return encode(structured)
    blocks = [_block(content) for content in result["content"]]
    if structured is not None and not (blocks and _repeats(structured, output_of(blocks))):
        blocks.append(TextBlock(encode(structured)))
    return output_of(blocks)


def _as_text(result: Json) -> list[Json]:
    return [{"type": "text", "text": output_from(result, for_program=False) or "The tool failed."}]


def _repeats(structured: object, text: str) -> bool:
    if isinstance(structured, dict) and set(structured) in _WRAPPERS:
        return True
    with suppress(*DECODE_FAULTS):
        return bool(msgspec.json.decode(text) == structured)
    return False


def _block(content: Json) -> Block:
    inner = content.get("resource", content)
    data, media_type = inner.get("data") or inner.get("blob"), inner.get("mimeType", "")
    if "text" in inner:
        return TextBlock(inner["text"])
    if data and media_type.startswith("image/"):
        return ImageBlock(data, media_type)
    if data:
        return TextBlock(f"[Data of type {media_type or 'unknown'}, which cannot be shown.]")
    return TextBlock(encode(content))
