"""Asks every case in every way, one case after another, and survives being stopped."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from callwright.commands.evaluation.cases import Case
from callwright.commands.evaluation.journal import Asked, Journal, R, digest
from callwright.commands.evaluation.report import Judged, Report
from callwright.commands.evaluation.scoring import Reply, judge
from callwright.commands.evaluation.ways import Settings, open_ways
from callwright.config.folders import cache_folder
from callwright.config.settings import UpstreamConfig
from callwright.errors import SetupError

_ERRORS_IN_A_ROW = 3

A = TypeVar("A", bound=Asked)


async def evaluate(
    upstream: UpstreamConfig,
    cases: Sequence[Case],
    ways: list[str],
    settings: Settings,
    *,
    results: Path | None,
    concurrency: int,
) -> Report:
    """When cancelled, this reports the cases that every way has answered."""
    async with open_ways(upstream, ways, settings) as opened:
        conditions = (upstream.url, upstream.profile, upstream.overrides, opened.model, settings)
        unfinished_run = cache_folder() / f"eval-{digest(conditions)}.jsonl"
        journal = Journal(results or unfinished_run, conditions, Reply)
        plan = [(case, way) for case in cases for way in ways]
        with suppress(asyncio.CancelledError):
            await ask_all(plan, lambda case, way: opened.ask[way](case), journal, concurrency)
    judged = []
    for case in cases:
        replies = {way: reply for way in ways if (reply := journal.find(case, way))}
        if len(replies) == len(ways):
            judged += [Judged(case, way, one, judge(case, one)) for way, one in replies.items()]
    report = Report(opened.model, ways, len(cases), judged)
    if report.is_complete and not results:
        unfinished_run.unlink(missing_ok=True)  # The next run is meant to ask the model again.
    return report


async def ask_all(
    plan: Sequence[tuple[A, str]],
    ask: Callable[[A, str], Awaitable[R]],
    journal: Journal[R],
    concurrency: int,
) -> None:
    """Asks, in the plan's order, for what the journal lacks."""
    total, cases = len(plan), {case.id for case, _ in plan}
    missing = [
        (case, way)
        for case, way in plan
        if (reply := journal.find(case, way)) is None or reply.error
    ]
    waiting = iter(missing)
    errors: Counter[str] = Counter()

    async def work() -> None:
        for case, way in waiting:
            reply = await ask(case, way)
            journal.add(case, way, reply)
            progress.update()
            errors[way] = errors[way] + 1 if reply.error else 0
            if errors[way] >= min(_ERRORS_IN_A_ROW, len(cases)):
                raise SetupError(
                    f"The way '{way}' keeps failing: {reply.error} Mend that and run again to "
                    "resume, or choose other ways with --way."
                )

    done = total - len(missing)
    with tqdm(total=total, initial=done, unit="reply", leave=False, disable=None) as progress:
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(work())
        except* SetupError as faults:
            raise faults.exceptions[0] from None
