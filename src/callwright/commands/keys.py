"""`callwright keys`."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from callwright.commands import options
from callwright.config.loading import load_config
from callwright.config.rights import Rights
from callwright.errors import ApiError, SetupError
from callwright.store.keys import COPY_SECONDS, Keys

T = TypeVar("T")

_LIMIT = click.IntRange(1, 10_000_000)


@click.group()
def keys() -> None:
    """Make, list and revoke API keys. Once there has been one, every request needs one."""


@keys.command()
@click.argument("name")
@click.option("--tenant", help="Share this tenant's data. [default: a new tenant of its own]")
@click.option(
    "--model", "models", metavar="NAME", multiple=True, help="Allow only these. May hold *."
)
@click.option(
    "--mcp-server",
    "mcp_servers",
    metavar="NAME|HOST",
    multiple=True,
    help="Allow only these. May hold *; an empty name allows none.",
)
@click.option("--requests-per-minute", type=_LIMIT, metavar="N", help="Over all replicas.")
@click.option("--concurrent-responses", type=_LIMIT, metavar="N", help="Over all replicas.")
@options.store
@options.config
def create(
    name: str, tenant: str | None, store: str | None, config: Path | None, **limits: Any
) -> None:
    """Print a new key. It cannot be shown again."""
    rights = Rights(**{name: value or None for name, value in limits.items()})
    secret, key = _in_store(config, store, lambda table: table.create(name, tenant, rights))
    _wait_for_servers()
    click.echo(f"The key '{key.name}' belongs to the tenant '{key.tenant}'.", err=True)
    click.echo(secret)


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
            **msgspec.to_builtins(key.rights),
        }
        for key in _in_store(config, store, lambda table: table.all())
    ]
    table = tabulate(rows, "keys", disable_numparse=True) or "There are no keys."
    click.echo(json.dumps(rows, indent=2) if as_json else table)


@keys.command()
@click.argument("name")
@options.store
@options.config
def revoke(name: str, store: str | None, config: Path | None) -> None:
    """End a key, on running servers too. Its tenant's data stays."""
    _in_store(config, store, lambda table: table.revoke(name))
    _wait_for_servers()
    click.echo(f"The key '{name}' is revoked.", err=True)


def _in_store(config: Path | None, store: str | None, work: Callable[[Keys], Awaitable[T]]) -> T:
    from callwright.store.opening import open_store

    async def main() -> T:
        async with open_store(load_config(config, store=store).store) as opened:
            return await work(opened.keys)

    try:
        return asyncio.run(main())
    except ApiError:
        raise SetupError("The store failed, for the reason above.") from None


def _wait_for_servers() -> None:
    """So that a revocation, or the lock that a first key brings, holds when the command ends."""
    time.sleep(COPY_SECONDS)


def _date(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
