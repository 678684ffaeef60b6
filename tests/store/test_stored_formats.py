"""What was stored in each released format goes on in this release.

When a format is released, keep a store of it:
`PYTHONPATH=tests uv run python tests/store/test_stored_formats.py`.
"""

import asyncio
import json
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from support import inspector
from support.client import Client
from support.keys import keys
from support.processes import eventually
from support.shop import Shop
from support.stores import copies, is_gone
from support.tools import PROGRAMS, SAVE_NOTE, for_programs, output, user

from callwright.store import entries
from callwright.store.copying import copy_store
from callwright.store.migrations import MIGRATIONS
from callwright.testing import call, program, reasoning, scripted_server

STORES = Path(__file__).parents[1] / "data" / "stores"
TOOLS = [PROGRAMS, for_programs(SAVE_NOTE), {"type": "mcp", "server_label": "shop"}]
CODE = """
    const first = await tools.save_note({text: `${Math.random()} at ${Date.now()}`});
    return [first, await tools.save_note({text: `${Math.random()}`})].join();
"""
KEY = "cw_" + "0" * 64
LONG = "Enough to be shared. " * 50


def settings_for(store, shop_url):
    return {"store": store, "mcp": {"servers": {"shop": {"url": shop_url}}}}


@pytest.mark.each_database
@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_released_store_goes_on(version, start, shop, store, database, tmp_path):
    file = tmp_path / "store.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((STORES / f"{version}.sql").read_text())
    if database == "postgresql":
        with patch("callwright.store.migrations.MIGRATIONS", MIGRATIONS[:version]):
            asyncio.run(copy_store(file, store))  # As that release would have had it.
    ids = json.loads((STORES / f"{version}.json").read_text())
    model, anonymous = start(**settings_for(store, shop.url))
    model.always(lambda asked: asked.last_message)
    client = Client(anonymous.sdk.with_options(api_key=KEY))
    responses = client.sdk.responses

    with closing(sqlite3.connect(":memory:")) as old:
        old.executescript((STORES / f"{version}.sql").read_text())
        stored = old.execute("SELECT id, envelope, output FROM responses").fetchall()
    for response_id, envelope, written in stored:
        fields = responses.with_raw_response.retrieve(response_id).http_response.json()
        expected = json.loads(envelope) | {"id": response_id, "output": json.loads(written)}
        assert sum(expected.pop("counts", ())) in (0, fields["usage"]["total_tokens"])
        assert fields.items() >= expected.items()
        assert responses.input_items.list(response_id).data
    eventually(lambda: not inspector.get(client, "questions")[1]["is_catching_up"])
    [paused] = inspector.rows(client, "hello tool:save_note status:waiting")
    assert (paused["last"], paused["calls"]) == (ids["program"], 2)
    told = "said response note turn program call response call"
    assert inspector.kinds(client, ids["program"]) == told
    assert len(inspector.rows(client)) == len(stored) - 1
    if shared := ids.get("shared"):
        assert responses.retrieve(shared).instructions == LONG
        assert [one.content[0].text for one in responses.input_items.list(shared)] == [LONG] * 4

    def go_on(name, answer):
        waiting = responses.retrieve(ids[name]).output[-1]
        return client.ask([answer(waiting)], tools=TOOLS, previous_response_id=ids[name]).text

    assert go_on("program", lambda waiting: output(waiting, "two")) == "one,two"
    approval = {"type": "mcp_approval_response", "approve": True}
    assert go_on("approval", lambda one: approval | {"approval_request_id": one.id}) == "shipped"
    client.ask("Again", conversation=ids["conversation"])
    said = [one["content"].rpartition("]\n\n")[2] for one in model.requests[-1].messages]
    assert said == ["Hello", "Hi", "Again"]  # After the tenant's mark.
    client.ask([user("Hello"), ids["sealed"], {"role": "assistant", "content": "Hi"}, user("So?")])
    assert "A greeting." in str(model.requests[-1].messages)
    assert list(responses.retrieve(ids["background"], stream=True))[-1].response.output_text == "Hi"
    client.sdk.conversations.delete(ids["conversation"])
    responses.delete(ids["background"])
    assert is_gone(store, "Again")
    assert not copies(store, '"question":')  # Old timelines quoted those of earlier responses.


def test_what_changes_while_an_older_store_is_read_is_not_undone(start, store):
    ended = json.loads((STORES / "2.json").read_text())["background"]
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.executescript((STORES / "2.sql").read_text())
        unfinished = """
            UPDATE responses SET status = 'in_progress',
                envelope = CAST(json_set(CAST(envelope AS TEXT), '$.status', 'in_progress') AS BLOB)
            WHERE id = ?
        """
        connection.execute(unfinished, [ended])
        connection.execute("INSERT INTO leases VALUES (?, 'kept', NULL, 0, 0)", [ended])
    may_go_on, with_inputs = threading.Event(), entries.with_inputs

    async def held_up(*arguments):
        await asyncio.to_thread(may_go_on.wait, 30)
        return await with_inputs(*arguments)

    with patch.object(entries, "with_inputs", held_up):
        client = Client(start(store=store)[1].sdk.with_options(api_key=KEY))
        eventually(lambda: client.sdk.responses.retrieve(ended).status == "failed")
        with closing(sqlite3.connect(store)) as connection, connection:  # As a retry would.
            connection.execute("UPDATE responses SET output = ? WHERE id = ?", (b"[]", ended))
        may_go_on.set()
        eventually(lambda: not inspector.get(client, "questions")[1]["is_catching_up"])

    assert inspector.rows(client, ended)[0]["status"] == "failed"
    assert client.sdk.responses.retrieve(ended).output == []


def fill(client, model):
    model.replies(program(CODE), call("mcp__shop__ship", order=1))
    model.always([reasoning("A greeting."), "Hi"])
    first = client.ask(tools=TOOLS)
    paused = client.ask([output(first.made[0], "one")], tools=TOOLS, previous_response_id=first.id)
    approval = client.ask(tools=TOOLS)
    conversation = client.sdk.conversations.create().id
    thought = client.ask(conversation=conversation).items[0]
    events = list(client.sdk.responses.create(model="m", input="Hi", background=True, stream=True))
    return {
        "program": paused.id,
        "approval": approval.id,
        "conversation": conversation,
        "sealed": {name: thought[name] for name in ("type", "summary", "encrypted_content")},
        "background": events[0].response.id,
        "shared": client.ask([user(LONG)] * 4, instructions=LONG).id,
    }


def keep_a_store():
    with tempfile.TemporaryDirectory() as folder, Shop().serving() as shop_url:
        store = str(Path(folder, "store.db"))
        with (
            patch("secrets.token_hex", lambda size: "00" * size),
            patch("callwright.store.keys._FEWEST_DISTINCT", 1),
        ):
            keys(store, "create", "kept", "--requests-per-minute", "100")
        with scripted_server(**settings_for(store, shop_url)) as server:
            ids = fill(Client(server.client.with_options(api_key=KEY)), server.model)
        with closing(sqlite3.connect(store)) as connection:
            (STORES / f"{len(MIGRATIONS)}.sql").write_text("\n".join(connection.iterdump()) + "\n")
    (STORES / f"{len(MIGRATIONS)}.json").write_text(json.dumps(ids, indent=2) + "\n")


if __name__ == "__main__":
    keep_a_store()
