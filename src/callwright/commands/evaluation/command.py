"""`callwright eval`."""

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
import msgspec
from click.core import ParameterSource

from callwright.commands import options
from callwright.config.loading import load_config
from callwright.config.settings import ProgramsMode, UpstreamConfig

if TYPE_CHECKING:
    from callwright.commands.evaluation.report import Report
    from callwright.commands.evaluation.tasks.report import Report as TasksReport

_FILE = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)
_CASE_WAYS = ["straight", "prompt", "callwright"]
_TASK_WAYS = ["bare", *get_args(ProgramsMode)]
_CASE_FLAGS = ["category", "sample", "seed", "prompt", "concurrency"]
_TASK_FLAGS = ["half", "field", "kind", "task", "max_requests", "fresh"]
_TASK_OUTPUT_TOKENS = 400


@click.command("eval")
@click.argument("file", type=_FILE, required=False, metavar="[FILE]")
@options.upstream
@options.model
@options.config
@click.option("--tasks", is_flag=True, help="Run multi-step tasks with working tools.")
@click.option("--half", type=click.Choice(["tuning", "test"]), help="Of the built-in tasks.")
@click.option("--field", multiple=True, metavar="NAME", help="Only its tasks. Repeatable.")
@click.option("--kind", multiple=True, metavar="NAME", help="Only such tasks. Repeatable.")
@click.option("--task", multiple=True, metavar="FIELD.NAME", help="Only this one. Repeatable.")
@click.option(
    "--max-requests", type=_COUNT, default=16, metavar="N", help="For one task (default 16)."
)
@click.option("--fresh", is_flag=True, help="Run the tasks again, whatever results are kept.")
@click.option("--category", multiple=True, metavar="NAME", help="Only this one. Repeatable.")
@click.option("--sample", type=_COUNT, metavar="N", help="N cases, evenly from the categories.")
@click.option("--seed", default=0, show_default=True, help="Chooses the sample.")
@click.option(
    "--way",
    type=click.Choice([*_CASE_WAYS, *_TASK_WAYS]),
    multiple=True,
    help="Ask only in this way. Repeatable.",
)
@click.option(
    "--prompt",
    type=_FILE,
    metavar="FILE",
    help="Also ask straight with this system prompt, in which {{ tools }} stands for the tools.",
)
@click.option(
    "--temperature",
    type=click.FloatRange(0, 2),
    metavar="T",
    help="By default, the server's own, or 0 for tasks.",
)
@click.option(
    "--max-output-tokens",
    type=_COUNT,
    metavar="N",
    help=f"The limit for one reply (for tasks, {_TASK_OUTPUT_TOKENS}).",
)
@click.option(
    "--concurrency", type=_COUNT, default=1, metavar="N", help="Requests at once (default 1)."
)
@click.option("--results", type=_FILE, metavar="FILE", help="Keep and reuse the replies here.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores and each mistake as JSON.")
def evaluate(file: Path | None, tasks: bool, as_json: bool, **flags: Any) -> None:
    """Score a model's tool calls, straight from its server and through Callwright.

    FILE is a JSON Lines file. Without it, the cases are BFCL's single-turn ones: simple, multiple,
    parallel, parallel_multiple and irrelevance.

    With --tasks, it compares a bare loop with each of Callwright's modes on whole tasks. FILE is
    then a Python file of tasks, or a folder of them, in place of the built-in ones.

    To resume a run, give the same command again.
    """
    from callwright.commands.evaluation import ways

    _refuse_strays(tasks, flags["way"])
    config = load_config(flags["config"], upstream=flags["upstream"], model=flags["model"])
    report = (_run_tasks if tasks else _score_cases)(ways.upstream_to_score(config), file, flags)
    as_data = msgspec.json.format(msgspec.json.encode(report.as_json()))
    click.echo(as_data if as_json else report.as_text())
    if not report.is_complete:
        what = "tasks" if tasks else "cases"
        sys.exit(f"Some {what} have no answer yet. Give the same command again to ask for them.")


def _refuse_strays(tasks: bool, ways: list[str]) -> None:
    source = click.get_current_context().get_parameter_source
    flags, known = (_CASE_FLAGS, _TASK_WAYS) if tasks else (_TASK_FLAGS, _CASE_WAYS)
    strays = [name.replace("_", "-") for name in flags if source(name) != ParameterSource.DEFAULT]
    strays += [f"way {way}" for way in ways if way not in known]
    if strays:
        raise click.UsageError(f"--{strays[0]} {'does not go with' if tasks else 'needs'} --tasks.")


def _run_tasks(upstream: UpstreamConfig, file: Path | None, flags: dict[str, Any]) -> "TasksReport":
    from callwright.commands.evaluation.tasks import loading, running

    if file and flags["half"]:
        raise click.UsageError("Only the built-in tasks have a --half.")
    offered = loading.read_tasks(file) if file else loading.built_in(flags["half"])
    tokens = flags["max_output_tokens"] or _TASK_OUTPUT_TOKENS
    return asyncio.run(
        running.evaluate(
            upstream,
            loading.select(offered, flags["field"], flags["kind"], flags["task"]),
            list(dict.fromkeys(flags["way"])) or _TASK_WAYS,
            running.Settings(flags["temperature"] or 0, tokens, flags["max_requests"]),
            results=flags["results"],
            fresh=flags["fresh"],
        )
    )


def _score_cases(upstream: UpstreamConfig, file: Path | None, flags: dict[str, Any]) -> "Report":
    from callwright.commands.evaluation import bfcl, cases, runner, ways

    prompt = cases.read_text(flags["prompt"]).strip() if flags["prompt"] else None
    names = ways.chosen(flags["way"], prompt)
    every = cases.read_cases(file) if file else bfcl.load()
    offered = cases.only(every, "category", flags["category"], lambda case: case.category)
    return asyncio.run(
        runner.evaluate(
            upstream,
            cases.sample(offered, flags["sample"], flags["seed"]),
            names,
            ways.Settings(flags["temperature"], flags["max_output_tokens"], prompt),
            results=flags["results"],
            concurrency=flags["concurrency"],
        )
    )
