"""`callwright usage`."""

import csv
import io
import json
import time
from datetime import date, datetime
from pathlib import Path

import click

from callwright.commands import options
from callwright.commands.stores import in_store
from callwright.store.usage import GROUPS, WRITE_SECONDS, Counts

Row = list[str | int | None]

_DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.option("--since", type=_DAY, metavar="DAY", help="The first day, such as 2027-01-01.")
@click.option("--until", type=_DAY, metavar="DAY", help="The last day.")
@click.option("--tenant", help="Only this tenant.")
@click.option(
    "--by",
    type=click.Choice(list(GROUPS)),
    multiple=True,
    help="Keep only these apart, and sum over the rest. Repeatable. [default: all four]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@options.store
@options.config
def usage(
    since: datetime | None,
    until: datetime | None,
    tenant: str | None,
    by: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    store: str | None,
    config: Path | None,
) -> None:
    """Print requests and tokens by day, tenant, key and model. Days are in UTC."""
    if as_json and as_csv:
        raise click.UsageError("Give either --json or --csv.")
    groups = list(dict.fromkeys(by or GROUPS))
    first, last = str(since.date() if since else date.min), str(until.date() if until else date.max)
    time.sleep(WRITE_SECONDS * 1.5)  # So that running servers have written what they have counted.
    sums = in_store(
        config, store, lambda one: one.usage.sums(groups, first, last, tenant), must_exist=True
    )
    head = [*groups, *Counts._fields]
    rows: list[Row] = [[*(name or None for name in names), *counts] for names, counts in sums]
    if as_json:
        click.echo(json.dumps([dict(zip(head, row, strict=True)) for row in rows], indent=2))
    else:
        click.echo(_csv(head, rows) if as_csv else _table(head, rows))


def _table(head: list[str], rows: list[Row]) -> str:
    from tabulate import tabulate

    if not rows:
        return "Nothing was used."
    shown = [[_printable(one) if isinstance(one, str) else one for one in row] for row in rows]
    names = list(range(len(head) - len(Counts._fields)))
    return tabulate(shown, head, intfmt=",", disable_numparse=names)


def _csv(head: list[str], rows: list[Row]) -> str:
    text = io.StringIO()
    shown = [[_inert(one) if isinstance(one, str) else one for one in row] for row in rows]
    csv.writer(text, lineterminator="\n").writerows([head, *shown])
    return text.getvalue().removesuffix("\n")


def _printable(name: str) -> str:
    """A model's name may be any text that a client sent."""
    return name if name.isprintable() else ascii(name)[1:-1]


def _inert(name: str) -> str:
    """A spreadsheet takes a cell that starts with one of these signs for a formula."""
    return "'" * name.startswith(("=", "+", "-", "@")) + _printable(name)
