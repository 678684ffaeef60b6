"""A case is a request and the calls that answer it. This reads a user's cases, and samples them."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from callwright.commands.evaluation.patterns import check_pattern
from callwright.errors import InvalidRequest, SetupError
from callwright.schema.validate import Schema, compile_schema

T = TypeVar("T")

_NO_PARAMETERS = {"type": "object", "properties": {}}


class Message(Struct, forbid_unknown_fields=True):
    role: Literal["system", "developer", "user", "assistant"]
    content: str


class Function(Struct):
    name: str
    description: str = ""
    parameters: dict[str, Any] = msgspec.field(default_factory=lambda: _NO_PARAMETERS)
    strict: bool | msgspec.UnsetType = msgspec.UNSET

    def schema(self) -> Schema:
        return compile_schema(self.parameters, f"the tool '{self.name}'", "parameters")


class Expected(Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] = {}


@dataclass(frozen=True)
class Case:
    id: str
    category: str
    messages: list[Message]
    functions: list[Function]
    expected: list[Expected]
    loose_text: bool = False  # Whether strings match despite case, spaces and punctuation.

    @property
    def request(self) -> tuple[object, ...]:
        return self.messages, self.functions


class _Line(Struct):
    input: str | list[Message]
    tools: list[dict[str, Any]]
    expected: list[Expected]
    id: str | int | None = None
    category: str = "cases"


def read_cases(file: Path) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if not line.strip():
            continue
        try:
            case = _case(msgspec.json.decode(line.strip(), type=_Line), f"line {number}")
            if cases.setdefault(case.id, case) is not case:
                raise ValueError(f"The id '{case.id}' is used twice")
        except (ValueError, RecursionError, InvalidRequest) as fault:
            cause = str(fault).replace("`$.", "`").rstrip(".")
            raise SetupError(
                f"{file}, line {number}: {cause}. "
                "Each line is one JSON object with `input`, `tools` and `expected`."
            ) from None
    if not cases:
        raise SetupError(f"{file} holds no case.")
    return list(cases.values())


def read_text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except OSError as fault:
        raise SetupError(f"Cannot read {file}: {fault.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def only(
    members: Sequence[T], what: str, wanted: Sequence[str], name_of: Callable[[T], str]
) -> list[T]:
    known = dict.fromkeys(map(name_of, members))
    if unknown := [name for name in wanted if name not in known]:
        raise SetupError(f"There is no {what} '{unknown[0]}'. There are: {', '.join(known)}.")
    return [one for one in members if not wanted or name_of(one) in wanted]


def sample(cases: Sequence[Case], size: int | None, seed: int) -> list[Case]:
    """Takes from each category in turn. So a run that is cut short is a smaller sample."""
    by_category: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        by_category[case.category].append(case)
    for category, members in by_category.items():
        random.Random(f"{seed} {category}").shuffle(members)
    return [case for case in chain(*zip_longest(*by_category.values())) if case][:size]


def _case(line: _Line, place: str) -> Case:
    functions = [_function(tool) for tool in line.tools]
    names = {function.name for function in functions}
    if len(names) < len(functions):
        raise ValueError("Two tools have the same name")
    for call in line.expected:
        if call.name not in names:
            raise ValueError(f"The expected call '{call.name}' is not among the tools")
        check_pattern(call.arguments)
    if not line.input:
        raise ValueError("The input is empty")
    messages = [Message("user", line.input)] if isinstance(line.input, str) else line.input
    name = place if line.id is None else str(line.id)
    return Case(name, line.category, messages, functions, line.expected)


def _function(tool: dict[str, Any]) -> Function:
    """From the Responses API's form, or from the nested one of Chat Completions."""
    if tool.get("type", "function") != "function":
        raise ValueError(f"Only function tools are scored, not '{tool['type']}'")
    declared = msgspec.convert(tool.get("function", tool), dict[str, Any])
    given = {key: value for key, value in declared.items() if value is not None}
    try:
        function = msgspec.convert(given, Function)
    except msgspec.ValidationError as fault:
        raise ValueError(f"In a tool: {fault}") from None
    function.schema()
    return function
