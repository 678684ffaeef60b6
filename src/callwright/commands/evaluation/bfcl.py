"""The single-turn Python cases of the Berkeley Function Calling Leaderboard (Apache-2.0).

They are read from the `bfcl-eval` wheel, which is downloaded once and never installed: it would
bring gigabytes of dependencies.
"""

import hashlib
import sys
import zipfile
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import msgspec

from callwright.commands.evaluation.cases import Case, Expected, Function, Message
from callwright.commands.evaluation.patterns import ANY, OPTIONAL
from callwright.config.folders import cache_folder
from callwright.errors import SetupError
from callwright.protocol.tools import JsonSchema
from callwright.schema.dialects import rewrite

CATEGORIES = {
    "simple": "simple_python",
    "multiple": "multiple",
    "parallel": "parallel",
    "parallel_multiple": "parallel_multiple",
    "irrelevance": "irrelevance",
}

_WHEEL = "bfcl_eval-2026.3.23-py3-none-any.whl"
_SHA256 = "3bb6dfa5f0c68ad403c9ec50b00db2bb3b4cc9b38ab1ff33f48fe30d853d3a0a"
_URL = (
    "https://files.pythonhosted.org/packages/ba/41/"
    f"ed458527c770c50225b60bae3b0c3444b26804ee455fa2d8f187018d2cb2/{_WHEEL}"
)
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_ABSENT = ""  # Among an argument's accepted values, this says that it may be left out.

Record = dict[str, Any]


def load() -> list[Case]:
    return [
        _case(category, question, answers)
        for category in CATEGORIES
        for question, answers in records(category)
    ]


def records(category: str) -> list[tuple[Record, list[Record]]]:
    """Each question with its right calls, as BFCL writes them."""
    data = zipfile.Path(wheel(), "bfcl_eval/data/")
    name = f"BFCL_v4_{CATEGORIES[category]}.json"
    lines = msgspec.json.Decoder().decode_lines
    answer_file = data / "possible_answer" / name
    answers = lines(answer_file.read_bytes()) if answer_file.exists() else []
    by_id = {answer["id"]: answer["ground_truth"] for answer in answers}
    return [(one, by_id.get(one["id"], [])) for one in lines((data / name).read_bytes())]


def wheel() -> Path:
    path = cache_folder() / _WHEEL
    if not (path.exists() and _is_genuine(path.read_bytes())):
        print("Fetching BFCL (2 MB) from PyPI. This happens once.", file=sys.stderr)
        remedy = f"Put {_WHEEL} from PyPI into {path.parent}."
        try:
            with urlopen(_URL, timeout=60) as answer:
                content = answer.read()
        except OSError as fault:
            raise SetupError(f"Cannot download BFCL: {fault}. {remedy}") from None
        if not _is_genuine(content):
            raise SetupError(f"The download of BFCL has the wrong checksum. {remedy}")
        path.write_bytes(content)
    return path


def legal_name(name: str) -> str:
    """As BFCL does for OpenAI's API, which allows no dots."""
    return name.replace(".", "_")


def _is_genuine(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == _SHA256


def _case(category: str, question: Record, answers: list[Record]) -> Case:
    functions = [
        Function(legal_name(one["name"]), one["description"], rewrite(one["parameters"], _retyped))
        for one in question["function"]
    ]
    schemas = {function.name: function.parameters for function in functions}
    expected = [
        Expected(legal_name(name), _arguments(accepted, schemas[legal_name(name)]))
        for answer in answers
        for name, accepted in answer.items()
    ]
    messages = msgspec.convert(question["question"][0], list[Message])
    return Case(question["id"], category, messages, functions, expected, loose_text=True)


def _retyped(schema: JsonSchema) -> JsonSchema:
    kind = schema.get("type")
    return schema | {"type": _JSON_TYPES[kind]} if kind in _JSON_TYPES else schema


def _arguments(accepted: Record, schema: JsonSchema) -> Record:
    """BFCL holds a call to the function's own parameters too, whatever its answer says."""
    arguments: Record = _pattern(accepted)
    for name, choice in arguments.items():
        choice[OPTIONAL] &= name not in schema["required"]
        if name not in schema["properties"]:
            choice[ANY] = []
    return arguments


def _pattern(value: Any) -> Any:
    """In an answer, every key of every object has a list of accepted values."""
    if isinstance(value, list):
        return [_pattern(item) for item in value]
    if isinstance(value, dict):
        listed = {key: one if isinstance(one, list) else [one] for key, one in value.items()}
        return {key: {ANY: _pattern(one), OPTIONAL: _ABSENT in one} for key, one in listed.items()}
    return value
