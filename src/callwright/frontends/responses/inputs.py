"""Decodes the items that a client sends."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct

from callwright.errors import InvalidRequest, unsupported
from callwright.frontends import attachments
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
_RECORDING = re.compile("audio|video")
_ITEM = msgspec.json.Decoder[Item | ItemReference](Item | ItemReference)
_TOOLS = msgspec.json.Decoder(list[_Credentials])


def decode_input(source: str | list[Raw] | None, at: str = "input") -> list[Item | ItemReference]:
    if isinstance(source, str):
        return [Message(role="user", content=source)]
    items, given = [], source or []
    for index, raw in enumerate(given):
        place, is_last = f"{at}[{index}]", index == len(given) - 1
        is_past = at == "input" and not is_last
        try:
            found = _decoded(raw, place)
        except InvalidRequest:
            found = _decoded(_with_notes_for_recordings(raw, is_past=is_past), place)
        _check(found[-1], place, is_past=is_past, may_trigger=at == "input" and is_last)
        items += found
    return items


def _decoded(raw: Raw, at: str) -> list[Item | ItemReference]:
    try:
        return [_ITEM.decode(raw)]
    except DECODE_FAULTS as fault:
        if found := equivalents_of(raw, at):
            return found
        raise explain(fault, at) from None


def _with_notes_for_recordings(raw: Raw, *, is_past: bool) -> Raw:
    """Items have no part for audio or video, so these are replaced before they are decoded."""
    with suppress(*DECODE_FAULTS):
        item = msgspec.json.decode(raw, type=dict[str, Any])
        parts: Any = item.get("output") or (is_past and item.get("content"))
        for index, part in enumerate(parts) if isinstance(parts, list) else ():
            if isinstance(part, dict) and _RECORDING.search(str(part.get("type"))):
                parts[index] = attachments.note(attachments.NO_RECORDINGS)
        return Raw(msgspec.json.encode(item))
    return raw


def _check(item: Item | ItemReference, at: str, *, is_past: bool, may_trigger: bool) -> None:
    if item.id and len(item.id.encode()) > _MAX_ID_BYTES:
        message = f"An item's id may have {_MAX_ID_BYTES} bytes."
        raise InvalidRequest(message, param=f"{at}.id", code="string_above_max_length")
    match item:
        case Message():
            if not isinstance(item.content, str):
                _check_parts(item.content, f"{at}.content", item.role, refuses=not is_past)
        case FunctionCallOutput() | CustomToolCallOutput():
            if not isinstance(item.output, str):
                _check_parts(item.output, f"{at}.output", "tool", refuses=False)
        case AdditionalTools() | ToolSearchOutput():
            _refuse_credentials(item.tools, f"{at}.tools")
        case ConfigurationUpdate() if item.text or item.tools or item.reasoning.keys() - {"effort"}:
            raise unsupported("updates of other settings than 'reasoning.effort'", at)
        case CompactionTrigger() if not may_trigger:
            message = "A compaction trigger can only be the last item of a response's input."
            raise InvalidRequest(message, param=at)


def _check_parts(parts: list[Part], at: str, role: str, *, refuses: bool) -> None:
    for index, part in enumerate(parts):
        if isinstance(part, InputImage | InputFile):
            parts[index] = attachments.shown(part, f"{at}[{index}]", role, refuses=refuses)


def _refuse_credentials(tools: Raw, at: str) -> None:
    """Items are stored and listed, which an MCP server's credentials never are."""
    for index, tool in enumerate(decode(_TOOLS, tools, at)):
        if {bytes(tool.authorization), bytes(tool.headers)} != {b"null"}:
            message = "An MCP server with credentials belongs in 'tools', not in an item."
            raise InvalidRequest(message, param=f"{at}[{index}]")
