"""Stored responses and their chains."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openai
import pytest
from openai.types.responses import ResponseItemList
from support.chunks import delta, finish
from support.http import request
from support.processes import run, serve
from support.tools import LAMP, TOOLS, output, user

from callwright.testing import Chunks, call

pytestmark = [pytest.mark.each_database, pytest.mark.each_mode]


def test_a_chain_brings_back_items_but_not_instructions(client, model):
    model.replies("Hello, Ada.", "Ada.")
    first = client.ask("I am Ada.", instructions="Be formal.")

    client.ask("Who am I?", previous_response_id=first.id)

    assert model.requests[1].messages == [
        user("I am Ada."),
        {"role": "assistant", "content": "Hello, Ada."},
        user("Who am I?"),
    ]


def test_a_retrieved_response_equals_the_created_one(client, model, server):
    model.replies(["On it.", call("set_lamp", **LAMP)])
    created = client.ask(tools=TOOLS, metadata={"a": "b"})

    assert request(f"{server.base_url}/responses/{created.id}") == (200, created.fields)


def test_a_call_without_its_output_is_named(plain, model):
    model.replies(call("set_lamp", **LAMP))
    first = plain.ask(tools=TOOLS)

    with pytest.raises(openai.BadRequestError, match=first.made[0].call_id):
        plain.ask("And now?", previous_response_id=first.id)


def test_a_deleted_response_is_gone_and_ends_its_chain(plain, model):
    model.always("Hi")
    first = plain.ask()
    second = plain.ask(previous_response_id=first.id)

    plain.sdk.responses.delete(first.id)

    responses = plain.sdk.responses
    for use in (responses.retrieve, responses.delete, responses.input_items.list):
        with pytest.raises(openai.NotFoundError, match=first.id):
            use(first.id)
    with pytest.raises(openai.BadRequestError, match=first.id) as refused:
        plain.ask(previous_response_id=second.id)
    assert refused.value.code == "previous_response_not_found"
    assert responses.retrieve(second.id).output_text == "Hi"


def test_input_items_page_through_the_whole_context(plain, model):
    model.always("Hi")
    first = plain.ask([user(str(number)) for number in range(4)])
    second = plain.ask("4", previous_response_id=first.id)
    listing = plain.sdk.responses.input_items

    texts = [item.content[0].text for item in listing.list(second.id, limit=2, order="asc")]
    newest = ResponseItemList.model_validate_json(
        listing.with_raw_response.list(second.id, limit=1).text
    )

    assert texts == ["0", "1", "2", "3", "Hi", "4"]
    assert (newest.data[0].content[0].text, newest.has_more) == ("4", True)
    with pytest.raises(openai.BadRequestError, match="limit"):
        listing.list(second.id, limit=0)


def test_branches_see_only_themselves(plain, model):
    model.always(lambda asked: " ".join(message["content"] for message in asked.messages))
    root = plain.ask("root")

    with ThreadPoolExecutor(8) as pool:
        branches = pool.map(lambda name: plain.ask(name, previous_response_id=root.id), "abcdefgh")

    assert [branch.text for branch in branches] == [f"root root {name}" for name in "abcdefgh"]


def test_each_text_is_stored_once_and_only_when_asked(start, tmp_path):
    model, client = start(store=str(tmp_path / "store.db"))
    model.always("Fine.")
    unstored = client.ask("a-secret-text", store=False)
    previous = client.ask("a-stored-text")
    for _ in range(5):
        previous = client.ask([], previous_response_id=previous.id)

    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        rows = database.execute("SELECT * FROM responses").fetchall()
    assert sum("a-stored-text" in str(row) for row in rows) == 1
    for file in tmp_path.iterdir():
        assert b"a-secret-text" not in file.read_bytes()
        assert file.stat().st_mode & 0o077 == 0
    with pytest.raises(openai.NotFoundError):
        client.sdk.responses.retrieve(unstored.id)


def test_a_response_that_cannot_be_stored_is_never_completed(start, tmp_path):
    model, client = start(store=str(tmp_path / "store.db"))
    model.always(Chunks(delta(content="Hi"), 0.05, finish()))
    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON responses BEGIN SELECT RAISE(FAIL, 'full'); END"
        )

    with pytest.raises(openai.InternalServerError, match="store"):
        client.ask()
    client.stream = True
    assert client.ask().status == "failed"


def test_a_chain_survives_kill_9(upstream, store):
    model, url = upstream
    model.replies(call("set_lamp", **LAMP), "Done.")
    flags = ("--upstream", url, "--store", store)
    with serve(*flags) as before:
        first = before.client.ask("Dim the den.", tools=TOOLS)
        before.kill()

    with serve(*flags) as after:
        second = after.client.ask([output(first.made[0], "ok")], previous_response_id=first.id)

    assert second.text == "Done."
    assert [message["role"] for message in model.requests[1].messages] == [
        "user",
        "assistant",
        "tool",
    ]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "CREATE TABLE callwright_format (version); INSERT INTO callwright_format VALUES (99)",
            "format 99",
        ),
        ("CREATE TABLE recipes (name)", "another program's database"),
    ],
)
def test_a_store_that_is_not_ours_to_change_is_refused_untouched(tmp_path, script, message):
    store = tmp_path / "store.db"
    with closing(sqlite3.connect(store)) as database:
        database.executescript(script)
    before = store.read_bytes()

    result = run("serve", "--store", store, "--upstream", "http://127.0.0.1:9/v1")

    assert result.returncode == 1
    assert message in result.stderr
    assert store.read_bytes() == before
