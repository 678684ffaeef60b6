"""`callwright check`."""

import click


@click.command(hidden=True)
def check() -> None:
    raise click.UsageError("This command is not built yet.")
