"""Says where and why a value is invalid, in time that does not explode with its depth.

The validator explains a failed union by explaining every branch, again and again at each level of
a recursive schema: ten levels of three branches take it many seconds. So here it only reports that
a union failed, and each branch is explained once for each place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationErrorKind, Validator

from callwright.protocol.tools import JsonSchema

Path = tuple[str | int, ...]

OPTIONS: dict[str, Any] = {
    "validate_formats": True,
    "offline": True,
    "pattern_options": jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000),
}
_URI = "json-schema:///root"  # With a path, so that a relative `$id` has a base.
_UNIONS = ("anyOf", "oneOf")
_POINTER = "x-callwright-pointer"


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


class Explainer:
    def __init__(self, schema: JsonSchema) -> None:
        self._branches: dict[str, list[str]] = {}
        self._registry = jsonschema_rs.Registry([(_URI, self._with_pointers(schema, ""))])
        self._keywords = {keyword: self._union(keyword) for keyword in _UNIONS}
        self._validators: dict[tuple[str, bool], Validator] = {}
        self._choices: dict[Path, dict[str, list[str]]] = {}

    def faults(self, value: Any) -> list[Fault]:
        return self._faults("", value, (), {})

    def _faults(
        self, pointer: str, value: Any, at: Path, known: dict[tuple[str, Path], Fault]
    ) -> list[Fault]:
        faults = []
        for error in self._validator(pointer, terse=True).iter_errors(value):
            path, message = (*at, *error.instance_path), error.message
            if (message, path) in known:
                faults.append(known[message, path])
                continue
            steps = pairwise(map(str, error.evaluation_path))
            is_field = path != at and ("properties", str(path[-1])) in steps
            fault = Fault(path, message, error.instance, is_field)
            if message in self._branches:
                fault.message = "it must fit exactly one alternative of `oneOf`"
                known[message, path] = replace(fault)  # For a union that is its own alternative.
                branches = [
                    self._faults(branch, fault.value, path, known)
                    for branch in self._branches[message]
                ]
                fault.branches = branches if all(branches) else []
                known[message, path] = fault
            elif isinstance(kind := error.kind, ValidationErrorKind.Type):
                fault.types = kind.types
            elif isinstance(kind, ValidationErrorKind.Enum | ValidationErrorKind.Constant):
                fault.choices = self._choices_at((pointer, *error.schema_path), kind)
            faults.append(fault)
        return faults

    def _choices_at(
        self, rule: Path, kind: ValidationErrorKind.Enum | ValidationErrorKind.Constant
    ) -> dict[str, list[str]]:
        if rule not in self._choices:
            choices = self._choices.setdefault(rule, {})
            is_enum = isinstance(kind, ValidationErrorKind.Enum)
            for one in kind.value if is_enum else [kind.value]:
                if isinstance(one, str):
                    choices.setdefault(one.casefold(), []).append(one)
        return self._choices[rule]

    def _validator(self, pointer: str, *, terse: bool) -> Validator:
        if (pointer, terse) not in self._validators:
            self._validators[pointer, terse] = jsonschema_rs.validator_at(
                _URI,
                pointer,
                registry=self._registry,
                keywords=self._keywords if terse else None,
                **OPTIONS,
            )
        return self._validators[pointer, terse]

    def _union(self, keyword: str) -> Any:
        """A keyword that fails with only the union's pointer for a message."""
        branches, validator = self._branches, self._validator

        class Union:
            def __init__(self, parent: JsonSchema, _value: Any, _path: Any) -> None:
                self._pointer = f"{parent.get(_POINTER)}/{keyword}"

            def validate(self, instance: Any) -> None:
                options = branches.get(self._pointer, ())
                fitting = sum(validator(one, terse=False).is_valid(instance) for one in options)
                if options and (not fitting or (keyword == "oneOf" and fitting > 1)):
                    raise ValueError(self._pointer)

        return Union

    def _with_pointers(self, node: Any, pointer: str) -> Any:
        """A copy in which each schema with a union says where it stands."""
        if isinstance(node, list):
            return [self._with_pointers(one, f"{pointer}/{at}") for at, one in enumerate(node)]
        if not isinstance(node, dict):
            return node
        copy = {
            key: self._with_pointers(one, f"{pointer}/{pointer_step(key)}")
            for key, one in node.items()
        }
        for keyword in _UNIONS:
            if isinstance(options := node.get(keyword), list):
                union = f"{pointer}/{keyword}"
                self._branches[union] = [f"{union}/{at}" for at in range(len(options))]
                copy[_POINTER] = pointer
        return copy
