"""Mends each tool of a listing, since the SDK refuses all of them for a slip in one."""

from contextlib import suppress
from typing import Any

from callwright.concurrency.offload import expect
from callwright.protocol.tools import JsonSchema
from callwright.schema.keywords import unquoted
from callwright.schema.repair import parse_leniently
from callwright.schema.validate import compile_leniently

_SECONDS_PER_TOOL = 20e-6
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def readable_tools(tools: list[Any], *, is_modern: bool) -> list[dict[str, Any]]:
    expect(len(tools) * _SECONDS_PER_TOOL)
    named = (one for one in tools if isinstance(one, dict) and isinstance(one.get("name"), str))
    return [_tool(one, is_modern) for one in named]


def _tool(listed: dict[str, Any], is_modern: bool) -> dict[str, Any]:
    """Only what Callwright uses. Arguments are an object, whatever the schema says."""
    arguments = _schema(listed.get("inputSchema", listed.get("input_schema")))
    tool = {"name": listed["name"], "inputSchema": arguments | {"type": "object"}}
    result = _schema(listed.get("outputSchema"))
    if result and (is_modern or result.get("type") == "object"):
        tool["outputSchema"] = result
    if isinstance(listed.get("description"), str):
        tool["description"] = listed["description"]
    if isinstance(notes := listed.get("annotations"), dict):
        hints = {key: unquoted(notes.get(key)) for key in _HINTS}
        tool["annotations"] = {key: one for key, one in hints.items() if isinstance(one, bool)}
        if isinstance(notes.get("title"), str):
            tool["annotations"]["title"] = notes["title"]
    return tool


def _schema(written: Any) -> JsonSchema:
    """As the server wrote it, unless the SDK would refuse that."""
    if isinstance(written, str):
        with suppress(ValueError):
            written = parse_leniently(written)
    if not isinstance(written, dict):
        return {}
    fields, names = written.get("properties", {}), written.get("required", [])
    is_sound = (
        written.get("type") == "object"
        and isinstance(written.get("$schema", ""), str)
        and isinstance(fields, dict)
        and all(isinstance(one, dict | bool) for one in fields.values())
        and isinstance(names, list)
        and all(isinstance(one, str) for one in names)
    )
    return written if is_sound else compile_leniently(written).source
