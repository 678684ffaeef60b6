"""`callwright eval`."""

import click


@click.command("eval", hidden=True)
def evaluate() -> None:
    raise click.UsageError("This command is not built yet.")
