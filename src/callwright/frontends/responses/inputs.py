"""Decodes the items that a client sends, and refuses content that no model could be shown."""

import msgspec
from msgspec import Raw, Struct

from callwright.errors import InvalidRequest, unsupported
from callwright.frontends.responses.equivalents import equivalents_of
from callwright.protocol.decoding import DECODE_FAULTS, decode, explain
from callwright.protocol.items import (
    AdditionalTools,
    CompactionTrigger,
    ConfigurationUpdate,
    CustomToolCallOutput,
    FunctionCallOutput,
    InputFile,
    InputImage,
    InputText,
    Item,
    ItemReference,
    Message,
    Part,
    ToolSearchOutput,
)


class _Credentials(Struct):
    authorization: Raw = Raw(b"null")
    headers: Raw = Raw(b"null")


_MAX_ID_BYTES = 2048  # PostgreSQL cannot index much more.
_ITEM = msgspec.json.Decoder[Item | ItemReference](Item | ItemReference)
_TOOLS = msgspec.json.Decoder(list[_Credentials])


def decode_input(source: str | list[Raw] | None, at: str = "input") -> list[Item | ItemReference]:
    if isinstance(source, str):
        return [Message(role="user", content=source)]
    items, given = [], source or []
    for index, raw in enumerate(given):
        place = f"{at}[{index}]"
        try:
            found = [_ITEM.decode(raw)]
        except DECODE_FAULTS as fault:
            if not (found := equivalents_of(raw, place)):
                raise explain(fault, place) from None
        _check(found[-1], place, may_trigger=at == "input" and index == len(given) - 1)
        items += found
    return items


def _check(item: Item | ItemReference, at: str, *, may_trigger: bool) -> None:
    if item.id and len(item.id.encode()) > _MAX_ID_BYTES:
        message = f"An item's id may have {_MAX_ID_BYTES} bytes."
        raise InvalidRequest(message, param=f"{at}.id", code="string_above_max_length")
    match item:
        case Message():
            if not isinstance(item.content, str):
                _check_parts(item.content, f"{at}.content", role=item.role)
        case FunctionCallOutput() | CustomToolCallOutput():
            if not isinstance(item.output, str):
                _check_parts(item.output, f"{at}.output", role="tool")
        case AdditionalTools() | ToolSearchOutput():
            _refuse_credentials(item.tools, f"{at}.tools")
        case ConfigurationUpdate() if item.text or item.tools or item.reasoning.keys() - {"effort"}:
            raise unsupported("updates of other settings than 'reasoning.effort'", at)
        case CompactionTrigger() if not may_trigger:
            message = "A compaction trigger can only be the last item of a response's input."
            raise InvalidRequest(message, param=at)


def _check_parts(parts: list[Part], at: str, *, role: str) -> None:
    for index, part in enumerate(parts):
        if isinstance(part, InputImage | InputFile) and (problem := _problem(part, role)):
            if role != "tool":
                raise InvalidRequest(problem, param=f"{at}[{index}]", code="invalid_value")
            # The tool has run, and its result will come again with every later request.
            parts[index] = InputText(f"[A part of this result was left out. {problem}]")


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
