"""API keys, and what each may do."""

import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import openai
import pytest
from support.chunks import delta, finish
from support.client import Client
from support.http import request
from support.keys import command, holder, keys
from support.processes import eventually, run, serve

from callwright.errors import SetupError
from callwright.testing import Chunks, HttpError

pytestmark = pytest.mark.each_database

SLOW = Chunks(delta(content="Hi"), 60, finish())


def status_of(client, path="/v1/models", **headers):
    return request(str(client.sdk.base_url).replace("/v1/", path), headers=headers)[0]


def test_create_prints_the_key_alone_and_stores_only_its_hash(tmp_path):
    store = tmp_path / "store.db"

    key = run("keys", "create", "--store", store, "billing").stdout

    assert len(key.split()) == 1
    assert all(key.strip().encode() not in file.read_bytes() for file in tmp_path.iterdir())
    listing = run("keys", "list", "--store", store).stdout
    assert "billing" in listing
    assert key.strip() not in listing


def test_the_first_key_locks_a_running_server(start, store):
    model, client = start(store=store)
    model.always("Hi")
    client.ask()

    member = holder(client, store, "billing")

    with pytest.raises(openai.AuthenticationError) as refused:
        client.ask()
    assert member.ask().text == "Hi"
    assert refused.value.code == "invalid_api_key"
    assert "Authorization" not in model.requests[-1].headers
    key = member.sdk.api_key
    for path in ("/v1/models", "/openai/v1/models"):
        assert status_of(client, path) == 401
        assert status_of(client, path, **{"api-key": key}) == 200
    assert status_of(client, "/nowhere") == status_of(client, "/metrics") == 401
    assert status_of(client, "/health") == 200
    proxied = {"Host": "api.example.com", "X-Forwarded-For": "203.0.113.7"}
    assert status_of(client, Authorization=f"bearer {key}", **proxied) == 200


def test_revoking_the_last_key_ends_it_and_leaves_the_server_locked(start, store):
    _, client = start(store=store)
    header = {"api-key": keys(store, "create", "billing").strip()}
    assert status_of(client, **header) == 200

    keys(store, "revoke", "billing")

    assert status_of(client, **header) == status_of(client) == 401
    assert status_of(start(store=store)[1]) == 401


def test_a_revocation_reaches_an_open_websocket(start, store):
    model, client = start(store=store)
    member = holder(client, store, "billing")
    with member.sdk.responses.connect() as connection:
        keys(store, "revoke", "billing")

        connection.send({"type": "response.create", "model": "m", "input": "Hi"})

        assert connection.recv().code == "invalid_api_key"
    assert not model.requests


def test_a_name_alone_never_leads_to_anothers_data(store):
    keys(store, "create", "billing")
    with pytest.raises(SetupError, match="in use"):
        keys(store, "create", "billing")
    keys(store, "revoke", "billing")
    for arguments in (["billing"], ["default"], ["oidc:ada"], ["next", "--tenant", "billing"]):
        keys(store, "create", *arguments)

    tenants = sorted(key["tenant"] for key in json.loads(keys(store, "list", "--json")))

    assert tenants == ["billing", "billing", "billing-2", "default-2", "oidc-ada"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("revoke", "nobody"),
        ("update", "nobody", "--unset", "expires"),
        ("create", ""),
        ("create", "a", "--tenant", ""),
        ("create", "a", "--from-env", "NOT_SET"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments):
    result = run("keys", *arguments, "--store", tmp_path / "store.db")

    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)


def test_a_server_with_a_key_may_listen_beyond_loopback(upstream, tmp_path):
    store = str(tmp_path / "store.db")
    key = keys(store, "create", "billing").strip()

    with serve(
        "--upstream", upstream[1], "--store", store, "--host", "0.0.0.0", api_key=key
    ) as one:
        assert [model.id for model in one.client.sdk.models.list()] == ["scripted"]


def test_allowed_models_and_mcp_servers(start, store, shop):
    model, client = start(store=store, allow_mcp=["127.0.0.1"])
    model.always("Hi")
    member = holder(client, store, "a", "--model", "small-*", "--mcp-server", "*.example.com")

    assert member.ask(model="small-1").text == "Hi"
    assert list(member.sdk.models.list()) == []
    with pytest.raises(openai.PermissionDeniedError, match="large"):
        member.ask(model="large")
    with pytest.raises(openai.PermissionDeniedError, match="MCP server"):
        tool = {"type": "mcp", "server_label": "shop", "server_url": shop.url}
        member.ask(model="small-1", tools=[tool])
    assert not shop.listings


