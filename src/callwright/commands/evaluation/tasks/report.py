"""What each way solved and what that cost, as a table or as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct
from tabulate import tabulate

from callwright.commands.evaluation.report import wilson_interval
from callwright.commands.evaluation.tasks.loading import Task
from callwright.commands.evaluation.tasks.relay import Exchange

BARE = "bare"
_LONG = 4  # Calls.


class Attempt(Struct):
    mistake: str | None
    error: str | None  # The mistake, if it was the server's and not the model's.
    answer: str
    unwanted: list[str]
    seconds: float
    client: list[Any]
    upstream: list[Exchange]


@dataclass
class Score:
    tasks: int
    solved: int
    interval: tuple[float, float]
    unwanted: int
    errors: int
    requests: int
    input_tokens: int
    output_tokens: int
    seconds: float

    @classmethod
    def of(cls, attempts: list[Attempt]) -> "Score":
        solved = sum(not one.mistake for one in attempts)
        exchanges = [exchange for one in attempts for exchange in one.upstream]
        return cls(
            tasks=len(attempts),
            solved=solved,
            interval=wilson_interval(solved, len(attempts)),
            unwanted=sum(bool(one.unwanted) for one in attempts),
            errors=sum(bool(one.error) for one in attempts),
            requests=len(exchanges),
            input_tokens=sum(one.input_tokens for one in exchanges),
            output_tokens=sum(one.output_tokens for one in exchanges),
            seconds=round(sum(one.seconds for one in attempts), 1),
        )

    def __str__(self) -> str:
        return f"{self.solved} of {self.tasks}"


Scores = dict[str, Score]


@dataclass
class Report:
    model: str
    results: Path
    tasks: Sequence[Task]
    attempts: dict[str, dict[str, Attempt]]  # By way, then by task.

    @property
    def is_complete(self) -> bool:
        scores = self._scores().values()
        return all(one.tasks == len(self.tasks) and not one.errors for one in scores)

    def score(self, way: str, tasks: Sequence[Task] | None = None) -> Score:
        made = self.attempts[way]
        chosen = self.tasks if tasks is None else tasks
        return Score.of([made[task.id] for task in chosen if task.id in made])

    def best_mode(self) -> str | None:
        """By tasks solved, then by unwanted effects, then by requests."""
        modes = {way: score for way, score in self._scores().items() if way != BARE}
        if len(modes) < 2 or any(one.tasks < len(self.tasks) for one in modes.values()):
            return None
        ranks = {way: (-one.solved, one.unwanted, one.requests) for way, one in modes.items()}
        return min(ranks, key=ranks.__getitem__)

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "results": str(self.results),
            "planned": len(self.tasks),
            "scores": self._scores(),
            "long_tasks": self._long(),
            "kinds": self._by(lambda task: task.question.kind),
            "fields": self._by(lambda task: task.file.stem),
            "best_mode": self.best_mode(),
            "mistakes": [
                {"task": name, "way": way, "mistake": attempt.mistake, "attempt": attempt}
                for way, attempts in self.attempts.items()
                for name, attempt in attempts.items()
                if attempt.mistake
            ],
        }

    def as_text(self) -> str:
        totals, long = self._scores().values(), self._long().values()
        kinds = self._by(lambda task: task.question.kind)
        rows: list[list[object]] = [[kind, *scores.values()] for kind, scores in kinds.items()]
        rows += [
            ["Solved", *totals],
            ["95% interval", *("{:.0%} to {:.0%}".format(*one.interval) for one in totals)],
            ["With unwanted effects", *(one.unwanted for one in totals)],
            ["Model requests", *(one.requests for one in totals)],
            [f"Tasks of {_LONG}+ calls: solved", *long],
            [f"Tasks of {_LONG}+ calls: requests", *(one.requests for one in long)],
            ["Input tokens", *(f"{one.input_tokens:,}" for one in totals)],
            ["Output tokens", *(f"{one.output_tokens:,}" for one in totals)],
            ["Seconds", *(f"{one.seconds:.0f}" for one in totals)],
        ]
        if any(one.errors for one in totals):
            rows.append(["Server errors", *(one.errors for one in totals)])
        table = tabulate(rows, ["", *self.attempts], "github", disable_numparse=True)
        parts = [f"Tasks solved by {self.model}:", table, f"Every exchange is in {self.results}"]
        if best := self.best_mode():
            parts.append(f'The best mode, for the config of your upstream:\n\nprograms = "{best}"')
        return "\n\n".join(parts)

    def _scores(self, tasks: Sequence[Task] | None = None) -> Scores:
        return {way: self.score(way, tasks) for way in self.attempts}

    def _long(self) -> Scores:
        return self._scores([task for task in self.tasks if len(task.calls) >= _LONG])

    def _by(self, name_of: Callable[[Task], str]) -> dict[str, Scores]:
        return {
            name: self._scores([task for task in self.tasks if name_of(task) == name])
            for name in sorted(set(map(name_of, self.tasks)))
        }
