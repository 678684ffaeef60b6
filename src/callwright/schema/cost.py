"""What the validator may take at worst, in time and memory, judged from a mended schema.

The figures are rough. They only decide where work runs and what is cached, never what is valid.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from callwright.protocol.tools import JsonSchema
from callwright.schema.keywords import LISTS_OF_SCHEMAS
from callwright.schema.mending import resolve, subschemas
from callwright.schema.patterns import SECONDS_PER_STATE, states_of

REPAIR_FACTOR = 50  # To explain and mend a value, against only checking it.

_BUILD_SECONDS_PER_BYTE = 0.05e-6
_SECONDS_PER_RULE = 0.05e-6
_SECONDS_PER_VALUE = 0.5e-6
_CHARACTERS_PER_VALUE = 16
_RULES_PER_FORMAT = 20
_SAME_VALUE = ("not", "if", "then", "else")
_ANY_MEMBER = ("items", "contains", "additionalProperties", "propertyNames", "contentSchema")


def footprint(json: bytes) -> int:
    """The bytes that JSON takes once it is decoded, compiled and encoded for an upstream."""
    return 5 * len(json) + 100 * json.count(b",") + 400 * json.count(b"{")


def seconds_to_build(schema: JsonSchema, json: bytes) -> float:
    """`json` is the schema's, and shows at a glance what most schemas do not have."""
    if b'"unevaluated' in json:
        return math.inf
    found = subschemas(schema) if b'"pattern' in json else ()
    states = sum(states_of(one) for node in found for one in _patterns(node))
    return len(json) * _BUILD_SECONDS_PER_BYTE + states * SECONDS_PER_STATE


def seconds_to_check(text: str, breadth: float) -> float:
    values = 1 + text.count(",") + text.count("[") + text.count("{")
    each = _SECONDS_PER_VALUE + breadth * _SECONDS_PER_RULE
    return (values + len(text) / _CHARACTERS_PER_VALUE) * each


def breadth_of(root: JsonSchema) -> float:
    """The most rules that one value can meet. A schema that refers to itself has no bound."""
    try:
        return _breadth(root, root, {})
    except RecursionError:
        return math.inf


def _breadth(node: Any, root: JsonSchema, known: dict[int, float]) -> float:
    if not isinstance(node, dict):
        return 0
    if id(node) not in known:
        known[id(node)], of = math.inf, partial(_breadth, root=root, known=known)
        # Each member meets one of these at most, and may meet all of the others.
        either = [*node.get("properties", {}).values(), *node.get("prefixItems", ())]
        inner = max(map(of, either), default=0) + sum(map(of, _applied(node, root)))
        known[id(node)] = _rules_in(node) + inner
    return known[id(node)]


def _applied(node: JsonSchema, root: JsonSchema) -> Iterator[Any]:
    yield from map(node.get, (*_SAME_VALUE, *_ANY_MEMBER))
    for keyword in LISTS_OF_SCHEMAS - {"prefixItems"}:
        yield from node.get(keyword, ())
    for keyword in ("patternProperties", "dependentSchemas"):
        yield from node.get(keyword, {}).values()
    yield resolve(node.get("$ref", ""), root)


def _rules_in(node: JsonSchema) -> float:
    if not node.get("$ref", "#").startswith("#"):  # A metaschema, which refers to itself.
        return math.inf
    lists = [node.get("enum", ()), node.get("required", ())]
    lists += node.get("dependentRequired", {}).values()
    listed = sum(map(len, lists)) + len(node.get("properties", ())) / _CHARACTERS_PER_VALUE
    return (
        1 + listed + _RULES_PER_FORMAT * ("format" in node) + sum(map(states_of, _patterns(node)))
    )


def _patterns(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from node.get("patternProperties", ())
        yield from [node["pattern"]] if "pattern" in node else ()
