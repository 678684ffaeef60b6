"""Who has used what, and the budgets that follow from it."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from unittest.mock import patch
from urllib.request import urlopen

import openai
import pytest
from support.chunks import delta, finish, whole_stream
from support.client import Client
from support.keys import command, holder
from support.processes import eventually
from support.shop import trusted
from support.stores import is_gone
from support.talks import ChatTalk, MessagesTalk, ResponsesTalk
from support.tools import LAMP, PROGRAMS, SET_LAMP, TOOLS, for_programs, output

from callwright.errors import SetupError
from callwright.testing import Chunks, HttpError, Reply, call, program, scripted_server

TALKS = [ResponsesTalk, ChatTalk, MessagesTalk]
VECTORS = {"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 7}}


def usage(store, *flags):
    return command(store, "usage", *flags).stdout


def used(store, *groups):
    flags = [flag for group in groups for flag in ("--by", group)]
    return [tuple(row.values()) for row in json.loads(usage(store, "--json", *flags))]


@pytest.mark.each_database
def test_all_that_the_model_used_is_counted_on_every_front_end(start, store):
    model, client = start(store=store, metadata={"/v1/embeddings": VECTORS})
    sdk = holder(client, store, "billing").sdk
    for kind in TALKS:
        for stream in (False, True):
            model.replies(call("set_lamp", room="den"), call("set_lamp", **LAMP))
            kind(sdk, stream=stream, model=kind.__name__, tools=TOOLS).say("a-secret")
    model.replies("A summary.")
    sdk.responses.compact(model="compacting", input="Hi")
    sdk.embeddings.create(model="embedding", input="tea")

    assert used(store, "model") == [
        ("ChatTalk", 2, 40, 20),
        ("MessagesTalk", 2, 40, 20),
        ("ResponsesTalk", 2, 40, 20),
        ("compacting", 1, 10, 5),
        ("embedding", 1, 7, 0),
    ]
    assert is_gone(store, "a-secret")


@pytest.mark.each_database
def test_rows_are_by_day_tenant_key_and_model_in_each_format(start, store):
    model, client = start(store=store, models={"large": {"model": "l-1"}})
    model.always(Reply("Hi", usage=(1000, 5)))
    with patch("callwright.auth.meter._today", return_value="1971-01-01"):
        client.ask(model="=1+1\x1b", store=False)
    first, second = holder(client, store, "a"), holder(client, store, "007", "--tenant", "a")
    for one in (first, second, second):
        response = one.ask(model="large")
    first.sdk.responses.delete(response.id)
    today = str(datetime.now(UTC).date())

    assert json.loads(usage(store, "--json", "--since", "1971-01-02")) == [
        {"day": today, "tenant": "a", "key": key, "model": "large", "requests": count}
        | {"input_tokens": 1000 * count, "output_tokens": 5 * count}
        for key, count in (("007", 2), ("a", 1))
    ]
    assert usage(store, "--csv", "--until", "1971-01-01").splitlines() == [
        "day,tenant,key,model,requests,input_tokens,output_tokens",
        "1971-01-01,default,,'=1+1\\x1b,1,1000,5",
    ]
    table = usage(store, "--tenant", "a", "--by", "key").splitlines()
    assert [line.split() for line in table[2:]] == [
        ["007", "2", "2,000", "10"],
        ["a", "1", "1,000", "5"],
    ]


@pytest.mark.parametrize(
    ("path", "field"),
    [("responses", "input"), ("chat/completions", "messages"), ("messages", "messages")],
)
def test_a_stream_that_its_client_closes_is_estimated(start, store, path, field):
    model, client = start(store=store)
    model.replies(Chunks(*[delta(content="a ")] * 50, delta(content="END"), 60, finish()))
    body = {"model": "m", field: [{"role": "user", "content": "four" * 1000}], "stream": True}
    url = f"{client.sdk.base_url}{path}"

    with urlopen(url, json.dumps(body | {"max_tokens": 999}).encode()) as reply:
        assert any(b"END" in line for line in reply)

    assert model.requests[0].hung_up.wait(10)
    [(_, requests, read, written)] = used(store, "model")
    assert (requests, read, written) == (1, pytest.approx(1000, abs=10), 51)


def test_what_a_server_does_not_report_is_estimated_and_a_refusal_is_free(start, store):
    model, client = start(store=store, stream=True, metadata={"/v1/embeddings": {"data": [{}]}})
    said = delta(content="four" * 100)
    model.replies(whole_stream(said), Chunks(said, 0.01), HttpError(400, {"error": "No."}))

    assert client.ask("four" * 200, model="silent").usage.total_tokens == 0
    assert client.ask("four" * 200, model="broken").status == "failed"
    with pytest.raises(openai.BadRequestError):
        client.ask(model="refusing")
    client.sdk.embeddings.create(model="embedding", input="four" * 200, encoding_format="float")

    assert used(store, "model") == [
        ("broken", 1, 202, 101),
        ("embedding", 1, 201, 0),
        ("silent", 1, 202, 101),
    ]


def test_a_round_of_a_program_and_a_repeated_request_use_no_tokens(start, store, shop):
    model, client = start(store=store, allow_mcp=["127.0.0.1"])
    twice = "for (const level of [1, 2]) await tools.set_lamp({room: 'den', level})"
    model.replies(program(twice), call("mcp__shop__find", sku="a1"), "Done.")
    fields = {"model": "program", "tools": [PROGRAMS, for_programs(SET_LAMP)]}
    first = client.ask(**fields)
    client.ask([output(first.made[0], "ok")], previous_response_id=first.id, **fields)
    for _ in range(2):
        client.ask(
            model="retried", tools=[trusted(shop.url)], extra_headers={"Idempotency-Key": "k"}
        )

    assert used(store, "model") == [("program", 2, 10, 5), ("retried", 2, 20, 10)]


@pytest.mark.each_database
def test_a_budget_holds_over_all_replicas_until_the_next_day(start, store):
    (model, first), (other, second) = start(store=store), start(store=store)
    model.always("Hi")
    other.always("Hi")
    first = holder(first, store, "a", "--tokens-per-day", "30")
    second = Client(second.sdk.with_options(api_key=first.sdk.api_key))

    first.ask(store=False)
    ChatTalk(first.sdk).say()

    with pytest.raises(openai.RateLimitError, match="30 tokens") as refused:
        first.ask()
    headers = refused.value.response.headers
    assert refused.value.code == "insufficient_quota"
    assert int(headers["Retry-After"]) == pytest.approx(86400 - time.time() % 86400, abs=60)
    assert used(store, "key") == [("a", 2, 20, 10)]
    with pytest.raises(MessagesTalk.Refused, match="rate_limit_error"):
        MessagesTalk(second.sdk).say()
    with pytest.raises(openai.RateLimitError):
        second.sdk.embeddings.create(model="m", input="tea")
    assert holder(second, store, "mate", "--tenant", "a").ask().text == "Hi"
    with patch("callwright.auth.meter._today", return_value="2999-01-01"):
        assert second.ask().text == "Hi"


def test_requests_share_a_commit_and_a_stop_loses_none(store, monkeypatch):
    monkeypatch.setattr("callwright.auth.meter.WRITE_SECONDS", 999)
    with scripted_server(store=store) as server, closing(sqlite3.connect(store)) as observer:
        server.model.always("Hi")
        member = holder(Client(server.client), store, "a", "--tokens-per-day", "999")
        before = observer.execute("PRAGMA data_version").fetchall()

        for _ in range(10):
            member.ask(store=False)

        assert observer.execute("PRAGMA data_version").fetchall() == before
    assert used(store, "key") == [("a", 10, 100, 50)]


def test_counts_wait_for_a_store_that_refuses_them(start, store, caplog):
    model, client = start(store=store)
    model.always("Hi")
    with closing(sqlite3.connect(store)) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON usage BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        client.ask()
        eventually(lambda: "full" in caplog.text)
        database.execute("DROP TRIGGER full")

    assert used(store, "tenant") == [("default", 1, 10, 5)]


def test_a_store_that_is_not_there_is_not_made(tmp_path):
    with pytest.raises(SetupError, match="no store"):
        usage(str(tmp_path / "typo.db"))
    assert not list(tmp_path.iterdir())
