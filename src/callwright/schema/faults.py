"""Says where and why a value is invalid, in time that does not explode with its depth.

The validator explains a failed union by explaining every branch, again and again at each level of
a recursive schema, and it copies a whole enum into each error. So here it only reports that a
union, a reference or a long enum failed, and each of those is explained once for each place.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote

import jsonschema_rs
from jsonschema_rs import ValidationError, ValidationErrorKind, Validator

from callwright.protocol.encoding import encode
from callwright.protocol.tools import JsonSchema
from callwright.schema.keywords import LISTS_OF_SCHEMAS, MAPS_OF_SCHEMAS, OPTIONS, SCHEMAS

Path = tuple[str | int, ...]

_URI = "json-schema:///root"  # With a path, so that a relative `$id` has a base.
_UNIONS = ("anyOf", "oneOf")
_POINTER = "x-callwright-pointer"
_LONG_ENUM, _LONG = "x-callwright-enum", 100


def pointer_step(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


@dataclass(slots=True, eq=False)
class Fault:
    path: Path
    message: str
    value: Any
    is_field: bool  # Whether the schema lists it among the properties of its object.
    types: Sequence[str] = ()  # That it should have had.
    choices: dict[str, list[str]] | None = None  # That it should be among, by their folded text.
    branches: list[list["Fault"]] = field(default_factory=list)  # Of a union that none fits.

    @property
    def is_mistyped(self) -> bool:
        return bool(self.types) or self.choices is not None


_Known = dict[tuple[str, Path, bool], list[Fault]]


class Explainer:
    def __init__(self, schema: JsonSchema) -> None:
        # What the terse keywords fail with: a pointer, or for a reference its value.
        self._unions: dict[str, list[str]] = {}
        self._references: set[str] = set()
        self._enums: dict[str, list[Any]] = {}
        self._registry = jsonschema_rs.Registry([(_URI, self._with_pointers(schema, ""))])
        self._rules = self._validator_of_rules(schema)
        self._keywords = {one: self._terse(one) for one in (*_UNIONS, "$ref", _LONG_ENUM)}
        self._validators: dict[str, Validator] = {}
        self._choices: dict[Path, dict[str, list[str]]] = {}
        self._refusals: dict[str, str] = {}
        self._verdicts: dict[tuple[str, int], tuple[bool, Any]] = {}

    def faults(self, value: Any) -> list[Fault]:
        self._verdicts.clear()  # The value may have been mended in place.
        return self._faults("", value, (), {})

    def _faults(
        self, rule: str, value: Any, at: Path, known: _Known, is_field: bool = False
    ) -> list[Fault]:
        faults: list[Fault] = []
        for error in self._validator(rule).iter_errors(value):
            path, steps = (*at, *error.instance_path), pairwise(map(str, error.evaluation_path))
            is_listed = is_field if path == at else ("properties", str(path[-1])) in steps
            fault = Fault(path, error.message, error.instance, is_listed)
            faults += self._explained(fault, error, rule, known)
        return list(dict.fromkeys(faults))

    def _explained(
        self, fault: Fault, error: ValidationError, within: str, known: _Known
    ) -> list[Fault]:
        rule, kind = fault.message, error.kind
        key = rule, fault.path, fault.is_field
        if isinstance(kind, ValidationErrorKind.PropertyNames):
            name = replace(fault, value=kind.error.instance)
            found = self._explained(name, kind.error, within, {})
            return [replace(fault, message=one.message) for one in found[:1]]
        if key in known:
            return known[key]
        if rule in self._references:
            known[key] = []  # For one that leads back to itself.
            known[key] = self._faults(rule, fault.value, fault.path, known, fault.is_field)
            return known[key]
        if rule in self._unions:
            fault.message = "it must fit exactly one alternative of `oneOf`"
            known[key] = [replace(fault)]  # For a union that is its own alternative.
            branches = [
                self._faults(branch, fault.value, fault.path, known)
                for branch in self._unions[rule]
            ]
            fault.branches = branches if all(branches) else []
            known[key] = [fault]
        elif rule in self._enums:
            fault.message = encode(fault.value) + self._refusal(rule, fault.value)
            fault.choices = self._choices_at((rule,), self._enums[rule])
        elif isinstance(kind, ValidationErrorKind.Type):
            fault.types = kind.types
        elif isinstance(kind, ValidationErrorKind.Enum):
            fault.choices = self._choices_at((within, *error.schema_path), kind.value)
        elif isinstance(kind, ValidationErrorKind.Constant):
            fault.choices = self._choices_at((within, *error.schema_path), [kind.value])
        return [fault]

    def _choices_at(self, rule: Path, options: Sequence[Any]) -> dict[str, list[str]]:
        if rule not in self._choices:
            choices = self._choices[rule] = {}
            for one in options:
                if isinstance(one, str):
                    choices.setdefault(one.casefold(), []).append(one)
        return self._choices[rule]

    def _refusal(self, enum: str, wrong: Any) -> str:
        """What the validator says after any value that is not in this enum."""
        if enum not in self._refusals:
            error = next(jsonschema_rs.iter_errors({"enum": self._enums[enum]}, wrong, mask="?"))
            self._refusals[enum] = error.message.removeprefix("?")
        return self._refusals[enum]

    def _validator(self, rule: str) -> Validator:
        if rule not in self._validators:
            if rule in self._references and not rule.startswith("#"):  # A metaschema.
                built = jsonschema_rs.validator_for({"$ref": rule}, **OPTIONS)
            else:
                pointer = unquote(rule[1:]) if rule.startswith("#") else rule
                built = jsonschema_rs.validator_at(
                    _URI, pointer, registry=self._registry, keywords=self._keywords, **OPTIONS
                )
            self._validators[rule] = built
        return self._validators[rule]

    def _validator_of_rules(self, schema: JsonSchema) -> Validator:
        """Takes `{rule: value}`. A validator for each rule would compile the schema each time."""
        rules: JsonSchema = {rule: {"enum": options} for rule, options in self._enums.items()}
        for rule in self._references:
            rules[rule] = {"$ref": _URI + rule if rule.startswith("#") else rule}
        for rule, branches in self._unions.items():
            parts = [{"$ref": f"{_URI}#{quote(branch)}"} for branch in branches]
            rules[rule] = {rule.rpartition("/")[2]: parts}
        registry = jsonschema_rs.Registry([(_URI, schema)])
        return jsonschema_rs.validator_for({"properties": rules}, registry=registry, **OPTIONS)

    def _fits(self, rule: str, value: Any) -> bool:
        key = rule, id(value)
        if key not in self._verdicts:  # The value is kept, so that no other gets its id.
            self._verdicts[key] = self._rules.is_valid({rule: value}), value
        return self._verdicts[key][0]

    def _terse(self, keyword: str) -> Any:
        """A keyword that fails with only its rule for a message."""
        explainer = weakref.proxy(self)  # The collector cannot see a cycle through a validator.

        class Terse:
            def __init__(self, parent: JsonSchema, value: Any, _path: Any) -> None:
                self._rule = value if keyword == "$ref" else f"{parent.get(_POINTER)}/{keyword}"

            def validate(self, instance: Any) -> None:
                if not explainer._fits(self._rule, instance):
                    raise ValueError(self._rule)

        return Terse

    def _with_pointers(self, node: Any, pointer: str) -> Any:
        """A copy in which each schema with a terse keyword says where it stands."""
        if not isinstance(node, dict):
            return node
        copy = dict(node)
        for keyword, value in node.items():
            here = f"{pointer}/{keyword}"
            if keyword in SCHEMAS:
                copy[keyword] = self._with_pointers(value, here)
            elif keyword in MAPS_OF_SCHEMAS:
                copy[keyword] = {
                    name: self._with_pointers(one, f"{here}/{pointer_step(name)}")
                    for name, one in value.items()
                }
            elif keyword in LISTS_OF_SCHEMAS:
                places = [f"{here}/{at}" for at in range(len(value))]
                copy[keyword] = list(map(self._with_pointers, value, places))
                if keyword in _UNIONS:
                    self._unions[here], copy[_POINTER] = places, pointer
        if "$ref" in node:
            self._references.add(node["$ref"])
        if len(node.get("enum", ())) > _LONG:
            self._enums[f"{pointer}/{_LONG_ENUM}"] = copy.pop("enum")
            copy |= {_LONG_ENUM: True, _POINTER: pointer}
        return copy
