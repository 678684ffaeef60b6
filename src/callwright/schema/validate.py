"""Checks a model's JSON against a schema as it was written, and repairs what has one meaning."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import jsonschema_rs
import msgspec

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.tools import JsonSchema
from callwright.schema import repair
from callwright.schema.faults import OPTIONS, Explainer, Fault

_FAULTS_SHOWN = 5
_TOO_DEEP = (ValueError, RecursionError)


class Invalid(Exception):
    """A value that a model wrote is not valid. The message is for that model."""


class Schema:
    def __init__(self, schema: JsonSchema) -> None:
        self._schema = schema
        self._validator = jsonschema_rs.validator_for(schema, **OPTIONS)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._schema)

    def check(self, text: str) -> None:
        try:
            value = msgspec.json.decode(text)
        except DECODE_FAULTS as fault:
            raise Invalid(f"not valid JSON ({fault})") from None
        self._check_value(value)

    def conform(self, text: str) -> str:
        """The text itself if it is valid, or else its repaired form."""
        try:
            self.check(text)
        except Invalid as fault:
            try:
                value = repair.parse_leniently(text)
            except ValueError:
                raise fault from None
            value = self.retype(value)
            self._check_value(value)
            return encode(value)
        return text

    def retype(self, value: Any) -> Any:
        """The value, with every string that stands for a value of another type decoded."""
        try:
            if self._validator.is_valid(value):
                return value
            return repair.decode_misplaced_strings(value, self._explainer)
        except _TOO_DEEP as fault:
            raise Invalid(f"not valid JSON ({fault})") from None

    def _check_value(self, value: Any) -> None:
        try:
            if self._validator.is_valid(value):
                return
            faults = self._explainer.faults(value)[:_FAULTS_SHOWN]
        except _TOO_DEEP as fault:
            raise Invalid(f"not valid JSON ({fault})") from None
        raise Invalid("; ".join(map(_describe, faults)) or "it does not fit the schema")


def compile_schema(schema: JsonSchema, owner: str, param: str) -> Schema:
    """Compiles the schema of `owner`, or refuses the request at the faulty place under `param`."""
    try:
        return _compile(msgspec.json.encode(schema))
    except jsonschema_rs.ValidationError as fault:
        param += _path(fault.instance_path)
        problem = excerpt(fault.message)
    except (ValueError, jsonschema_rs.ReferencingError) as fault:
        problem = excerpt(str(fault))
    message = f"Invalid schema for {owner} at '{param}': {problem}."
    raise InvalidRequest(message, param=param, code="invalid_json_schema")


@lru_cache(maxsize=4096)
def _compile(source: bytes) -> Schema:
    schema = msgspec.json.decode(source)
    # Generators often leave `$schema` out while they use an older draft's keywords.
    older_drafts = () if "$schema" in schema else ("draft-07", "draft-04")
    try:
        return Schema(schema)
    except jsonschema_rs.ValidationError:
        for draft in older_drafts:
            dated = schema | {"$schema": f"http://json-schema.org/{draft}/schema#"}
            if jsonschema_rs.meta.is_valid(dated):
                return Schema(dated)
        raise


def _describe(fault: Fault) -> str:
    # "Not valid under any of the schemas" helps no model: name the nearest alternative's fault.
    while fault.branches:
        nearest = max(fault.branches, key=_nearness)
        fault = nearest[0]
    place = _path(fault.path).lstrip(".")
    return excerpt(f"{place}: {fault.message}" if place else fault.message)


def _nearness(branch: list[Fault]) -> tuple[int, int, bool]:
    """The model meant the branch that fails deepest and least, and not for a wrong tag."""
    return min(len(fault.path) for fault in branch), -len(branch), branch[0].misplaced is None


def _path(steps: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)


ANY_OBJECT = Schema({"type": "object"})
