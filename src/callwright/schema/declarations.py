"""Writes JSON Schemas as TypeScript types, which models read better and in fewer tokens."""

import re
from collections import Counter
from typing import Any

import msgspec

from callwright.protocol.encoding import encode
from callwright.protocol.tools import JsonSchema
from callwright.schema.keywords import DEFINITIONS
from callwright.schema.mending import resolve

_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_OF_SEVERAL_WORDS = re.compile(
    r"tools\.(?!(?:set|clear)(?:Time|Int|Imm)|parse[IF]|is[NF]|..codeURI|structuredC|queueMi|globalT)"
    r"([a-z][a-z0-9]*+[A-Z_]\w*)"
)
_SCALARS = {"string": "string", "number": "number", "integer": "number", "boolean": "boolean"}
_RESERVED = {"Array", "Promise", "Record", "Date", "Object", "String", "Number", "Boolean"}
# What a type cannot say goes into a comment.
_NOTED = (
    *("format", "pattern", "minLength", "maxLength"),
    *("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "contains", "minProperties", "maxProperties"),
    *("propertyNames", "dependentRequired", "not", "if", "then", "else", "default"),
)
_OBJECT_KEYWORDS = {"properties", "patternProperties", "additionalProperties", "required"}
_ARRAY_KEYWORDS = {"items", "prefixItems"}
_SHAPES = _OBJECT_KEYWORDS | _ARRAY_KEYWORDS
_MAX_DEPTH = 32  # No model follows a deeper type, and Python's stack is finite.


def member(name: str) -> str:
    """How JavaScript reaches the property `name`."""
    return f".{name}" if _IDENTIFIER.fullmatch(name) else f"[{encode(name)}]"


def tool_path(namespace: str | None, name: str) -> str:
    """How a program reaches a tool."""
    return "tools" + (member(namespace) if namespace else "") + member(name)


def plain_path(path: str) -> str:
    """Without `tools.`, if the name is one that JavaScript cannot have a use of its own for."""
    return found[1] if (found := _OF_SEVERAL_WORDS.fullmatch(path)) else path


def comment(text: str) -> str:
    return "/* " + " ".join(text.split()).replace("*/", "* /") + " */"


class Declarations:
    """Declares several schemas together. A referenced schema becomes one named type."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, bytes], str] = {}
        self._uses = Counter(_RESERVED)
        self._undeclared: list[tuple[str, Any, JsonSchema]] = []
        self._scopes: dict[int, tuple[JsonSchema, bytes]] = {}
        self._depth = 0

    def type_of(self, schema: JsonSchema) -> str:
        return self._noted(schema, schema)

    def named_types(self) -> list[str]:
        """The definitions of the names that the types so far have used."""
        lines = []
        for name, schema, root in self._undeclared:  # Grows while it is read.
            lines.append(f"type {name} = {self._noted(schema, root)};")
        self._undeclared.clear()
        return lines

    def _noted(self, schema: Any, root: JsonSchema) -> str:
        if self._depth == _MAX_DEPTH:
            return "unknown"
        self._depth += 1
        declared = self._type(schema, root)
        self._depth -= 1
        notes = _notes(schema) if isinstance(schema, dict) else []
        return f"{declared} {comment('; '.join(notes))}" if notes else declared

    def _type(self, schema: Any, root: JsonSchema) -> str:
        if not isinstance(schema, dict):
            return "never" if schema is False else "unknown"
        if "const" in schema:
            return encode(schema["const"])
        if "enum" in schema:
            return _union([encode(value) for value in schema["enum"]])
        parts = self._branches("allOf", schema, root)
        if "$ref" in schema:
            parts.append(self._named(schema["$ref"], root))
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                parts.append(_union(self._branches(keyword, schema, root)))
        parts = [part for part in parts if part != "unknown"]
        if not parts or schema.keys() & _SHAPES:
            parts.insert(0, _union([self._of_kind(kind, schema, root) for kind in _kinds(schema)]))
        return parts[0] if len(parts) == 1 else " & ".join(map(_grouped, parts))

    def _branches(self, keyword: str, schema: JsonSchema, root: JsonSchema) -> list[str]:
        """A branch that only adds constraints has the type of the schema around it."""
        branches = schema.get(keyword, ())
        if "type" in schema and not schema.keys() & _SHAPES:
            kind = {"type": schema["type"]}
            branches = [kind | one if isinstance(one, dict) else one for one in branches]
        return [self._noted(branch, root) for branch in branches]

    def _of_kind(self, kind: str, schema: JsonSchema, root: JsonSchema) -> str:
        if kind == "object":
            return self._object(schema, root)
        if kind == "array":
            return self._array(schema, root)
        return _SCALARS.get(kind, kind)

    def _object(self, schema: JsonSchema, root: JsonSchema) -> str:
        required = dict.fromkeys(schema.get("required", ()))
        properties = schema.get("properties", {})
        undescribed = {name: True for name in required if name not in properties}
        fields = []
        for name, value in (properties | undescribed).items():
            key = name if _IDENTIFIER.fullmatch(name) else encode(name)
            fields.append(f"{key}{'' if name in required else '?'}: {self._noted(value, root)}")
        others = list(schema.get("patternProperties", {}).values())
        says_nothing = not (fields or others or "properties" in schema)
        additional = schema.get("additionalProperties", says_nothing)
        if additional is not False:
            others.append(additional)
        if others:
            fields.append(f"[key: string]: {_union([self._noted(one, root) for one in others])}")
        return "{" + "; ".join(fields) + "}"

    def _array(self, schema: JsonSchema, root: JsonSchema) -> str:
        leading, rest = schema.get("prefixItems"), schema.get("items", True)
        if isinstance(rest, list):
            leading, rest = rest, schema.get("additionalItems", True)
        rest_type = _grouped(self._noted(rest, root)) + "[]"
        if not leading:
            return rest_type
        closed = rest is False or schema.get("maxItems") == len(leading)
        entries = [self._noted(entry, root) for entry in leading]
        return "[" + ", ".join(entries if closed else [*entries, f"...{rest_type}"]) + "]"

    def _named(self, reference: str, root: JsonSchema) -> str:
        target = resolve(reference, root)
        if target is None:
            return "unknown"
        key = (reference, self._scope(reference, root))
        if key not in self._names:
            words = re.findall(r"[A-Za-z][A-Za-z0-9]*", reference.rpartition("/")[2])
            stem = "".join(word[0].upper() + word[1:] for word in words) or "Root"
            self._uses[stem] += 1
            name = stem if self._uses[stem] == 1 else f"{stem}_{self._uses[stem]}"
            self._names[key] = name
            self._undeclared.append((name, target, root))
        return self._names[key]

    def _scope(self, reference: str, root: JsonSchema) -> bytes:
        """Equal for two schemas in which a reference means the same, so that they share a name."""
        section = next((one for one in DEFINITIONS if reference.startswith(f"#/{one}/")), None)
        scope = root[section] if section else root
        if id(scope) not in self._scopes:
            source = msgspec.json.encode(scope)
            if source.count(b'"$ref":') > source.count(f'"$ref":"#/{section}/'.encode()):
                source = msgspec.json.encode(root)
            self._scopes[id(scope)] = (scope, source)
        return self._scopes[id(scope)][1]


def _kinds(schema: JsonSchema) -> list[str]:
    kinds = schema.get("type")
    if kinds is None:
        if schema.keys() & _OBJECT_KEYWORDS:
            return ["object"]
        return ["array"] if schema.keys() & _ARRAY_KEYWORDS else ["unknown"]
    return [kinds] if isinstance(kinds, str) else list(kinds)


def _notes(schema: JsonSchema) -> list[str]:
    notes = [schema["description"]] if schema.get("description") else []
    if "integer" in _kinds(schema) and "enum" not in schema:
        notes.append("integer")
    return notes + [f"{key} {encode(schema[key])}" for key in _NOTED if schema.get(key) is not None]


def _union(options: list[str]) -> str:
    return " | ".join(dict.fromkeys(options)) or "never"


def _grouped(declared: str) -> str:
    compound = any(sign in declared for sign in (" | ", " & ")) or declared.endswith("*/")
    return f"({declared})" if compound else declared
