"""Repairs that have one meaning. None of them invents, drops or completes a value."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NoReturn

import msgspec
from jsonschema_rs import ValidationError, ValidationErrorKind, Validator

Path = tuple[str | int, ...]

_FENCED = re.compile(r"```[\w+-]*+[ \t]*+\r?\n?(.*)```", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(
    r'("(?:[^"\\]++|\\.)*+"?|[\[{,]\s*+,)|,(?=\s*+[\]}])', re.DOTALL
)
_PYTHON_BOOLEANS = {"True": True, "False": False}
_MISTYPED = (ValidationErrorKind.Type, ValidationErrorKind.Enum, ValidationErrorKind.Constant)
_MAX_STRING_NESTING = 8
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def unfence(text: str) -> str:
    """The inside of a code fence that spans the whole text."""
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def parse_leniently(text: str) -> Any:
    """Parses JSON despite a fence, trailing commas, raw line breaks or Python's spelling."""
    text = unfence(text).strip()
    try:
        return _loads(_STRING_OR_TRAILING_COMMA.sub(r"\1", text))
    except ValueError:
        if not text.startswith(("{'", "[{'")):
            raise
    return python_literal(parse_python(text))


def parse_python(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (SyntaxError, MemoryError, RecursionError) as fault:
        raise ValueError(str(fault)) from None


def python_literal(node: ast.expr) -> Any:
    """The JSON value of a Python literal, in which JSON's own three words may stand."""
    match node:
        case ast.Name(id="true" | "false" | "null" as word):
            return json.loads(word)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [python_literal(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            names = [key and python_literal(key) for key in keys]
            if all(isinstance(name, str) for name in names):
                return dict(zip(names, map(python_literal, values), strict=True))
        case ast.Constant() | ast.UnaryOp():
            value = ast.literal_eval(node)
            if value is None or isinstance(value, str | int | float):
                return _loads(json.dumps(value))
    raise ValueError("not a literal")


def encode(value: Any) -> str:
    return _ENCODER.encode(value).decode()


def decode_misplaced_strings(value: Any, validator: Validator) -> Any:
    """Decodes each string that stands where the schema wants another type, such as `"3"`.

    The validator's own faults say where those are, so this follows the schema to any depth and
    cannot touch a value that is valid.
    """
    root = [value]
    for _ in range(_MAX_STRING_NESTING):
        mends, _ = _mends(validator.iter_errors(root[0]))
        if not mends:
            break
        for path, decoded in mends.items():
            *parents, last = (0, *path)
            holder: Any = root
            for step in parents:
                holder = holder[str(step) if isinstance(holder, dict) else step]
            holder[str(last) if isinstance(holder, dict) else last] = decoded
    return root[0]


def alternatives(fault: ValidationError) -> list[list[ValidationError]]:
    """The faults of each branch, if the fault is that no branch of a union fits."""
    if isinstance(fault.kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
        return fault.kind.context
    return []


def _mends(faults: Iterable[ValidationError]) -> tuple[dict[Path, Any], bool]:
    """New values by place, and whether they answer every fault."""
    mends: dict[Path, Any] = {}
    complete = True
    for fault in faults:
        found = _mends_of(fault)
        mends |= found
        complete = complete and bool(found)
    return mends, complete


def _mends_of(fault: ValidationError) -> dict[Path, Any]:
    if branches := alternatives(fault):
        readings = [mends for mends, complete in map(_mends, branches) if complete]
        return readings[0] if readings and all(one == readings[0] for one in readings) else {}
    text = fault.instance
    if not isinstance(fault.kind, _MISTYPED) or not isinstance(text, str):
        return {}
    try:
        decoded = _PYTHON_BOOLEANS[text] if text in _PYTHON_BOOLEANS else parse_leniently(text)
    except ValueError:
        return {}
    return {tuple(fault.instance_path): decoded}


def _loads(text: str) -> Any:
    """Keeps every digit of a number, which a float would not."""
    try:
        value = json.loads(text, strict=False, parse_float=Decimal, parse_constant=_not_json)
        if "\\u" in text:
            encode(value)  # Raises on half of a surrogate pair.
    except (RecursionError, ArithmeticError) as fault:
        raise ValueError(str(fault)) from None
    return value


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")
