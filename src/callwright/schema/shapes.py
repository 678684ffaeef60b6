"""Which fields an output schema names, and where."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from callwright.protocol.tools import JsonSchema
from callwright.schema.mending import resolve

_MAX_SUBSCHEMAS = 2000
_MAX_DEPTH = 12


class Shape(Struct, omit_defaults=True, rename="camel"):
    """As `sandbox/js/fields.js` reads it. The branches of a union are merged."""

    fields: dict[str, "Shape"] = {}
    entries: "Shape | None" = None  # Of a list, or of a dictionary.
    takes_any_name: bool = False  # A dictionary, or a place that is too deep to describe.


def shape_of(schema: JsonSchema) -> Shape:
    return _shape([schema], schema, iter(range(_MAX_SUBSCHEMAS)), _MAX_DEPTH)


def field_names(schema: JsonSchema) -> Iterator[str]:
    """At any depth."""
    shapes = [shape_of(schema)]
    for shape in shapes:  # Grows while it is read.
        yield from shape.fields
        shapes += [*shape.fields.values(), *filter(None, [shape.entries])]


def _shape(schemas: list[Any], root: JsonSchema, budget: Iterator[int], depth: int) -> Shape:
    parts = _parts(schemas, root, budget)
    if not depth or next(budget, None) is None:
        return Shape(takes_any_name=True)
    named: dict[str, list[Any]] = {}
    items, values = [], []
    for part in parts:
        for name in part.get("required", []):
            named.setdefault(name, [])
        for name, inner in part.get("properties", {}).items():
            named.setdefault(name, []).append(inner)
        items += [*part.get("prefixItems", []), part.get("items")]
        values += [*part.get("patternProperties", {}).values(), part.get("additionalProperties")]
    values = [one for one in values if isinstance(one, dict) and one]
    entries = values + [one for one in items if one]
    return Shape(
        {name: _shape(inner, root, budget, depth - 1) for name, inner in named.items()},
        _shape(entries, root, budget, depth - 1) if entries else None,
        bool(values),
    )


def _parts(schemas: list[Any], root: JsonSchema, budget: Iterator[int]) -> list[JsonSchema]:
    """These schemas, and all that they refer or branch to."""
    found: dict[int, JsonSchema] = {}
    unvisited = list(schemas)
    while unvisited and next(budget, None) is not None:
        part = unvisited.pop()
        if isinstance(part, dict) and id(part) not in found:
            found[id(part)] = part
            unvisited += [resolve(part["$ref"], root)] if "$ref" in part else []
            unvisited += [one for word in ("allOf", "anyOf", "oneOf") for one in part.get(word, [])]
            unvisited += [part[word] for word in ("then", "else") if word in part]
    return list(found.values())
