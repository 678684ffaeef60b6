"""A made-up value with the shape that an output schema describes."""

from collections.abc import Iterator
from typing import Any

from callwright.protocol.tools import JsonSchema
from callwright.schema.mending import resolve

_MAX_SUBSCHEMAS = 500
_MAX_DEPTH = 12
_SCALARS = {"string": "…", "integer": 1, "number": 1, "boolean": False}
_MAY_ADD_FIELDS = {"allOf", "patternProperties", "if", "dependentSchemas", "prefixItems"}


def sample_of(schema: JsonSchema | None, *, only_closed: bool = False) -> object:
    """None stands wherever the schema leaves the shape open, so nothing is claimed there."""
    return _sample(schema, schema or {}, only_closed, iter(range(_MAX_SUBSCHEMAS)), _MAX_DEPTH)


def _sample(
    schema: Any, root: JsonSchema, only_closed: bool, budget: Iterator[int], depth: int
) -> object:
    def inner(part: Any) -> object:
        return _sample(part, root, only_closed, budget, depth - 1)

    if not isinstance(schema, dict) or not depth or next(budget, None) is None:
        return None
    if schema.keys() & _MAY_ADD_FIELDS:
        return None
    options = [*schema.get("anyOf", []), *schema.get("oneOf", [])]
    options += [resolve(schema["$ref"], root)] if "$ref" in schema else []
    if options:
        options = [one for one in options if one != {"type": "null"}]
        return inner(options[0]) if len(options) == 1 and "properties" not in schema else None
    named = schema.get("type", "object")
    kinds = set(named if isinstance(named, list) else [named]) - {"null"}
    if kinds == {"array"}:
        return [inner(schema.get("items"))]
    if kinds == {"object"} and schema.get("properties"):
        if schema.get("additionalProperties", only_closed) is not False:
            return None
        fields = {name: inner(part) for name, part in schema["properties"].items()}
        return dict.fromkeys(schema.get("required", [])) | fields
    return _SCALARS.get(kinds.pop()) if len(kinds) == 1 else None
