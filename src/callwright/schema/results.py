"""A result reaches a program as the value that the tool meant, or the program fails loudly.

Function tools and MCP servers alike send only text, so `read` decides, in this order:

1. A client's wording for an exception throws.
2. JSON, or Python's notation for data, is that value, if the tool's schema allows its type.
3. Anything else is text, if the schema allows text. To read a field of it throws.
4. What is left throws.

An object that holds only an `error` may be a value or an exception, so the program must look at it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Raw, Struct

from callwright.errors import excerpt
from callwright.protocol.encoding import encode
from callwright.protocol.tools import JsonSchema
from callwright.schema import python_repr
from callwright.schema.mending import resolve

_ANY = frozenset({"null", "boolean", "number", "string", "array", "object"})
_TYPE_BY_START = {
    "n": "null",
    "t": "boolean",
    "f": "boolean",
    '"': "string",
    "[": "array",
    "{": "object",
}
_IMPLIED_BY = {"properties": "object", "items": "array", "prefixItems": "array"}
_WRAPPER_KEYWORDS = {"type", "properties", "required", "title", "$defs", "x-fastmcp-wrap-result"}
_ROOTED = re.compile(r'"\$ref":"(?!#/\$defs/)')  # Such a reference needs the wrapper around it.
_MAX_SUBSCHEMAS = 200

# These clients send an exception as an ordinary output.
_FAILURE_STARTS = re.compile(
    r"An error occurred while running the tool\."  # The Agents SDK
    r"|Tool '[^']+' timed out after [\d.]+ seconds\.$|Tool execution was not approved\.$"
    r"|Error (?:executing|invoking) tool |Tool execution error$"  # LangChain
    r"|Tool '[^']+' failed after \d+ attempts? with "
)
_FAILURE_ENDS = ("\n Please fix your mistakes.", "\n\nFix the errors and try again.")  # pydantic-ai
_ONLY_AN_ERROR = re.compile(r'\{\s*"error"\s*:')

# As a language prints a number. "007", "1.10" and "12e3" are ids and versions.
_PRINTED_NUMBER = re.compile(
    r"0|-?[1-9]\d*+|(?P<real>-?(?:0|[1-9]\d*+)\.(?:0|\d*[1-9])|-?[1-9](?:\.\d*[1-9])?e[-+]\d{1,3})"
)
_WORD = re.compile(r"true|false|null|True|False|None|NaN|nan|-?Infinity|-?inf")
_STRUCTURE = re.compile(r"""[\[{"]|\((?=\)|[^,]*+,[ )])|[A-Za-z_](?:[\w.]|<locals>)*+\(\w++=""")
# As text, such a list would have a length and items, and both would be wrong.
_BROKEN_LIST = re.compile(
    r"""\[\s*+(?:[{(]|[\w.]++\(|<[\w.]++(?: object|:| \d|>[,\]])"""
    r"""|\[?(?:"[^"\n]*+"|'[^'\n]*+'),|\[?\s*+-?\d++(?:\.\d*+)?(?:,| ++-?\d++[ .\]]))"""
    r"""|\{(?:'[^'\n]*+'|-?\d++)(?:, |\}$)"""  # A set.
    r"""|(?:frozen)?set\([{)]|(?:deque|array|dict_(?:keys|values|items))\(\["""
)
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LONG_INTEGER = re.compile(rb"0{16}(?<![.0\"]0{16})")
_FIELDS = msgspec.json.Decoder(dict[str, Raw])
_CHECKED = msgspec.json.Decoder(Raw)


class Expected(Struct, frozen=True, array_like=True):
    """What a tool's declaration says of its results."""

    types: frozenset[str] = _ANY
    is_wrapped: bool = False  # In `{"result": …}`.
    is_from_mcp: bool = False
    shape: str = ""  # A `Shape` as JSON, for a program with strict fields.
    is_known: bool = True  # Whether the program's author knows what such a result looks like.
    paging_parameter: str = ""  # With which a script gets the later pages.


class Reading(NamedTuple):
    """`js/results.js` makes the program's value of this."""

    kind: Literal["value", "exact", "row", "complaint", "text", "error"]
    content: str | Raw
    was_wrapped: bool = False


def unwrapped(schema: JsonSchema | None) -> JsonSchema | None:
    """The type that an MCP tool returns, if its schema is only the Python SDK's wrapper of that."""
    if not schema or not schema.keys() <= _WRAPPER_KEYWORDS or schema.get("required") != ["result"]:
        return None
    match schema.get("properties"):
        case {"result": dict(inner), **others} if not others and not _ROOTED.search(encode(schema)):
            return inner | {"$defs": schema["$defs"]} if "$defs" in schema else inner
    return None


def types_of(schema: JsonSchema | None) -> frozenset[str]:
    """The JSON types that a mended schema allows at its root."""
    return _types(schema, schema or {}, iter(range(_MAX_SUBSCHEMAS))) or _ANY


def joined(parts: list[str]) -> str:
    """An output in several parts. Those of a client that passes on MCP's blocks are rows."""
    are_rows = len(parts) > 1 and all(part[:1] + part[-1:] in ("{}", "[]") for part in parts)
    return f"[{','.join(parts)}]" if are_rows else "\n".join(parts)


def read(text: str, expected: Expected) -> Reading:
    types = expected.types
    if expected.is_wrapped and (inner := _only_field(text, "result")):
        return _value(inner, Expected())._replace(was_wrapped=True)
    if _FAILURE_STARTS.match(text) or text.endswith(_FAILURE_ENDS):
        return Reading("error", text)
    if source := _as_json(text, may_be_text="string" in types):
        found = _type_of(source)
        if found in types or (found == "null" and "string" not in types):
            return _value(source, expected)
    if types == _ANY and _BROKEN_LIST.match(text):
        return _refusal("a list that cannot be read", text)
    # Where only an object is declared, text does no harm: each use of it as one throws.
    if "string" in types or (types == {"object"} and not source):
        return Reading("text", text)
    return _refusal(f"no {' or '.join(sorted(types))}", text)


def needs_quotes(text: str) -> bool:
    """Whether a tool without a schema must put this text in quotes, for it to stay as it is."""
    return not text.lstrip().startswith(("{", "[")) and read(text, Expected()).kind != "text"


def _as_json(text: str, *, may_be_text: bool) -> str | None:
    bare = text.strip().removeprefix("\ufeff")
    if not may_be_text and not bare:
        return "null"  # What pydantic-ai and MCP's Python SDK make of None.
    if may_be_text and not _STRUCTURE.match(bare) and not _is_scalar(text.rstrip("\r\n")):
        return None
    with suppress(ValueError, RecursionError):
        _CHECKED.decode(bare)
        return bare
    with suppress(ValueError):
        return python_repr.to_json(bare)
    return None


def _is_scalar(text: str) -> bool:
    if number := _PRINTED_NUMBER.fullmatch(text):
        return Decimal(repr(float(text))) == Decimal(text) if number["real"] else len(text) < 100
    return bool(_WORD.fullmatch(text))


def _value(source: str, expected: Expected) -> Reading:
    data = source.encode()
    if source.startswith(('"{', '"[')):  # JSON in a string, which a model may take for parsed.
        with suppress(ValueError):
            return Reading("text", msgspec.json.decode(data))
    if python_repr.NAN in source or _LONG_INTEGER.search(data.translate(_DIGITS_AS_ZEROS)):
        return Reading("exact", source)
    if _ONLY_AN_ERROR.match(source) and _only_field(source, "error") not in (None, "null", "false"):
        return Reading("complaint", Raw(data))
    # MCP sends a list of one row just as it sends that row.
    is_row = expected.is_from_mcp and expected.types == _ANY and source.startswith("{")
    return Reading("row" if is_row else "value", Raw(data))


def _refusal(what: str, text: str) -> Reading:
    return Reading("error", f"The tool ran, but its result is {what}: {excerpt(text, 500)}")


def _only_field(text: str, name: str) -> str | None:
    with suppress(ValueError, RecursionError):
        if (fields := _FIELDS.decode(text)).keys() == {name}:
            return bytes(fields[name]).decode()
    return None


def _type_of(source: str) -> str:
    return _TYPE_BY_START.get(source[0], "number")


def _types(schema: Any, root: JsonSchema, budget: Iterator[int]) -> frozenset[str]:
    """The budget ends a cycle of references."""
    if not isinstance(schema, dict):
        return _ANY
    allowed = _ANY
    implied = [kind for keyword, kind in _IMPLIED_BY.items() if keyword in schema]
    if named := schema.get("type") or implied:
        names = named if isinstance(named, list) else [named]
        allowed &= {"number" if name == "integer" else name for name in names}
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        allowed &= {_type_of(encode(value)) for value in values}
    if next(budget, None) is None:
        return allowed
    referred = [resolve(schema["$ref"], root)] if "$ref" in schema else []
    for part in referred + schema.get("allOf", []):
        allowed &= _types(part, root, budget)
    if options := schema.get("anyOf", []) + schema.get("oneOf", []):
        allowed &= {kind for option in options for kind in _types(option, root, budget)}
    return allowed
