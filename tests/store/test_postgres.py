"""What only a PostgreSQL store does: its restarts, its format, and the move to it."""

import asyncio
import random

import openai
import pytest
from support import postgres
from support.client import Client
from support.http import request
from support.keys import holder
from support.processes import eventually, run
from support.tools import PROGRAMS, SET_LAMP, for_programs, output, user

from callwright.store.opening import open_store
from callwright.testing import program


def test_a_copied_store_goes_on_where_it_was(start, cluster, tmp_path):
    source, target = str(tmp_path / "store.db"), cluster.new_database()
    model, client = start(store=source)
    model.replies(program("return await tools.set_lamp({room: 'den', level: 4})"))
    tools = [PROGRAMS, for_programs(SET_LAMP)]
    before = holder(client, source, "billing")
    paused = before.ask("Nul \0 and é", tools=tools)
    conversation = before.sdk.conversations.create(items=[user("Kept")])

    result = run("copy-store", source, target)

    assert "1 responses, 1 conversations, 1 keys" in result.stdout
    model, client = start(store=target)
    model.replies("Done.")
    after = Client(client.sdk.with_options(api_key=before.sdk.api_key))
    resumed = after.ask([output(paused.made[0], "ok")], tools=tools, previous_response_id=paused.id)
    assert resumed.text == "Done."
    assert model.requests[0].messages[0]["content"].endswith("\nNul \0 and é")
    assert after.sdk.conversations.items.list(conversation.id).data[0].content[0].text == "Kept"
    assert "empty database" in run("copy-store", source, target).stderr
    assert len(postgres.query(target, "SELECT * FROM secrets")) == 1


def test_a_newer_format_is_refused_untouched(cluster):
    store = cluster.new_database()
    postgres.query(store, "CREATE TABLE callwright_format AS SELECT 99 AS version")

    result = run("serve", "--store", store, "--upstream", "http://127.0.0.1:9/v1")

    assert (result.returncode, "format 99" in result.stderr) == (1, True)
    tables = postgres.query(store, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    assert tables == [("callwright_format",)]


def test_a_lost_database_is_an_error_until_it_is_back(start, cluster):
    model, client = start(store=cluster.new_database())
    model.always("Hi")
    health = str(client.sdk.base_url).replace("/v1/", "/health")
    first = client.ask()

    cluster.crash()
    try:
        with pytest.raises(openai.InternalServerError, match="store"):
            client.ask()
        eventually(lambda: request(health)[0] == 503)
    finally:
        cluster.start()

    eventually(lambda: request(health)[0] == 200)
    assert client.ask(previous_response_id=first.id).text == "Hi"


@pytest.mark.each_database
@pytest.mark.parametrize("name", ["a\0b", "' OR 1=1 --", "?", "é" * 1000])
def test_any_text_as_an_id_is_just_not_found(plain, name):
    with pytest.raises(openai.NotFoundError):
        plain.sdk.responses.retrieve(name)
    with pytest.raises(openai.NotFoundError):
        plain.ask(conversation=name)


def test_the_longest_item_id_fits_the_index(start, cluster):
    _, client = start(store=cluster.new_database())
    longest = random.Random(0).randbytes(1024).hex()
    message = {"role": "user", "content": "Hi"}

    assert client.sdk.conversations.create(items=[message | {"id": longest}]).id
    with pytest.raises(openai.BadRequestError, match="2048 bytes"):
        client.sdk.conversations.create(items=[message | {"id": longest + "0"}])


def test_a_cancelled_write_comes_before_the_next(cluster):
    async def main(url):
        async with open_store(url) as store:
            slowly = [("SELECT pg_sleep(0.2)", ()), store.leases.taking("tenant", "resp_1", None)]
            taking = asyncio.create_task(store.database.write(*slowly))
            await asyncio.sleep(0)
            taking.cancel()
            await asyncio.wait([taking])
            return await store.database.write(store.leases.releasing("resp_1"))

    assert asyncio.run(main(cluster.new_database())) == [(1,)]
