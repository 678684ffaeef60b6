"""Keys, made by the command itself."""

from click.testing import CliRunner

from callwright.commands.main import commands
from support.client import Client
from support.processes import apart


def command(store, *arguments):
    return CliRunner().invoke(commands, [*arguments, "--store", store], catch_exceptions=False)


def keys(store, *arguments):
    result = apart(command, store, "keys", *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def holder(client, store, name, *flags):
    """A client of the same server, with a new key."""
    key = keys(store, "create", name, *flags).strip()
    return Client(client.sdk.with_options(api_key=key), stream=client.stream)
