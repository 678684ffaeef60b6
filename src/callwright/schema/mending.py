"""Reads a schema as its author meant it, and writes it as valid JSON Schema 2020-12.

Older drafts, OpenAPI and common slips are translated. A keyword with no one meaning is left out
and reported, which never makes the schema refuse more. Every reference ends as a pointer to a
subschema, so the code that reads a mended schema need not doubt its shape.
"""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin

import jsonschema_rs

from callwright.concurrency.offload import UNKNOWN, expect
from callwright.protocol.tools import JsonSchema
from callwright.schema import keywords
from callwright.schema.faults import Path, pointer_step
from callwright.schema.keywords import OPTIONS, Unreadable, unquoted

_BASE = "https://schema.invalid/"
_MAX_DEPTH = 128  # In steps of a path. The validator's stack is finite, and so is Python's.
_LOST = -1  # Stands for every lost constraint among the identities of schemas.
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_ANCHORS = ("$anchor", "$dynamicAnchor")
_LEFT_OUT = {"$id", "$schema", "$vocabulary", "$recursiveAnchor", "nullable", *_ANCHORS}
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_MAY_REFUSE_NULL = {"$ref", "const", "anyOf", "oneOf", "allOf", "not", "if"}


class Loss(NamedTuple):
    path: Path
    problem: str


def mend(schema: JsonSchema) -> tuple[JsonSchema, list[Loss]]:
    """The mended schema, and the constraints that it has lost."""
    mender = _Mender(schema)
    mended = mender.mended()
    if mender.losses:  # Only now is it known which references lead to one.
        mended = _Mender(schema, mender.loosened()).mended()
    return mended, mender.losses


