"""The `output` of an MCP call is a string. One with images is the JSON of MCP's content blocks."""

import msgspec

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.items import Content, InputImage, InputText, McpCall, Tagged


class TextBlock(Tagged, tag="text"):
    text: str


class ImageBlock(Tagged, tag="image", rename="camel"):
    data: str
    mime_type: str


Block = TextBlock | ImageBlock

_BLOCKS = msgspec.json.Decoder(list[Block])


def output_of(blocks: list[Block]) -> str:
    texts = [block.text for block in blocks if isinstance(block, TextBlock)]
    return "\n".join(texts) if len(texts) == len(blocks) else msgspec.json.encode(blocks).decode()


def outcome_of(call: McpCall) -> tuple[Content, bool]:
    """What came of a call, and whether that is a failure."""
    error = call.error
    if isinstance(error, dict):
        if content := _error_content(error.get("content")):
            return content, True
        error = error.get("message") or encode(error)
    if error or call.output is None:
        return str(error or "The call did not finish, and its outcome is unknown."), True
    return content_of(call.output), False


def _error_content(content: object) -> Content:
    """Of a failed call. Its blocks are ours, unless a client or another server wrote the item."""
    try:
        return content_of(output_of(msgspec.convert(content, list[Block])))
    except msgspec.ValidationError:
        blocks = content if isinstance(content, list) else [content] if content else []
        texts = [one.get("text", one) if isinstance(one, dict) else one for one in blocks]
        return "\n".join(one if isinstance(one, str) else encode(one) for one in texts)


def content_of(output: str) -> Content:
    try:
        blocks = _BLOCKS.decode(output) if output.startswith('[{"type":') else []
    except DECODE_FAULTS:
        return output
    if not any(isinstance(block, ImageBlock) for block in blocks):
        return output
    return [
        InputText(block.text)
        if isinstance(block, TextBlock)
        else InputImage(f"data:{block.mime_type};base64,{block.data}")
        for block in blocks
    ]
