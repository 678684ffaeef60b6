"""Scores with their confidence intervals, as a table or as JSON."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

from tabulate import tabulate

from callwright.commands.evaluation.cases import Case
from callwright.commands.evaluation.scoring import Reply, Verdict

_Z = NormalDist().inv_cdf(0.975)


class Judged(NamedTuple):
    case: Case
    way: str
    reply: Reply
    verdict: Verdict


@dataclass
class Score:
    cases: int
    right: int
    interval: tuple[float, float]
    invalid: int
    errors: int

    @classmethod
    def of(cls, judged: list[Judged]) -> "Score":
        right = sum(not one.verdict.mistake for one in judged)
        return cls(
            cases=len(judged),
            right=right,
            interval=wilson_interval(right, len(judged)),
            invalid=sum(one.verdict.has_invalid_call for one in judged),
            errors=sum(bool(one.reply.error) for one in judged),
        )

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.right / self.cases:.0%} ({low * 100:.0f} to {high * 100:.0f})"


def wilson_interval(right: int, cases: int) -> tuple[float, float]:
    """At 95%. Unlike the normal approximation, it holds for few cases and near 0 or 100%."""
    if not cases:
        return 0, 1
    centre = right + _Z**2 / 2
    spread = _Z * sqrt(right * (cases - right) / cases + _Z**2 / 4)
    low, high = ((centre + side * spread) / (cases + _Z**2) for side in (-1, 1))
    return abs(round(low, 4)), round(high, 4)


@dataclass
class Report:
    model: str
    ways: list[str]
    planned: int
    judged: list[Judged]

    @property
    def answered(self) -> int:
        return len(self.judged) // len(self.ways)

    @property
    def is_complete(self) -> bool:
        return self.answered == self.planned and not any(one.reply.error for one in self.judged)

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "planned": self.planned,
            "answered": self.answered,
            "scores": self._scores(),
            "categories": {name: self._scores(name) for name in self._categories()},
            "mistakes": [
                {"case": case.id, "way": way, "mistake": verdict.mistake, "reply": reply}
                for case, way, reply, verdict in self.judged
                if verdict.mistake
            ],
        }

    def as_text(self) -> str:
        if not self.judged:
            return "No case has been answered in every way."
        totals = self._scores().values()
        rows: list[list[object]] = []
        if len(categories := self._categories()) > 1:
            for name in categories:
                scores = self._scores(name)
                rows.append([name, scores[self.ways[0]].cases, *scores.values()])
        rows += [
            ["All", self.answered, *totals],
            ["Wrong", "", *(score.cases - score.right for score in totals)],
            ["With an invalid call", "", *(score.invalid for score in totals)],
        ]
        if any(score.errors for score in totals):
            rows.append(["Server errors", "", *(score.errors for score in totals)])
        table = tabulate(rows, ["", "Cases", *self.ways], "github", disable_numparse=True)
        return f"Right answers of {self.model}, with 95% confidence intervals:\n\n{table}"

    def _categories(self) -> list[str]:
        return list(dict.fromkeys(one.case.category for one in self.judged))

    def _scores(self, category: str | None = None) -> dict[str, Score]:
        chosen = [one for one in self.judged if category in (None, one.case.category)]
        return {way: Score.of([one for one in chosen if one.way == way]) for way in self.ways}
