"""JSON Schema's keywords: which hold schemas, and how people misspell the values of the others."""

import re
from contextlib import suppress
from typing import Any

import jsonschema_rs
import msgspec

from callwright.concurrency.offload import expect
from callwright.errors import excerpt
from callwright.schema.patterns import SECONDS_PER_STATE, respelled, states_of
from callwright.schema.repair import check_depth

OPTIONS: dict[str, Any] = {
    "validate_formats": True,
    "offline": True,
    "pattern_options": jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000),
}
DEFINITIONS = ("$defs", "definitions")
MAPS_OF_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", *DEFINITIONS}
LISTS_OF_SCHEMAS = {"anyOf", "oneOf", "allOf", "prefixItems"}
SCHEMAS = {
    *("items", "additionalItems", "contains", "unevaluatedItems", "contentSchema"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("not", "if", "then", "else"),
}
ANNOTATIONS = {
    *("title", "description", "$comment", "default", "examples", "deprecated"),
    *("readOnly", "writeOnly", "contentEncoding", "contentMediaType"),
}

_MAX_VALUE_DEPTH = 100
_NUMBERS_AND_FLAGS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
    *("minContains", "maxContains"),
}
_SPELLINGS = {
    "string": "str char",
    "integer": "int long short bigint int32 int64 uint uint32 uint64",
    "number": "float double decimal numeric float32 float64",
    "boolean": "bool",
    "array": "list tuple set arraylist",
    "object": "dict dictionary map hashmap record",
    "null": "none nonetype nil",
    "any": "unknown mixed",
}
_TYPES = {name: kind for kind, names in _SPELLINGS.items() for name in (kind, *names.split())}
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)[\[<].+", re.DOTALL)


class Unreadable(Exception):
    """A keyword's value has no one meaning."""


def read(keyword: str, value: Any) -> Any:
    """The value of a keyword that holds no schema, in its right spelling. None says nothing."""
    if keyword in ("description", "title") and isinstance(value, str):
        return value
    if keyword == "type":
        return _types(value)
    if keyword == "required":
        return _names(value)
    if keyword in _NUMBERS_AND_FLAGS:
        value = unquoted(value)
    elif keyword == "pattern" and isinstance(value, str):
        value = respelled(value)
        expect(states_of(value) * SECONDS_PER_STATE)
    try:
        check_depth(value, _MAX_VALUE_DEPTH)
        if keyword == "pattern":
            jsonschema_rs.validator_for({keyword: value}, **OPTIONS)
        else:
            jsonschema_rs.meta.validate({keyword: value})
    except ValueError as fault:
        raise Unreadable(getattr(fault, "message", str(fault))) from None
    return value


def unquoted(value: Any) -> Any:
    """A number or a flag that was written as a string."""
    if isinstance(value, str):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value.lower(), type=bool | int | float)
    return value


def typed_choices(choices: list[Any], kind: Any) -> list[Any]:
    """Gemini's schemas quote the numbers of an enum, and then no value would fit."""
    quoted = [isinstance(one, str) for one in choices]
    if kind in ("integer", "number", "boolean") and all(quoted):
        return [unquoted(one) for one in choices]
    if kind == "string" and not any(quoted):
        return [str(one) if type(one) is int else one for one in choices]
    return choices


def _types(value: Any) -> str | list[str] | None:
    names = value if isinstance(value, list) else str(value).split("|")
    kinds = [_type(str(name).strip().lower()) for name in names]
    if None in kinds:
        raise Unreadable(f"{excerpt(repr(value), 100)} is not a type")
    known = [kind for kind in dict.fromkeys(kinds) if kind]
    if not known or "any" in known:
        return None
    return known if isinstance(value, list) or len(known) > 1 else known[0]


def _type(name: str) -> str | None:
    return "array" if name.endswith("[]") else _TYPES.get(_TYPE_ARGUMENTS.sub("", name))


def _names(value: Any) -> list[str] | None:
    if isinstance(unquoted(value), bool) or value in ({}, ""):
        return None  # A flag speaks of the property that has it, and its object takes that over.
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list):
        raise Unreadable("it must be a list of names")
    return list(dict.fromkeys(str(name) for name in names if isinstance(name, str | int)))
