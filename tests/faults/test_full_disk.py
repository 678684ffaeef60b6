"""A store on a disk that fills up, and then has room again."""

from contextlib import suppress
from pathlib import Path

import openai
import pytest
from support import processes
from support.client import Client
from support.processes import serve
from support.shop import decision, mcp, trusted

from callwright.testing import call


def reply(asked):
    wants_call = asked.tools and asked.messages[-1]["role"] == "user"
    return call("mcp__shop__ship", order=1) if wants_call else "Done."


def status_of(ask):
    try:
        return ask().status
    except openai.InternalServerError as error:
        return error.status_code


def test_nothing_succeeds_unstored_and_nothing_runs_twice(upstream, shop, tmp_path, monkeypatch):
    model, url = upstream
    model.always(reply)
    # The server alone sees a small disk at this path.
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m disk "$0" && exec "$@"']
    monkeypatch.setattr(processes, "CALLWRIGHT", [*mount, tmp_path, *processes.CALLWRIGHT])
    flags = ("--upstream", url, "--store", tmp_path / "store.db", "--allow-mcp", "127.0.0.1")
    with serve(*flags) as served:
        client, tools = served.client, [mcp(shop.url)]
        asked = client.ask(tools=tools)
        approved = {"input": [decision(asked.output[-1])], "previous_response_id": asked.id}
        filler = Path(f"/proc/{served.process.pid}/root{tmp_path}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(5_000_000))
        kept = [asked.id]
        with suppress(openai.InternalServerError):
            while True:  # The store's files have a little room of their own.
                kept.append(client.ask().id)

        assert status_of(client.ask) == 503
        assert status_of(Client(client.sdk, stream=True).ask) in (503, "failed")
        assert status_of(lambda: client.ask(**approved, tools=tools)) in (503, "failed")
        assert status_of(lambda: client.ask(tools=[trusted(shop.url)])) in (503, "failed")
        assert not shop.calls  # A call whose intent cannot be stored does not go out.
        assert status_of(lambda: client.ask(store=False)) == "completed"

        filler.unlink()

        assert [client.ask(**approved, tools=tools).text for _ in range(2)] == ["Done."] * 2
        assert len(shop.calls) == 1
        assert all(client.sdk.responses.retrieve(one).status == "completed" for one in kept)