def resolve(reference: str, root: Any) -> Any:
    """What a local JSON pointer names, or None."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    for step in reference.split("/")[1:]:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        try:
            root = root[int(key) if isinstance(root, list) else key]
        except (LookupError, TypeError, ValueError):
            return None
    return root


def subschemas(schema: JsonSchema) -> Iterator[Any]:
    """All that a mended schema has, itself included."""
    return (node for node, _ in _places(schema, "#"))


class _Mender:
    def __init__(self, root: JsonSchema, loosened: Container[int] = ()) -> None:
        self.losses: list[Loss] = []
        self._root = root
        self._loosened = loosened
        self._gaps = 0  # How many places so far may allow more than their author meant.
        self._current = 0  # The identity of the schema that is being read.
        self._users: defaultdict[int, list[int]] = defaultdict(list)  # That hold or refer to each.
        self._copies: dict[int, JsonSchema] = {}  # By the identity of what was written.
        self._addresses: dict[str, JsonSchema] = {_BASE: root}
        self._definitions: dict[str, Any] = {}  # By name. None where a name has two meanings.
        self._referring: list[tuple[JsonSchema, str, int]] = []

    def mended(self) -> JsonSchema:
        root: JsonSchema = self._schema(self._root, (), _BASE)
        if "json-schema.org" in str(draft := self._root.get("$schema")) and isinstance(draft, str):
            root["$schema"] = draft
        self._link(root)
        return root

    def loosened(self) -> set[int]:
        """The identities of the schemas that have lost a constraint, or use one that has."""
        found, waiting = set(), [_LOST]
        while waiting:
            users = self._users.pop(waiting.pop(), [])
            found.update(users)
            waiting += users
        return found

    def _lose(self, at: Path, problem: str) -> None:
        self.losses.append(Loss(at, problem))
        self._users[_LOST].append(self._current)
        self._gaps += 1

    def _schema(self, written: Any, at: Path, base: str, *, is_applied: bool = True) -> Any:
        if not isinstance(written, dict):
            return self._shorthand(unquoted(written), at)
        if len(at) > _MAX_DEPTH:
            self._lose(at, "it is nested too deeply")
            return {}
        if is_applied:
            self._users[id(written)].append(self._current)
            self._gaps += id(written) in self._loosened
        if id(written) in self._copies:
            return self._copies[id(written)]
        base = self._register(written, base)
        outer, self._current = self._current, id(written)
        node: JsonSchema = {}
        for keyword, value in _modern(written).items():
            try:
                self._add(node, keyword, value, at, base)
            except Unreadable as fault:
                if keyword not in keywords.ANNOTATIONS:
                    self._lose((*at, keyword), str(fault))
        self._current = outer
        if "enum" in node:
            node["enum"] = keywords.typed_choices(node["enum"], node.get("type"))
        if any(written.get(one) and one not in node for one in ("properties", "patternProperties")):
            node.pop("additionalProperties", None)  # It would now hold for their keys too.
        if at and unquoted(written.get("nullable")) is True:
            node = _or_null(node)
        self._copies[id(written)] = node
        return node

    def _shorthand(self, written: Any, at: Path) -> Any:
        """A flag, the name of a type, or nothing. PHP writes an empty object as `[]`."""
        if isinstance(written, bool):
            return written
        try:
            kind = keywords.read("type", written) if written else None
        except Unreadable:
            self._lose(at, "it is not a schema")
            return {}
        return {"type": kind} if kind else {}

    def _add(self, node: JsonSchema, keyword: str, value: Any, at: Path, base: str) -> None:
        here, lost = (*at, keyword), self._gaps
        if keyword in _LEFT_OUT or (value is None and keyword not in ("const", "default")):
            return
        if keyword in _REFERENCES:
            if not isinstance(value, str):
                raise Unreadable("a reference must be a string")
            node["$ref"] = value
            self._referring.append((node, base, self._current))
        elif keyword in keywords.MAPS_OF_SCHEMAS:
            node[keyword] = self._map(keyword, value, here, base)
        elif keyword in keywords.LISTS_OF_SCHEMAS:
            listed = enumerate(value if isinstance(value, list) else [value])
            if parts := [self._schema(one, (*here, index), base) for index, one in listed]:
                # Alternatives that have lost a constraint may now overlap.
                node["anyOf" if keyword == "oneOf" and self._gaps > lost else keyword] = parts
        elif keyword in keywords.SCHEMAS:
            inner = self._schema(value, here, base)
            if keyword not in ("not", "if") or self._gaps == lost:
                node[keyword] = inner
        elif (meant := keywords.read(keyword, value)) is not None or value is None:
            node[keyword] = meant

    def _map(self, keyword: str, written: Any, at: Path, base: str) -> JsonSchema:
        if written and not isinstance(written, dict):
            raise Unreadable("it must be an object")
        schemas, is_applied = {}, keyword not in keywords.DEFINITIONS
        for name, one in (written or {}).items():
            if not is_applied:
                self._definitions[name] = one if self._definitions.get(name, one) == one else None
            key = keywords.read("pattern", name) if keyword == "patternProperties" else name
            schemas[key] = self._schema(one, (*at, name), base, is_applied=is_applied)
        return schemas

    def _register(self, written: JsonSchema, base: str) -> str:
        """Notes the addresses of a schema, and returns the base of the references in it."""
        if isinstance(own := written.get("$id", written.get("id")), str):
            self._addresses.setdefault(address := _joined(base, own).rstrip("#"), written)
            base = address.partition("#")[0]
        for anchor in filter(written.__contains__, _ANCHORS):
            self._addresses.setdefault(f"{base}#{written[anchor]}", written)
        return base

    def _target(self, reference: str, base: str) -> Any:
        """Generators move definitions and forget their references, so the name alone will do."""
        address = _joined(base, reference)
        document, _, fragment = address.partition("#")
        candidates = (
            self._addresses.get(address),
            resolve(f"#{fragment}", self._addresses.get(document)),
            resolve(reference, self._root),
            self._definitions.get(unquote(reference).rpartition("/")[2].lstrip("#")),
        )
        return next((one for one in candidates if isinstance(one, dict | bool)), None)

    def _link(self, root: JsonSchema) -> None:
        pointers = _pointers(root, "#") if self._referring else {}
        for node, base, referrer in self._referring:  # Grows while it is read.
            self._current = referrer
            if "$ref" not in node:
                continue
            reference = node["$ref"]
            target = self._target(reference, base)
            if target is None:
                if not _is_metaschema(reference):
                    del node["$ref"]
                    self._lose((), f"the reference {reference!r} leads nowhere")
                continue
            copy = self._schema(target, ("$ref",), base)
            if id(copy) not in pointers:  # It stands where no schema does, as in `components`.
                definitions = root.setdefault("$defs", {})
                name = reference.rpartition("/")[2]
                while name in definitions:
                    name += f"_{len(definitions)}"
                definitions[name] = copy
                pointers |= _pointers(copy, f"#/$defs/{pointer_step(name)}")
            node["$ref"] = quote(pointers[id(copy)], safe="#/$!&'()*+,;=:@")


def _modern(written: JsonSchema) -> JsonSchema:
    """A copy with what older drafts and careless hands put elsewhere moved to its place."""
    node = dict(written)
    if isinstance(node.get("items"), list):
        node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", None)
    for exclusive, inclusive in _BOUNDS.items():
        if isinstance(flag := unquoted(node.get(exclusive)), bool):
            node[exclusive] = node.pop(inclusive, None) if flag else None
    if isinstance(dependencies := node.get("dependencies"), dict):
        del node["dependencies"]
        for name, one in dependencies.items():
            keyword = "dependentRequired" if isinstance(one, list) else "dependentSchemas"
            if keyword not in written:
                node.setdefault(keyword, {})[name] = one
    if isinstance(properties := node.get("properties"), dict):
        names = [
            name
            for name, one in properties.items()
            if isinstance(one, dict) and unquoted(one.get("required")) is True
        ]
        if isinstance(properties.get("required"), list):
            node["properties"] = dict(properties)
            names += node["properties"].pop("required")
        if names:
            with suppress(Unreadable):
                names = (keywords.read("required", node.get("required") or []) or []) + names
            node["required"] = names
    return node


def _or_null(node: JsonSchema) -> JsonSchema:
    if node.keys() & _MAY_REFUSE_NULL:
        notes = {key: node.pop(key) for key in list(node) if key in keywords.ANNOTATIONS}
        return {"anyOf": [node, {"type": "null"}]} | notes
    if kinds := node.get("type"):
        node["type"] = keywords.read(
            "type", [*([kinds] if isinstance(kinds, str) else kinds), None]
        )
    if "enum" in node and None not in node["enum"]:
        node["enum"] = [*node["enum"], None]
    return node


def _pointers(schema: JsonSchema, pointer: str) -> dict[int, str]:
    """Where each subschema stands, by its identity."""
    return {id(node): place for node, place in _places(schema, pointer)}


def _places(node: Any, pointer: str) -> Iterator[tuple[Any, str]]:
    yield node, pointer
    for keyword, value in node.items() if isinstance(node, dict) else ():
        if keyword in keywords.SCHEMAS:
            yield from _places(value, f"{pointer}/{keyword}")
        elif keyword in keywords.MAPS_OF_SCHEMAS or keyword in keywords.LISTS_OF_SCHEMAS:
            for step, one in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _places(one, f"{pointer}/{keyword}/{pointer_step(str(step))}")


def _joined(base: str, reference: str) -> str:
    try:
        return base + reference if reference.startswith("#") else urljoin(base, reference)
    except ValueError:
        return reference


def _is_metaschema(reference: str) -> bool:
    """The only other documents that the validator has."""
    if "json-schema.org" not in reference:
        return False
    expect(UNKNOWN)
    try:
        jsonschema_rs.validator_for({"$ref": reference}, **OPTIONS)
    except (ValueError, jsonschema_rs.ReferencingError):
        return False
    return True