def test_an_update_holds_at_once_and_leaves_the_other_limits(start, store):
    model, client = start(store=store)
    model.always("Hi")
    member = holder(client, store, "a", "--model", "small", "--tokens-per-day", "10")
    member.ask(model="small")

    keys(store, "update", "a", "--model", "large", "--concurrent-responses", "3")

    with pytest.raises(openai.PermissionDeniedError):
        member.ask(model="small")
    with pytest.raises(openai.RateLimitError):
        member.ask(model="large")
    keys(store, "update", "a", "--unset", "tokens-per-day")
    assert member.ask(model="large").text == "Hi"
    [listed] = json.loads(keys(store, "list", "--json"))
    assert listed.items() >= {"models": ["large"], "concurrent_responses": 3}.items()


def test_a_key_expires_and_can_be_extended(start, store):
    model, client = start(store=store)
    model.always("Hi")
    member = holder(client, store, "a", "--expires", "1h")
    assert member.ask().text == "Hi"

    with patch("callwright.auth.credentials.time") as clock:
        clock.time.return_value = time.time() + 3601
        with pytest.raises(openai.AuthenticationError, match="expired"):
            member.ask()
        keys(store, "update", "a", "--expires", "2999-01-01")
        assert member.ask().text == "Hi"
    assert json.loads(keys(store, "list", "--json"))[0]["expires"] == "2999-01-01T00:00:00+00:00"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["create", "a", "--expires", "2020-01-01"], "in the past"),
        (["create", "a", "--expires", "soon"], "90d"),
        (["create", "a", "--expires", "9999999999d"], "90d"),
        (["create", "a", "--tokens-per-day", "0"], "range"),
        (["update", "a"], "limit to change"),
        (["update", "a", "--model", "m", "--unset", "model"], "limit to change"),
    ],
)
def test_a_bad_limit_says_what_is_wanted(tmp_path, arguments, message):
    result = command(str(tmp_path / "store.db"), "keys", *arguments)

    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_key_from_a_secret_can_be_supplied_at_every_start(start, store, tmp_path, monkeypatch):
    secret, file = secrets.token_urlsafe(32), tmp_path / "secret"
    file.write_text(f"{secret}\n")
    monkeypatch.setenv("THE_KEY", secret)
    monkeypatch.setenv("WEAK", "x" * 64)
    _, client = start(store=store)

    printed = [keys(store, "create", "a", "--from-file", str(file)) for _ in range(2)]

    assert (printed, status_of(client, **{"x-api-key": secret})) == (["", ""], 200)
    assert status_of(client, **{"x-api-key": secret[1:]}) == 401
    for arguments, message in (
        (["b", "--from-env", "THE_KEY"], "is the key 'a'"),
        (["a", "--from-env", "THE_KEY", "--tenant", "other"], "of the tenant 'a'"),
        (["b", "--from-env", "WEAK"], "random"),
    ):
        with pytest.raises(SetupError, match=message):
            keys(store, "create", *arguments)
    keys(store, "revoke", "a")
    with pytest.raises(SetupError, match="was revoked"):
        keys(store, "create", "a", "--from-env", "THE_KEY")
    assert status_of(client, **{"x-api-key": secret}) == 401


def replicas(start, store, *flags):
    """The models of two servers on one store, and a client of each with the same key."""
    models, clients = zip(start(store=store), start(store=store), strict=True)
    key = keys(store, "create", "limited", *flags).strip()
    return models, [Client(client.sdk.with_options(api_key=key)) for client in clients]


def test_the_rate_holds_over_all_replicas(start, store):
    models, clients = replicas(start, store, "--requests-per-minute", "3")
    for model in models:
        model.always("Hi")

    def attempt(client):
        try:
            return client.ask().status
        except openai.RateLimitError as error:
            return error.response.headers["Retry-After"]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(attempt, clients * 4)) == ["20"] * 5 + ["completed"] * 3
    assert holder(clients[0], store, "other").ask().text == "Hi"


def test_concurrency_holds_over_all_replicas_and_in_the_background(start, store):
    models, (first, second) = replicas(start, store, "--concurrent-responses", "1")
    models[0].always(SLOW)
    models[1].replies(HttpError(400, {"error": "no"}), "Hi", "Hi")
    running = first.sdk.responses.create(model="m", input="Hi", background=True)

    for fields in ({}, {"background": True}):
        with pytest.raises(openai.RateLimitError) as refused:
            second.sdk.responses.create(model="m", input="Hi", **fields)
        assert refused.value.response.headers["Retry-After"] == "1"
    for ask in (second.sdk.responses.compact, second.sdk.responses.input_tokens.count):
        with pytest.raises(openai.RateLimitError):
            ask(model="m", input="Hi")
    second.sdk.responses.cancel(running.id)

    def is_admitted():
        with pytest.raises((openai.RateLimitError, openai.BadRequestError)) as outcome:
            second.ask()
        return outcome.type is openai.BadRequestError

    eventually(is_admitted)
    second.stream = True
    assert [second.ask().text, second.ask().text] == ["Hi", "Hi"]
