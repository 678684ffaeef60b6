"""`callwright keys`."""

import json
import os
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any

import click
import msgspec

from callwright.commands import options
from callwright.commands.options import Command
from callwright.commands.stores import in_store
from callwright.config.rights import MOST_REQUESTS, MOST_TOKENS, Rights
from callwright.errors import SetupError
from callwright.store.keys import COPY_SECONDS, new_secret

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> int:
    try:
        if span := re.fullmatch(r"(\d+)([smhd])", text):
            moment = datetime.now(UTC) + timedelta(**{_UNITS[span[2]]: int(span[1])})
        else:
            moment = datetime.fromisoformat(text)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("Give a span such as 90d or 12h, or a date such as 2027-06-30.") from None
    if moment <= datetime.now(UTC):
        raise ValueError("That is in the past.")
    return int(moment.timestamp())


_NAMES = {"multiple": True}
_REQUESTS = {"type": click.IntRange(1, MOST_REQUESTS), "metavar": "N", "help": "Over all replicas."}
# By flag: the field that it sets, and how it is read.
_LIMITS: dict[str, tuple[str, dict[str, Any]]] = {
    "model": ("models", _NAMES | {"metavar": "NAME", "help": "Allow only these. May hold *."}),
    "mcp-server": (
        "mcp_servers",
        _NAMES
        | {
            "metavar": "NAME|HOST",
            "help": "Allow only these. May hold *; an empty name allows none.",
        },
    ),
    "requests-per-minute": ("requests_per_minute", _REQUESTS),
    "concurrent-responses": ("concurrent_responses", _REQUESTS),
    "tokens-per-day": (
        "tokens_per_day",
        {
            "type": click.IntRange(1, MOST_TOKENS),
            "metavar": "N",
            "help": "Input and output, over all replicas. A day starts at 00:00 UTC.",
        },
    ),
    "expires": (
        "expires_at",
        {"type": _moment, "metavar": "WHEN", "help": "After 90d or 12h, or at a date in UTC."},
    ),
}


def _with_limits(command: Command) -> Command:
    for flag, (field, settings) in reversed(_LIMITS.items()):
        command = click.option(f"--{flag}", field, **settings)(command)
    return command


@click.group()
def keys() -> None:
    """Make, change and revoke API keys. Once there has been one, every request needs one."""


@keys.command()
@click.argument("name")
@click.option("--tenant", help="Share this tenant's data. [default: a new tenant of its own]")
@_with_limits
@click.option("--from-env", metavar="VARIABLE", help="Take the key from this variable.")
@click.option(
    "--from-file",
    type=click.File(errors="replace"),
    metavar="FILE",
    help="Take the key from this file, or with - from standard input.",
)
@options.store
@options.config
def create(
    name: str,
    tenant: str | None,
    expires_at: int | None,
    from_env: str | None,
    from_file: IO[str] | None,
    store: str | None,
    config: Path | None,
    **limits: Any,
) -> None:
    """Print a new key, which cannot be shown again. Or take one that you supply."""
    supplied = _supplied(from_env, from_file)
    secret, rights = new_secret() if supplied is None else supplied, Rights(**_given(limits))
    key, is_new = in_store(
        config, store, lambda one: one.keys.create(name, tenant, secret, rights, expires_at)
    )
    _wait_for_servers()
    note = "" if is_new else " It was there already, and keeps its limits."
    click.echo(f"The key '{key.name}' belongs to the tenant '{key.tenant}'.{note}", err=True)
    if supplied is None:
        click.echo(secret)


@keys.command()
@click.argument("name")
@_with_limits
@click.option(
    "--unset", type=click.Choice(list(_LIMITS)), multiple=True, help="Lift this limit. Repeatable."
)
@options.store
@options.config
def update(
    name: str, unset: tuple[str, ...], store: str | None, config: Path | None, **limits: Any
) -> None:
    """Change a key's limits, on running servers too. Those that you leave out stay."""
    given, lifted = _given(limits), {_LIMITS[flag][0]: None for flag in unset}
    if not (given or lifted) or given.keys() & lifted.keys():
        raise click.UsageError("Give each limit to change, and either set it or unset it.")
    in_store(config, store, lambda one: one.keys.update(name, given | lifted))
    _wait_for_servers()
    click.echo(f"The key '{name}' is changed.", err=True)


@keys.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.store
@options.config
def list_keys(as_json: bool, store: str | None, config: Path | None) -> None:
    """List the keys, without their secrets."""
    from tabulate import tabulate

    rows = [
        {
            "name": key.name,
            "tenant": key.tenant,
            "created": _date(key.created_at),
            "revoked": key.revoked_at and _date(key.revoked_at),
            "expires": key.expires_at and _date(key.expires_at),
            **msgspec.to_builtins(key.rights),
        }
        for key in in_store(config, store, lambda one: one.keys.all())
    ]
    table = tabulate(rows, "keys", disable_numparse=True) or "There are no keys."
    click.echo(json.dumps(rows, indent=2) if as_json else table)


@keys.command()
@click.argument("name")
@options.store
@options.config
def revoke(name: str, store: str | None, config: Path | None) -> None:
    """End a key, on running servers too. Its tenant's data stays."""
    in_store(config, store, lambda one: one.keys.revoke(name))
    _wait_for_servers()
    click.echo(f"The key '{name}' is revoked.", err=True)


def _given(limits: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in limits.items() if value}


def _supplied(variable: str | None, file: IO[str] | None) -> str | None:
    """Never an argument, which other users of the machine could read."""
    if variable is None:
        return file.read().strip() if file else None
    if file:
        raise click.UsageError("Give either --from-env or --from-file.")
    if variable not in os.environ:  # Its name is not repeated, in case it is the key itself.
        raise SetupError("--from-env takes the name of a variable, and that one is not set.")
    return os.environ[variable].strip()


def _wait_for_servers() -> None:
    """So that a change, or the lock that a first key brings, holds when the command ends."""
    time.sleep(COPY_SECONDS)


def _date(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
