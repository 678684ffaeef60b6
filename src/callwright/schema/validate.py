"""Checks a model's JSON against a schema, after repairing what has one meaning."""

import weakref
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from hashlib import sha256
from itertools import islice
from typing import Any, NamedTuple

import jsonschema_rs
import msgspec

from callwright.concurrency.lazy import lazy
from callwright.concurrency.memo import Memo
from callwright.concurrency.offload import expect, isolated
from callwright.errors import InvalidRequest, costly, excerpt
from callwright.protocol.encoding import encode
from callwright.protocol.tools import JsonSchema
from callwright.schema import coercion, cost, repair
from callwright.schema.faults import Explainer, Fault, Path
from callwright.schema.keywords import OPTIONS
from callwright.schema.mending import Loss, mend
from callwright.schema.outline import Outline
from callwright.schema.survey import Survey

_FAULTS_SHOWN = 5
_TOO_DEEP = (ValueError, RecursionError)
_CACHED_BYTES = 32 * 2**20
_OWN_BYTES = 2048
_SECONDS_PER_BYTE = 0.5e-6  # To go through a schema in Python.
_BYTES_PER_BUILD_SECOND = 400e6


class Invalid(Exception):
    """A value that a model wrote is not valid. The message is for that model."""


class Reading(NamedTuple):
    text: str  # Repaired as far as it could be.
    fault: str  # Empty if it is valid.
    doubt: str  # About keys that the schema neither lists nor speaks of.


class Schema:
    """Checks run where their cost allows, so only a schema that is cheap is built in the server."""

    def __init__(self, mended: bytes, losses: Sequence[Loss] = ()) -> None:
        self.source: JsonSchema = msgspec.json.decode(mended)  # Fit to be shown to a model.
        self.losses = losses
        self._json = mended
        self._rules = {key: one for key, one in self.source.items() if key != "$schema"}
        self._seconds_to_build = cost.seconds_to_build(self._rules, mended)
        compiled = min(self._seconds_to_build, 0.01) * _BYTES_PER_BUILD_SECOND
        self.footprint = _OWN_BYTES + cost.footprint(mended) + int(compiled)

    def __reduce__(self) -> tuple[Callable[[bytes], "Schema"], tuple[bytes]]:
        return _already_mended, (self._json,)

    @lazy
    def _validator(self) -> jsonschema_rs.Validator:
        expect(self._seconds_to_build)
        return jsonschema_rs.validator_for(self._rules, **OPTIONS)

    @lazy
    def _breadth(self) -> float:
        expect(len(self._json) * _SECONDS_PER_BYTE / 5)
        return cost.breadth_of(self._rules)

    @lazy
    def _outline(self) -> Outline:
        known: dict[frozenset[int], Outline] = {}
        # They form a cycle, and the collector counts objects: it would leave megabytes lying.
        weakref.finalize(self, known.clear)
        return Outline([self._rules], self._rules, known)

    def check(self, text: str) -> None:
        try:
            fault = isolated(self._check, text)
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
            return isolated(self._read, text, untyped, tool)
        except _TOO_DEEP as problem:
            raise Invalid(f"not valid JSON ({problem})") from None

    def _check(self, text: str) -> str:
        expect(cost.seconds_to_check(text, self._breadth))
        value = repair.parse(text)
        return "" if self._validator.is_valid(value) else _complaint(self._finder(text)(value))

    def _read(self, text: str, untyped: bool, tool: Collection[str]) -> Reading:
        expect(seconds := cost.seconds_to_check(text, self._breadth))
        try:
            value, is_changed = repair.parse(text), False
        except ValueError:
            expect(seconds * cost.REPAIR_FACTOR)
            value, is_changed = repair.parse_leniently(text), True
        is_valid = self._validator.is_valid(value)
        if tool and (key := coercion.wrapper(value, self._outline, tool, is_valid=is_valid)):
            expect(seconds * cost.REPAIR_FACTOR)
            return self._read(repair.Written(text)[key].text, False, tool)
        fault = ""
        if untyped or not is_valid:
            faults_of = self._finder(text)
            repairs = coercion.Repairs(text, faults_of, self._outline, untyped=untyped)
            value = repairs.made(may_drop=True)
            if not self._validator.is_valid(value):
                fault = _complaint(faults_of(value))
                value = repairs.made(may_drop=False)  # What was dropped may not have been optional.
            is_changed |= repairs.has_changed
        survey = Survey(value, self._outline)
        text = encode(survey.value) if is_changed or survey.has_changed else text
        doubts = [_question(*stray) for stray in islice(survey.strays(), _FAULTS_SHOWN)]
        return Reading(text, fault, "; ".join(doubts))

    def _finder(self, text: str) -> Callable[[Any], list[Fault]]:
        """Finds the faults of that text's value. An explainer is large, so it is not kept."""
        expect(cost.seconds_to_check(text, self._breadth) * cost.REPAIR_FACTOR)
        expect(len(self._json) * _SECONDS_PER_BYTE + 2 * self._seconds_to_build)
        explainer = cache(partial(Explainer, self._rules))
        return lambda value: [] if self._validator.is_valid(value) else explainer().faults(value)


def compile_schema(schema: JsonSchema, owner: str, param: str, *, lax: bool = False) -> Schema:
    """Unless `lax`, a constraint that cannot be kept refuses the request, at its place."""
    with costly(
        f"compile the schema of {owner}", "Make it smaller, or its patterns simpler.", param
    ):
        compiled = compile_leniently(schema)
    if compiled.losses and not lax:
        path, problem = compiled.losses[0]
        param += _path(path)
        message = f"Invalid schema for {owner} at '{param}': {excerpt(problem)}."
        raise InvalidRequest(message, param=param, code="invalid_json_schema")
    return compiled


_schemas = Memo[Schema](_CACHED_BYTES, lambda schema: schema.footprint)


def compile_leniently(schema: JsonSchema) -> Schema:
    source = msgspec.json.encode(schema)
    return _schemas.get(sha256(source).digest(), lambda: Schema(*isolated(_mended, source)))


def _already_mended(json: bytes) -> Schema:
    return _schemas.get(json, partial(Schema, json))


def _mended(source: bytes) -> tuple[bytes, list[Loss]]:
    expect(len(source) * _SECONDS_PER_BYTE)
    try:
        schema, losses = mend(msgspec.json.decode(source))
        mended = msgspec.json.encode(schema)
        schema.pop("$schema", None)
        expect(cost.seconds_to_build(schema, mended))
        jsonschema_rs.validator_for(schema, **OPTIONS)
    except (*_TOO_DEEP, jsonschema_rs.ReferencingError) as fault:
        return b"{}", [Loss((), getattr(fault, "message", str(fault)))]
    return mended, losses


def _complaint(faults: list[Fault]) -> str:
    return "; ".join(map(_describe, faults[:_FAULTS_SHOWN])) or "it does not fit the schema"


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


ANY_OBJECT = Schema(b'{"type":"object"}')
