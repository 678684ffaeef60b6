"""Decodes a client's JSON, and turns every fault into an error that names the field."""

import re
from collections.abc import Mapping
from typing import TypeVar

import msgspec

from callwright.concurrency.offload import expect
from callwright.errors import InvalidRequest
from callwright.protocol.surrogates import mended_bytes

T = TypeVar("T")

_LOCATED = re.compile(r"(?P<problem>.*?)(?: - at (?:`key` in )?`\$(?P<path>.*)`)?", re.DOTALL)
_MISSING = re.compile(r"Object missing required field `(.*)`")
DECODE_FAULTS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
SECONDS_PER_BYTE = 0.03e-6  # To read a request that is finely divided.


def decode(decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw, at: str = "") -> T:
    """Decodes the value that stands at the path `at` of a request."""
    expect(len(data) * SECONDS_PER_BYTE)
    try:
        return decoder.decode(data)
    except DECODE_FAULTS as fault:
        if (mended := mended_bytes(bytes(data))) != bytes(data):
            return decode(decoder, mended, at)
        raise explain(fault, at) from None


def decode_query(parameters: Mapping[str, str], kind: type[T]) -> T:
    try:
        return msgspec.convert(dict(parameters), kind, strict=False)
    except msgspec.ValidationError as fault:
        raise explain(fault, "") from None


def explain(fault: Exception, at: str) -> InvalidRequest:
    if isinstance(fault, RecursionError):
        return InvalidRequest("The request's JSON is nested too deeply.", param=at or None)
    located = _LOCATED.fullmatch(str(fault))
    if not isinstance(fault, msgspec.ValidationError) or not located:
        message = f"The request is not valid JSON in UTF-8: {fault}."
        return InvalidRequest(message, param=at or None, code="invalid_json")
    problem = located["problem"]
    param = (at + (located["path"] or "")).lstrip(".")
    if missing := _MISSING.fullmatch(problem):
        return missing_parameter(f"{param}.{missing[1]}".lstrip("."))
    if not param:
        return InvalidRequest("The request must be a JSON object.", code="invalid_type")
    code = "invalid_type" if ", got `" in problem else "invalid_value"
    return InvalidRequest(f"Invalid '{param}': {problem}.", param=param, code=code)


def missing_parameter(param: str) -> InvalidRequest:
    message = f"Missing required parameter: '{param}'."
    return InvalidRequest(message, param=param, code="missing_required_parameter")
