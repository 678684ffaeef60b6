"""A server without keys serves programs on its own machine, and nobody else."""

import pytest
from support.http import request


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Host": "example.com@localhost"},
        {"X-Forwarded-For": "203.0.113.7"},
        {"Forwarded": "for=203.0.113.7"},
        {"X-Real-IP": "203.0.113.7"},
    ],
    ids=str,
)
def test_foreign_and_forwarded_requests_are_refused(server, model, headers):
    status, body = request(f"{server.base_url}/responses", {"model": "m", "input": "Hi"}, headers)

    assert (status, body["error"]["code"]) == (403, "forbidden")
    assert not model.requests


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer anything"},
        {"Host": "[::1]:8484"},
        {"Host": "localhost:8484", "Origin": "http://localhost:8484"},
    ],
    ids=str,
)
def test_local_requests_are_served(server, headers):
    assert request(f"{server.base_url}/models", headers=headers)[0] == 200


def test_health_needs_nothing(server):
    url = server.base_url.replace("/v1", "/health")

    assert request(url, headers={"Host": "example.com"}) == (200, {"status": "ok"})


def test_the_upstream_gets_its_own_key_and_never_the_clients(start, monkeypatch, plain, model):
    monkeypatch.setenv("MY_KEY", "sk-upstream")
    keyed, client = start(upstream={"api_key_env": "MY_KEY"})
    keyed.replies("Hi")
    model.replies("Hi")

    client.ask()
    plain.ask()

    assert keyed.requests[0].headers["Authorization"] == "Bearer sk-upstream"
    assert "Authorization" not in model.requests[0].headers
