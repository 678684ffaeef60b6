"""What came of an MCP request, in the terms of the Responses API."""

import json
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.mcp_content import Block, ImageBlock, TextBlock, output_of
from callwright.protocol.surrogates import mended

Json = dict[str, Any]

_NO_CONNECTION = -32000
_WRAPPERS = ({"result"}, {"content"})  # In which servers' SDKs repeat a plain result.
_canonical = msgspec.json.Encoder(order="sorted").encode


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
    blocks = _for_model(result) or [TextBlock("The tool failed.")]
    return {"type": "mcp_tool_execution_error", "content": msgspec.to_builtins(blocks)}


def output_from(result: Json, *, for_program: bool) -> str:
    return _for_program(result) if for_program else output_of(_for_model(result))


def _for_program(result: Json) -> str:
    """One text. Python's SDK sends no block for None, and a block for each member of a list."""
    if (structured := result.get("structuredContent")) is not None:
        return encode(structured)
    blocks = [_block(content) for content in result["content"]]
    texts = [block.text for block in blocks if isinstance(block, TextBlock)]
    if len(blocks) == 1 or len(texts) < len(blocks):
        return output_of(blocks)
    # No block may also be an empty list. Used as one, null throws, while [] would pass for true.
    return f"[{','.join(map(_as_member, texts))}]" if texts else "null"


def _as_member(text: str) -> str:
    """JSON stays as it was written, with every digit. `1.10` is no number's own spelling."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, dict | list) or text in (encode(value), repr(value)):
            return text
    return encode(text)


def _for_model(result: Json) -> list[Block]:
    """All that the result holds, once: structured content may repeat the blocks, or add to them."""
    contents, structured = result["content"], result.get("structuredContent")
    if structured is not None:
        texts = [content["text"] for content in contents if content["type"] == "text"]
        if not _is_told(structured, contents, texts):
            held = set(map(_canonical, _parts(structured)))
            news = [one for one in contents if not _is_among(one, held)]
            contents = [*news, {"type": "text", "text": encode(structured)}]
    return [block for content in contents for block in (*_source(content), _block(content))]


def _is_told(structured: object, contents: list[Json], texts: list[str]) -> bool:
    meanings = [structured]
    if isinstance(structured, dict) and set(structured) in _WRAPPERS:
        meanings += structured.values()
    values = [_value_in(text) for text in texts]
    tellings = [contents, "\n".join(texts), *texts, *values] if contents else []
    return any(
        meaning in tellings or _is_told_by_rows(meaning, texts, values) for meaning in meanings
    )


def _is_told_by_rows(rows: object, texts: list[str], values: list[object]) -> bool:
    if not (isinstance(rows, list) and 0 < len(rows) == len(texts)):
        return False
    return all(row in told for row, *told in zip(rows, texts, values, strict=True))


def _parts(structured: object) -> Iterator[object]:
    for part in structured.values() if isinstance(structured, dict) else [structured]:
        yield part
        yield from part if isinstance(part, list) else ()


def _is_among(content: Json, held: set[bytes]) -> bool:
    if content["type"] != "text":
        return False
    with suppress(*DECODE_FAULTS):
        if _canonical(msgspec.json.decode(content["text"])) in held:
            return True
    return _canonical(content["text"]) in held


def _value_in(text: str) -> object:
    """The JSON that a text is, or that it has after a heading or in a fence. Or else the text."""
    for start in sorted({0, text.find("{"), text.find("[")} - {-1}):
        with suppress(ValueError, RecursionError):
            rest = mended(text[start:].strip())
            value, end = json.JSONDecoder().raw_decode(rest)
            if isinstance(value, dict | list) or end == len(rest):
                return value
    return text


def _source(content: Json) -> list[Block]:
    uri = content.get("resource", {}).get("uri")
    return [TextBlock(f"[Resource {uri}]")] if uri else []


def _block(content: Json) -> Block:
    inner = content.get("resource", content)
    data, media_type = inner.get("data") or inner.get("blob"), inner.get("mimeType", "")
    if "text" in inner:
        return TextBlock(inner["text"])
    if not data:
        return TextBlock(encode(content))
    if media_type.startswith("image/"):
        return ImageBlock(data, media_type)
    with suppress(ValueError):  # Servers send a text file as a blob too.
        if "blob" in inner and "\0" not in (text := b64decode(data).decode()):
            return TextBlock(text)
    return TextBlock(f"[Data of type {media_type or 'unknown'}, which cannot be shown.]")
