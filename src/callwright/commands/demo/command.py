"""`callwright demo`."""

import sys
from typing import Any

import click

from callwright.commands import options
from callwright.config.loading import load_config


@click.command()
@options.upstream
@options.model
def demo(**flags: Any) -> None:
    """Run function calls and a program through the official SDK, and show each step."""
    from callwright.commands.demo.runner import run_demo

    if not run_demo(load_config(**flags)):
        sys.exit(1)
