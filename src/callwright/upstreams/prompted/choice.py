"""A forced call, as JSON that the server holds to a schema."""

from functools import lru_cache

from callwright.protocol.model import Function
from callwright.protocol.request import JsonSchemaFormat
from callwright.protocol.tools import JsonSchema
from callwright.schema.dialects import in_dialect, rewrite

_MAX_PARALLEL_CALLS = 16
# Without this, a constrained model may write white space for ever.
_FIXED_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


@lru_cache(maxsize=64)
def list_of_calls(options: tuple[Function, ...], *, parallel: bool) -> JsonSchemaFormat:
    one_call = [
        {
            "type": "object",
            "properties": {"name": {"const": one.name}, "arguments": _arguments_schema(one)},
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for one in options
    ]
    schema = {
        "type": "array",
        "items": {"anyOf": one_call},
        "minItems": 1,
        "maxItems": _MAX_PARALLEL_CALLS if parallel else 1,
        "x-guidance": _FIXED_SPACING,
    }
    return JsonSchemaFormat("calls", schema)


def _arguments_schema(function: Function) -> JsonSchema:
    """Self-contained, so that it can stand inside another schema, and closed to invented keys."""

    def close(node: JsonSchema) -> JsonSchema:
        node.pop("$schema", None)
        return {"additionalProperties": False} | node if "properties" in node else node

    inlined = in_dialect({"type": "object"} | function.parameters, "inlined")
    return rewrite(in_dialect(inlined, "constrainable"), close)
