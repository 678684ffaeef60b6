"""The tools whose shape OpenAI fixes and the application runs: two shells and `apply_patch`."""

from typing import Any

import msgspec

from callwright.protocol.items import ApplyPatchCall, Caller, Item, LocalShellCall, ShellCall
from callwright.protocol.model import Function
from callwright.protocol.tools import ApplyPatchTool, JsonSchema, LocalShellTool, ShellTool
from callwright.schema.validate import compile_schema
from callwright.tools.tool import Tool

ShellOrPatchSpec = ShellTool | LocalShellTool | ApplyPatchTool

_TEXT = {"type": "string"}
_WORDS = {"type": "array", "items": _TEXT, "minItems": 1}
_COUNT = {"type": "integer", "minimum": 1}


def _closed(required: JsonSchema, **optional: JsonSchema) -> JsonSchema:
    fields = {"properties": required | optional, "required": list(required)}
    return {"type": "object", **fields, "additionalProperties": False}


_FUNCTIONS: dict[type[ShellOrPatchSpec], tuple[str, JsonSchema]] = {
    ShellTool: (
        "Run shell command lines, in order, and get the output and exit code of each.",
        _closed({"commands": _WORDS}, timeout_ms=_COUNT, max_output_length=_COUNT),
    ),
    LocalShellTool: (
        'Run one program, given as its arguments, such as ["bash", "-lc", "ls -a"].',
        _closed({"command": _WORDS}, working_directory=_TEXT, timeout_ms=_COUNT),
    ),
    ApplyPatchTool: (
        "Create, update or delete one file. To create one, `diff` is its lines, each after a `+`. "
        "To update one, `diff` is hunks: a line `@@`, then lines that start with a space "
        "(unchanged context), `-` (removed) or `+` (added). A deletion has no `diff`.",
        _closed(
            {
                "type": {"type": "string", "enum": ["create_file", "update_file", "delete_file"]},
                "path": _TEXT,
            },
            diff=_TEXT,
        ),
    ),
}
_NEEDS_A_DIFF = {
    "if": {"properties": {"type": {"const": "delete_file"}}},
    "else": {"required": ["diff"]},
}


class ShellOrPatchTool(Tool):
    def __init__(self, spec: ShellOrPatchSpec, alias: str, param: str) -> None:
        description, parameters = _FUNCTIONS[type(spec)]
        checked = parameters | _NEEDS_A_DIFF if isinstance(spec, ApplyPatchTool) else parameters
        function = Function(alias, description + _skills(spec), parameters)
        super().__init__(spec, spec.type, function, compile_schema(checked, alias, param))
        if not isinstance(spec, LocalShellTool):
            self.callers = spec.allowed_callers or self.callers

    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item:
        given = msgspec.json.decode(payload)
        place: dict[str, Any] = {"call_id": call_id, "caller": caller, "status": "completed"}
        if isinstance(self.spec, ShellTool):
            return ShellCall(given, **place)
        if isinstance(self.spec, LocalShellTool):
            return LocalShellCall({"type": "exec", "env": {}, **given}, **place)
        return ApplyPatchCall(given, **place)


def _skills(spec: ShellOrPatchSpec) -> str:
    skills = spec.environment.skills if isinstance(spec, ShellTool) and spec.environment else None
    return "".join(
        f"\nSkill '{skill.get('name')}' (read SKILL.md in {skill.get('path')} to use it): "
        f"{skill.get('description')}"
        for skill in skills or ()
    )
