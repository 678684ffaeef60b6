"""What a schema says of each place in a value, whichever of its alternatives the value takes."""

from collections.abc import Iterable
from typing import Any

from callwright.concurrency.lazy import lazy
from callwright.protocol.tools import JsonSchema
from callwright.schema.mending import resolve

_ON_OTHER_KEYS = ("additionalProperties", "unevaluatedProperties", "propertyNames")


class Outline:
    """All that a schema says of one place in a value, in any of its alternatives."""

    def __init__(
        self, schemas: list[Any], root: JsonSchema, known: dict[frozenset[int], "Outline"]
    ) -> None:
        self._schemas, self._root, self._known = schemas, root, known
        self._parts = _parts(schemas, root)
        self._inner: dict[str | int | None, Outline] = {}
        self.leading = max((len(one.get("prefixItems", ())) for one in self._parts), default=0)
        self.keys = dict.fromkeys(
            key
            for one in self._parts
            for keyword in ("properties", "required", "dependentRequired", "dependentSchemas")
            for key in one.get(keyword, ())
        )
        # An empty list of properties means "no arguments" at the top, and "any object" below it.
        lists_keys = any(
            one.get("properties") or ("properties" in one and schemas[0] is root)
            for one in self._parts
        )
        self.is_blank = not self._parts
        self.takes_other_keys = not lists_keys or any(
            one.get("patternProperties")
            or any(one.get(key, False) is not False for key in _ON_OTHER_KEYS)
            for one in self._parts
        )

    @lazy
    def wants_integer(self) -> bool:
        kinds = (_kinds(_parts([one], self._root)) for one in self._schemas)
        return any("integer" in one and "number" not in one for one in kinds)

    def requires(self, key: str) -> bool:
        return any(key in one.get("required", ()) for one in self._parts)

    def offers(self, word: str) -> bool:
        return any(word in one.get("enum", [one.get("const")]) for one in self._parts)

    def at(self, step: str | int) -> "Outline":
        slot: str | int | None = step
        if isinstance(step, int):
            slot = min(step, self.leading)
        elif step not in self.keys:
            slot = None
        if slot not in self._inner:
            schemas = [inner for one in self._parts for inner in _inside(one, slot)]
            identity = frozenset(map(id, schemas))
            if identity not in self._known:
                self._known[identity] = Outline(schemas, self._root, self._known)
            self._inner[slot] = self._known[identity]
        return self._inner[slot]


def _parts(schemas: Iterable[Any], root: JsonSchema) -> list[JsonSchema]:
    """These schemas, and all that they apply to the same value."""
    parts: dict[int, JsonSchema] = {}
    waiting = list(schemas)
    for one in waiting:  # Grows while it is read.
        if isinstance(one, dict) and id(one) not in parts:
            parts[id(one)] = one
            waiting += [resolve(one.get("$ref", ""), root), *map(one.get, ("if", "then", "else"))]
            waiting += [*one.get("allOf", ()), *one.get("anyOf", ()), *one.get("oneOf", ())]
            waiting += one.get("dependentSchemas", {}).values()
    return list(parts.values())


def _inside(schema: JsonSchema, slot: str | int | None) -> list[Any]:
    if isinstance(slot, int):
        return list(schema.get("prefixItems", [])[slot : slot + 1]) or [schema.get("items")]
    if slot in schema.get("properties", ()):
        return [schema["properties"][slot]]
    return [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]


def _kinds(parts: list[JsonSchema]) -> set[str]:
    kinds = set()
    for one in parts:
        named = one.get("type", ())
        kinds |= {named} if isinstance(named, str) else set(named)
        if not named and all(type(each) is int for each in one.get("enum", [one.get("const")])):
            kinds.add("integer")
    return kinds
