"""Decodes the items that a client sends, and refuses content that no model could be shown."""

import msgspec
from msgspec import Raw, Struct

from callwright.errors import InvalidRequest
from callwright.protocol.decoding import DECODE_FAULTS, decode, explain
from callwright.protocol.items import (
    AdditionalTools,
    CompactionTrigger,
    CustomToolCallOutput,
    FunctionCallOutput,
    InputFile,
    InputImage,
    Item,
    Message,
    Part,
    Tagged,
    ToolSearchOutput,
)


class ItemReference(Tagged, tag="item_reference"):
    id: str


class _Head(Struct):
    type: str | None = None
    id: str | None = None
    role: str | None = None
    content: Raw = Raw()


class _Credentials(Struct):
    authorization: Raw = Raw(b"null")
    headers: Raw = Raw(b"null")


_ITEM = msgspec.json.Decoder[Item | ItemReference](Item | ItemReference)
_MESSAGE = msgspec.json.Decoder(Message)
_HEAD = msgspec.json.Decoder(_Head)
_TOOLS = msgspec.json.Decoder(list[_Credentials])


def decode_input(source: str | list[Raw] | None, at: str = "input") -> list[Item | ItemReference]:
    if isinstance(source, str):
        return [Message(role="user", content=source)]
    items, given = [], source or []
    for index, raw in enumerate(given):
        try:
            item = _ITEM.decode(raw)
        except DECODE_FAULTS as fault:
            item = _without_type(raw, fault, f"{at}[{index}]")
        if isinstance(item, Message):
            if not isinstance(item.content, str):
                _check_parts(item.content, f"{at}[{index}].content", role=item.role)
        elif isinstance(item, FunctionCallOutput | CustomToolCallOutput):
            if not isinstance(item.output, str):
                _check_parts(item.output, f"{at}[{index}].output", role="tool")
        elif isinstance(item, AdditionalTools | ToolSearchOutput):
            _refuse_credentials(item.tools, f"{at}[{index}].tools")
        elif isinstance(item, CompactionTrigger) and (at, index + 1) != ("input", len(given)):
            message = "A compaction trigger can only be the last item of a response's input."
            raise InvalidRequest(message, param=f"{at}[{index}]")
        items.append(item)
    return items


def _without_type(raw: Raw, fault: Exception, at: str) -> Message | ItemReference:
    head = decode(_HEAD, raw, at)
    if head.type is not None:
        raise explain(fault, at) from None
    if head.id and not head.role and not head.content:
        return ItemReference(head.id)
    return decode(_MESSAGE, raw, at)


def _check_parts(parts: list[Part], at: str, *, role: str) -> None:
    for index, part in enumerate(parts):
        if isinstance(part, InputImage | InputFile) and (problem := _problem(part, role)):
            raise InvalidRequest(problem, param=f"{at}[{index}]", code="invalid_value")


def _problem(part: InputImage | InputFile, role: str) -> str | None:
    if isinstance(part, InputImage):
        if role == "assistant":
            return "An assistant's message cannot hold an image."
        if not (part.image_url or "").startswith(("data:", "https://", "http://")):
            return "An image needs an 'image_url' with a data or web URL: Callwright has no files."
        return None
    if part.file_data is None:
        return "A file needs 'file_data': Callwright stores no files and fetches no URL."
    try:
        _ = part.text
    except ValueError as fault:
        return f"Only text files in UTF-8, sent as base64, can be read ({fault})."
    return None


def _refuse_credentials(tools: Raw, at: str) -> None:
    """Items are stored and listed, which an MCP server's credentials never are."""
    for index, tool in enumerate(decode(_TOOLS, tools, at)):
        if {bytes(tool.authorization), bytes(tool.headers)} != {b"null"}:
            message = "An MCP server with credentials belongs in 'tools', not in an item."
            raise InvalidRequest(message, param=f"{at}[{index}]")
