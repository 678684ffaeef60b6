"""`callwright eval`."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from callwright.commands import options
from callwright.config.loading import load_config

_FILE = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)


@click.command("eval")
@click.argument("file", type=_FILE, required=False, metavar="[CASES]")
@options.upstream
@options.model
@options.config
@click.option("--category", multiple=True, metavar="NAME", help="Only this one. Repeatable.")
@click.option("--sample", type=_COUNT, metavar="N", help="N cases, evenly from the categories.")
@click.option("--seed", default=0, show_default=True, help="Chooses the sample.")
@click.option(
    "--way",
    type=click.Choice(["straight", "prompt", "callwright"]),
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
    help="By default, the server's own.",
)
@click.option("--max-output-tokens", type=_COUNT, metavar="N", help="The limit for one reply.")
@click.option(
    "--concurrency", type=_COUNT, default=1, metavar="N", help="Requests at once (default 1)."
)
@click.option("--results", type=_FILE, metavar="FILE", help="Keep and reuse the replies here.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores and each mistake as JSON.")
def evaluate(file: Path | None, as_json: bool, **flags: Any) -> None:
    """Score a model's tool calls, straight from its server and through Callwright.

    CASES is a JSON Lines file. Without it, the cases are BFCL's single-turn ones: simple, multiple,
    parallel, parallel_multiple and irrelevance. To resume a run, give the same command again.
    """
    from callwright.commands.evaluation import bfcl, cases, runner, ways

    config = load_config(flags["config"], upstream=flags["upstream"], model=flags["model"])
    prompt = cases.read_text(flags["prompt"]).strip() if flags["prompt"] else None
    names = ways.chosen(flags["way"], prompt)
    offered = cases.in_categories(
        cases.read_cases(file) if file else bfcl.load(), flags["category"]
    )
    report = asyncio.run(
        runner.evaluate(
            ways.upstream_to_score(config),
            cases.sample(offered, flags["sample"], flags["seed"]),
            names,
            ways.Settings(flags["temperature"], flags["max_output_tokens"], prompt),
            results=flags["results"],
            concurrency=flags["concurrency"],
        )
    )
    as_data = msgspec.json.format(msgspec.json.encode(report.as_json()))
    click.echo(as_data if as_json else report.as_text())
    if not report.is_complete:
        sys.exit("Some cases have no answer yet. Give the same command again to ask for them.")
