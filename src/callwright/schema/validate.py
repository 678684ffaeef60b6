"""Checks a model's JSON against a schema, after repairing what has one meaning."""

from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

import jsonschema_rs
import msgspec

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.encoding import encode
from callwright.protocol.tools import JsonSchema
from callwright.schema import coercion, repair
from callwright.schema.faults import OPTIONS, Explainer, Fault, Path
from callwright.schema.mending import Loss, mend
from callwright.schema.outline import Outline
from callwright.schema.survey import Survey

_FAULTS_SHOWN = 5
_TOO_DEEP = (ValueError, RecursionError)


class Invalid(Exception):
    """A value that a model wrote is not valid. The message is for that model."""


class Reading(NamedTuple):
    text: str  # Repaired as far as it could be.
    fault: str  # Empty if it is valid.
    doubt: str  # About keys that the schema neither lists nor speaks of.


class Schema:
    def __init__(self, source: JsonSchema, losses: Sequence[Loss] = ()) -> None:
        self.source = source  # Mended, and so fit to be shown to a model.
        self.losses = losses
        self._rules = {key: one for key, one in source.items() if key != "$schema"}
        self._validator = jsonschema_rs.validator_for(self._rules, **OPTIONS)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._rules)

    @cached_property
    def _outline(self) -> Outline:
        return Outline([self._rules], self._rules, {})

    def check(self, text: str) -> None:
        try:
            fault = self._complaint(repair.parse(text))
        except _TOO_DEEP as problem:
            raise Invalid(f"not valid JSON ({problem})") from None
        if fault:
            raise Invalid(fault)

    def conform(self, text: str) -> str:
        """The text itself if it is valid, or else its repaired form."""
        reading = self.read(text)
        if reading.fault:
            raise Invalid(reading.fault)
        return reading.text

    def read(self, text: str, *, untyped: bool = False, tool: Collection[str] = ()) -> Reading:
        """Raises `Invalid` only for what is no JSON. `tool` has the names of the tool called."""
        try:
            return self._read(text, untyped, tool)
        except _TOO_DEEP as problem:
            raise Invalid(f"not valid JSON ({problem})") from None

    def _read(self, text: str, untyped: bool, tool: Collection[str]) -> Reading:
        try:
            value, is_changed = repair.parse(text), False
        except ValueError:
            value, is_changed = repair.parse_leniently(text), True
        is_valid = self._validator.is_valid(value)
        if tool and (key := coercion.wrapper(value, self._outline, tool, is_valid=is_valid)):
            return self._read(repair.Written(text)[key].text, False, tool)
        fault = ""
        if untyped or not is_valid:
            repairs = coercion.Repairs(text, self._faults_of, self._outline, untyped=untyped)
            value = repairs.made(may_drop=True)
            if fault := self._complaint(value):  # Then what was dropped may not have been optional.
                value = repairs.made(may_drop=False)
            is_changed |= repairs.has_changed
        survey = Survey(value, self._outline)
        text = encode(survey.value) if is_changed or survey.has_changed else text
        doubts = [_question(*stray) for stray in islice(survey.strays(), _FAULTS_SHOWN)]
        return Reading(text, fault, "; ".join(doubts))

    def _faults_of(self, value: Any) -> list[Fault]:
        return [] if self._validator.is_valid(value) else self._explainer.faults(value)

    def _complaint(self, value: Any) -> str:
        if self._validator.is_valid(value):
            return ""
        faults = self._explainer.faults(value)[:_FAULTS_SHOWN]
        return "; ".join(map(_describe, faults)) or "it does not fit the schema"


def compile_schema(schema: JsonSchema, owner: str, param: str, *, lax: bool = False) -> Schema:
    """Unless `lax`, a constraint that cannot be kept refuses the request, at its place."""
    compiled = compile_leniently(schema)
    if compiled.losses and not lax:
        path, problem = compiled.losses[0]
        param += _path(path)
        message = f"Invalid schema for {owner} at '{param}': {excerpt(problem)}."
        raise InvalidRequest(message, param=param, code="invalid_json_schema")
    return compiled


def compile_leniently(schema: JsonSchema) -> Schema:
    return _compile(msgspec.json.encode(schema))


@lru_cache(maxsize=4096)
def _compile(source: bytes) -> Schema:
    try:
        return Schema(*mend(msgspec.json.decode(source)))
    except (*_TOO_DEEP, jsonschema_rs.ReferencingError) as fault:
        return Schema({}, [Loss((), getattr(fault, "message", str(fault)))])


def _question(path: Path, known: Collection[str]) -> str:
    keys = f"its keys are {excerpt(', '.join(known))}" if known else "it has none"
    place = excerpt(_path(path).lstrip("."), 100)
    return f"'{place}' is not a key in the schema ({keys})"


def _describe(fault: Fault) -> str:
    # "Not valid under any of the schemas" helps no model: name the nearest alternative's fault.
    while fault.branches:
        nearest = max(fault.branches, key=_nearness)
        fault = nearest[0]
    place = _path(fault.path).lstrip(".")
    return excerpt(f"{place}: {fault.message}" if place else fault.message)


def _nearness(branch: list[Fault]) -> tuple[int, int, bool]:
    """The model meant the branch that fails deepest and least, and not for a wrong tag."""
    is_tag = branch[0].is_mistyped and isinstance(branch[0].value, str)
    return min(len(fault.path) for fault in branch), -len(branch), not is_tag


def _path(steps: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)


ANY_OBJECT = Schema({"type": "object"})
