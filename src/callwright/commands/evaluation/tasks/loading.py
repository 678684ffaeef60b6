"""Reads files of tasks, and runs each solution to learn which effects are wanted."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from callwright.commands.evaluation.cases import only, read_text
from callwright.commands.evaluation.patterns import matches
from callwright.commands.evaluation.tasks.facts import states
from callwright.commands.evaluation.tasks.form import Question
from callwright.commands.evaluation.tasks.world import Use, World
from callwright.errors import SetupError

HALVES = ("tuning", "test")


@dataclass(frozen=True)
class Task:
    id: str
    file: Path
    source: str
    question: Question
    # What the solution did and said.
    calls: list[Use]
    effects: list[Use]
    answer: str

    @property
    def request(self) -> tuple[object, ...]:
        return self.id, self.source

    def mistake(self, answer: str, world: World) -> str | None:
        if unwanted := self.unwanted(world):
            return f"unwanted effect: {unwanted[0]}"
        if missing := _without(self.effects, world.effects):
            return f"missing effect: {missing[0]}"
        if self.calls and not world.calls:
            return "no call"
        return _wrong_in(answer, self.question) if answer.strip() else "no answer"

    def unwanted(self, world: World) -> list[Use]:
        return _without(world.effects, self.effects)


def built_in(half: str | None = None) -> list[Task]:
    folders = [half] if half else HALVES
    return [task for folder in folders for task in read_tasks(Path(__file__).with_name(folder))]


def read_tasks(path: Path) -> list[Task]:
    """From a file, or from each of a folder. Those with the same tools stay together."""
    files = sorted(path.glob("*.py")) if path.is_dir() else [path]
    if tasks := [task for file in files for task in _tasks_in(file)]:
        return tasks
    raise SetupError(f"{path} holds no task. Mark each solution with @task(KIND, QUESTION).")


def select(
    tasks: list[Task], fields: Sequence[str], kinds: Sequence[str], ids: Sequence[str]
) -> list[Task]:
    tasks = only(tasks, "field", fields, lambda task: task.file.stem)
    tasks = only(tasks, "kind", kinds, lambda task: task.question.kind)
    return only(tasks, "task", ids, lambda task: task.id)


def _tasks_in(file: Path) -> list[Task]:
    source = read_text(file)
    if file.suffix != ".py":
        raise SetupError(f"{file} is not a Python file, as one of tasks must be.")
    try:
        return [_solved(file, source, name) for name in World(file).questions]
    except SyntaxError as fault:
        raise SetupError(f"{file}, line {fault.lineno}: {fault.msg}.") from None
    except Exception as fault:
        frames = traceback.extract_tb(fault.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(file)]
        cause = f"{type(fault).__name__}: {fault}".removeprefix("ValueError: ").rstrip(".")
        raise SetupError(f"{file}{''.join(lines[:1])}: {cause}.") from None


def _solved(file: Path, source: str, name: str) -> Task:
    world = World(file)
    question = world.questions[name]
    answer = question.solution()
    if not (question.says or world.effects):
        raise ValueError(f"Doing nothing solves {name}. Give it `says`, or have it call an @action")
    if answer is not None and (wrong := _wrong_in(str(answer), question)):
        raise ValueError(f"The solution of {name} returns {answer!r}, but {wrong}")
    said = "Done." if answer is None else str(answer)
    return Task(f"{file.stem}.{name}", file, source, question, world.calls, world.effects, said)


def _wrong_in(answer: str, question: Question) -> str | None:
    for fact in question.says:
        if not states(answer, fact):
            return f"the answer lacks {fact!r:.60}"
    for fact in question.never:
        if states(answer, fact):
            return f"the answer has {fact!r:.60}"
    return None


def _without(effects: list[Use], others: list[Use]) -> list[Use]:
    """Each of `others` takes away one like it, so an effect that happens twice is left over."""
    left = list(effects)
    for other in others:
        for at, effect in enumerate(left):
            if effect.name == other.name and matches(
                effect.arguments, other.arguments, loose_text=True
            ):
                del left[at]
                break
    return left
