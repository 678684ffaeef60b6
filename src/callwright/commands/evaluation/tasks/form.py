"""How tasks are written: tools, actions, and a question with its solution."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from callwright.client.tools import Tool
from callwright.commands.evaluation.tasks.facts import Fact, check_facts

Row = dict[str, Any]


class Action(Tool[..., Any]):
    def __init__(self, function: Callable[..., Any], ignore: Sequence[str]) -> None:
        super().__init__(function)
        if set(ignore) - self.__signature__.parameters.keys():
            raise ValueError(f"`ignore` must be a list of arguments of {self.name}")
        self.ignore = ignore


def action(function: Callable[..., Any] | None = None, /, *, ignore: Sequence[str] = ()) -> Any:
    """A tool whose calls are effects. `ignore` names the arguments that may have any value."""
    return Action(function, ignore) if function else partial(Action, ignore=ignore)


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    says: Sequence[Fact]
    never: Sequence[Fact]
    solution: Callable[[], object]


def task(
    kind: str, text: str, *, says: Sequence[Fact] = (), never: Sequence[Fact] = ()
) -> Callable[[Callable[[], object]], Question]:
    """Marks a solution. A model must cause its effects, and state all of `says` and no `never`."""
    if not all(isinstance(part, str) and part.strip() for part in (kind, text)):
        raise ValueError('A task begins with its kind and its question: @task("sum", "How many?")')
    check_facts(says, "says")
    check_facts(never, "never")
    return partial(Question, kind, text, says, never)


def table(columns: str, *rows: Sequence[object]) -> list[Row]:
    return [dict(zip(columns.split(), row, strict=True)) for row in rows]


def one(rows: Iterable[Row], **wanted: object) -> Row:
    """The first row with these values. Without one, it fails as an API would."""
    for row in rows:
        if wanted.items() <= row.items():
            return row
    raise LookupError("No record with " + ", ".join(f"{k} {v!r}" for k, v in wanted.items()))
