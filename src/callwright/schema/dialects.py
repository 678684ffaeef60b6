"""Rewrites a mended schema into a form that an upstream can take.

These forms only steer a model. What it writes is always validated against the whole schema.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, Literal

from callwright.concurrency.offload import expect
from callwright.protocol.tools import JsonSchema
from callwright.schema.grammar import can_constrain
from callwright.schema.keywords import LISTS_OF_SCHEMAS, MAPS_OF_SCHEMAS, SCHEMAS
from callwright.schema.mending import resolve

Dialect = Literal["verbatim", "typed_refs", "inlined", "constrainable", "loose"]

_UNDERSTOOD_EVERYWHERE = {"type", "description", "properties", "required", "items", "enum", "anyOf"}
_SAID_IN_WORDS = (
    *("format", "pattern", "default", "minimum", "maximum", "exclusiveMinimum"),
    *("exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"),
)
_SHAPE_AN_OBJECT = {"properties", "additionalProperties", "$ref", "anyOf", "oneOf", "allOf"}
_MAX_INLINED_REFS = 200
_MAX_INLINED_DEPTH = 12
_SECONDS_PER_SCHEMA = 5e-6


def in_dialect(schema: JsonSchema, dialect: Dialect) -> JsonSchema:
    if dialect == "typed_refs":
        return rewrite(schema, lambda node: _with_target_type(node, schema))
    if dialect == "inlined":
        return _inline(schema)
    if dialect == "constrainable":
        return schema if can_constrain(schema) else _loosen(schema)
    return _loosen(schema) if dialect == "loose" else schema


def as_parameters(schema: JsonSchema) -> JsonSchema:
    """Servers refuse a function whose schema does not say that it is an object with properties."""
    empty: JsonSchema = {} if schema.keys() & _SHAPE_AN_OBJECT else {"properties": {}}
    return {"type": "object"} | schema | empty


def rewrite(schema: JsonSchema, change: Callable[[JsonSchema], JsonSchema]) -> JsonSchema:
    """Applies `change` to every subschema, innermost first."""
    return change(_map_children(schema, lambda child: rewrite(child, change)))


def _map_children(schema: JsonSchema, change: Callable[[JsonSchema], JsonSchema]) -> JsonSchema:
    """Visits subschemas only, so a property named `type` is never taken for the keyword."""

    def visit(value: Any) -> Any:
        if isinstance(value, list):
            return [visit(each) for each in value]
        return change(value) if isinstance(value, dict) else value

    expect(_SECONDS_PER_SCHEMA)
    result = dict(schema)
    for keyword, value in schema.items():
        if keyword in MAPS_OF_SCHEMAS and isinstance(value, dict):
            result[keyword] = {name: visit(each) for name, each in value.items()}
        elif keyword in SCHEMAS or keyword in LISTS_OF_SCHEMAS:
            result[keyword] = visit(value)
    return result


def _target(node: JsonSchema, root: JsonSchema) -> JsonSchema:
    reference = node.get("$ref")
    target = resolve(reference, root) if isinstance(reference, str) else None
    return target if isinstance(target, dict) else {}


def _with_target_type(node: JsonSchema, root: JsonSchema) -> JsonSchema:
    """Chat templates read `type` on every property, and fail on a bare `$ref`."""
    target = _target(node, root)
    return {"type": target["type"]} | node if "type" in target else node


def _inline(root: JsonSchema) -> JsonSchema:
    """Replaces references by their targets. A cycle, or a schema that would explode, is cut."""
    return _expanded(root, root, ("#",), count(1))


def _expanded(
    node: JsonSchema, root: JsonSchema, inside: tuple[str, ...], references: Iterator[int]
) -> JsonSchema:
    own = {key: node[key] for key in node if key not in ("$ref", "$defs", "definitions")}
    if "$ref" not in node:
        return _map_children(own, lambda child: _expanded(child, root, inside, references))
    target = _target(node, root)
    is_too_much = next(references) > _MAX_INLINED_REFS or len(inside) > _MAX_INLINED_DEPTH
    if node["$ref"] in inside or is_too_much:
        target = {"type": target["type"]} if "type" in target else {}
    return _expanded(target | own, root, (*inside, node["$ref"]), references)


def _loosen(schema: JsonSchema) -> JsonSchema:
    return rewrite(_inline(schema), _loosen_node)


def _loosen_node(node: JsonSchema) -> JsonSchema:
    node = dict(node)
    for part in node.pop("allOf", ()):
        if isinstance(part, dict):
            node = _merged(part, node)
    if "oneOf" in node:
        node["anyOf"] = node["oneOf"]
    if "const" in node:
        node["enum"] = [node["const"]]
    kept = {keyword: node[keyword] for keyword in node if keyword in _UNDERSTOOD_EVERYWHERE}
    # Gemini needs `items` on an array, and neither it nor Ollama takes `true` for a schema.
    if "items" in node or "array" in node.get("type", ()):
        is_uniform = isinstance(node.get("items"), dict) and "prefixItems" not in node
        kept["items"] = node["items"] if is_uniform else {}
    if "properties" in node:
        allowed = ((name, one) for name, one in node["properties"].items() if one is not False)
        kept["properties"] = {name: {} if one is True else one for name, one in allowed}
    if "anyOf" in node:
        kept["anyOf"] = [{} if one is True else one for one in node["anyOf"] if one is not False]
    if hints := [f"{keyword}: {node[keyword]}" for keyword in _SAID_IN_WORDS if keyword in node]:
        kept["description"] = f"{kept.get('description', '')} ({', '.join(hints)})".lstrip()
    return kept


def _merged(first: JsonSchema, second: JsonSchema) -> JsonSchema:
    both = first | second
    if "properties" in both:
        both["properties"] = first.get("properties", {}) | second.get("properties", {})
    if "required" in both:
        both["required"] = [*dict.fromkeys(first.get("required", []) + second.get("required", []))]
    return both
