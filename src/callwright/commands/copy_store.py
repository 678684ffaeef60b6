"""`callwright copy-store`."""

import asyncio
from pathlib import Path

import click


@click.command("copy-store")
@click.argument("source", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("target")
def copy_store(source: Path, target: str) -> None:
    """Copy a SQLite store into an empty PostgreSQL database.

    SOURCE is the file, and TARGET a postgresql:// URL. Stop the servers of both first.
    """
    from callwright.store import copying

    counts = asyncio.run(copying.copy_store(source, target))
    main = ", ".join(f"{counts[table]} {table}" for table in ("responses", "conversations", "keys"))
    click.echo(f"Copied {main}. Serve with this URL as --store.")
