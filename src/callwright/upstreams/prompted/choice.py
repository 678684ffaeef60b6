"""A forced call, as JSON that the server holds to a schema."""

from hashlib import sha256

import msgspec

from callwright.concurrency.memo import Memo
from callwright.protocol.model import Function
from callwright.protocol.request import JsonSchemaFormat
from callwright.protocol.tools import JsonSchema
from callwright.schema.dialects import in_dialect, rewrite

_MAX_PARALLEL_CALLS = 16
# Without this, a constrained model may write white space for ever.
_FIXED_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
_BYTES_KEPT, _BYTES_PER_CHARACTER = 16 * 2**20, 10

_lists: Memo[JsonSchemaFormat] = Memo(
    _BYTES_KEPT, lambda one: _BYTES_PER_CHARACTER * len(msgspec.json.encode(one.schema))
)


def list_of_calls(options: tuple[Function, ...], *, parallel: bool) -> JsonSchemaFormat:
    key = sha256(msgspec.json.encode([(one.name, one.parameters) for one in options])).digest()
    return _lists.get((key, parallel), lambda: _list_of_calls(options, parallel))


def _list_of_calls(options: tuple[Function, ...], parallel: bool) -> JsonSchemaFormat:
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
