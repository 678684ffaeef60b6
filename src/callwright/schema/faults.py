"""Says where and why a value is invalid, in time that does not explode with its depth.

The validator explains a failed union by explaining every branch, again and again at each level of
a recursive schema: ten levels of three branches take it many seconds. So here it only reports that
a union failed, and each branch is explained once for each place.
"""

from dataclasses import dataclass, field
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
_MISTYPED = (ValidationErrorKind.Type, ValidationErrorKind.Enum, ValidationErrorKind.Constant)


@dataclass(slots=True, eq=False)
class Fault:
    path: Path
    message: str
    misplaced: str | None = None  # A string that stands where another type or value belongs.
    branches: list[list["Fault"]] = field(default_factory=list)  # Of a union that none fits.


class Explainer:
    def __init__(self, schema: JsonSchema) -> None:
        self._branches: dict[str, list[str]] = {}
        self._registry = jsonschema_rs.Registry([(_URI, self._with_pointers(schema, ""))])
        self._keywords = {keyword: self._union(keyword) for keyword in _UNIONS}
        self._validators: dict[tuple[str, bool], Validator] = {}

    def faults(self, value: Any) -> list[Fault]:
        return self._faults("", value, (), {})

    def _faults(
        self, pointer: str, value: Any, at: Path, known: dict[tuple[str, Path], Fault]
    ) -> list[Fault]:
        faults = []
        for error in self._validator(pointer, terse=True).iter_errors(value):
            path, message, instance = (*at, *error.instance_path), error.message, error.instance
            if message in self._branches:
                if (message, path) not in known:
                    branches = [
                        self._faults(branch, instance, path, known)
                        for branch in self._branches[message]
                    ]
                    fault = Fault(path, "it must fit exactly one alternative of `oneOf`")
                    fault.branches = branches if all(branches) else []
                    known[message, path] = fault
                faults.append(known[message, path])
            elif isinstance(instance, str) and isinstance(error.kind, _MISTYPED):
                faults.append(Fault(path, message, misplaced=instance))
            else:
                faults.append(Fault(path, message))
        return faults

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
            key: self._with_pointers(one, f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}")
            for key, one in node.items()
        }
        for keyword in _UNIONS:
            if isinstance(options := node.get(keyword), list):
                union = f"{pointer}/{keyword}"
                self._branches[union] = [f"{union}/{at}" for at in range(len(options))]
                copy[_POINTER] = pointer
        return copy
