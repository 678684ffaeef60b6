"""Mends what servers get wrong, for which the SDK would refuse a whole answer."""

from functools import partial
from typing import TYPE_CHECKING, Any

from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from callwright.concurrency.offload import offload
from callwright.mcp.listing import readable_tools
from callwright.mcp.results import Json
from callwright.protocol.encoding import encode

if TYPE_CHECKING:
    from mcp.client import MCPMessage, SendNext

_KNOWN_BLOCKS = ("text", "image", "audio", "resource", "resource_link")


async def lenient(message: "MCPMessage", send: "SendNext") -> Any:
    result = await send(message)
    is_modern = message.context.protocol_version in MODERN_PROTOCOL_VERSIONS
    match message.method, result:
        case "tools/list", {"tools": list(tools)}:
            result["tools"] = await offload(partial(readable_tools, tools, is_modern=is_modern))
        case "tools/call", dict() if not is_modern:  # Modern versions allow any JSON as a result.
            mend_result(result)
        case "initialize", dict():
            result["serverInfo"] = {"name": "", "version": ""} | (result.get("serverInfo") or {})
    return result


def mend_result(result: Json) -> None:
    blocks = result.get("content") or []
    if not isinstance(result.get("structuredContent"), dict | None):
        blocks = blocks or [encode(result["structuredContent"])]
        del result["structuredContent"]
    result["content"] = [_block(one) for one in (blocks if isinstance(blocks, list) else [blocks])]


def _block(block: object) -> object:
    if isinstance(block, dict) and block.get("type") in _KNOWN_BLOCKS:
        return block
    return {"type": "text", "text": block if isinstance(block, str) else encode(block)}
