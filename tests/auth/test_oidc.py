"""Bearer tokens, from an issuer of our own on loopback."""

import time
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import jwt
import openai
import pytest
from support.client import Client
from support.issuers import Issuer
from support.keys import holder

from callwright.config.loading import config_from
from callwright.errors import SetupError


@pytest.fixture
def issuer(upstream):
    host, url = upstream
    return Issuer(host.metadata, url)


@pytest.fixture
def bearer(start, issuer, store):
    """Starts a server, and returns what makes a client of it from a token."""

    def server(**oidc):
        settings = {"issuer": issuer.url, "audience": "callwright"} | oidc
        model, client = start(store=store, oidc=settings)
        model.always("Hi")
        return lambda token: Client(client.sdk.with_options(api_key=token))

    return server


def test_only_a_token_that_is_right_in_every_way_is_taken(bearer, issuer):
    client = bearer()
    claims = jwt.decode(issuer.token(), options={"verify_signature": False})

    assert client(issuer.token()).ask().text == "Hi"
    for token in (
        issuer.token(exp=time.time() - 30),
        issuer.token(exp=None),
        issuer.token(nbf=time.time() + 600),
        issuer.token(aud="another"),
        issuer.token(aud=None),
        issuer.token(iss="https://example.com"),
        issuer.token(sub=None),
        issuer.token(sub=""),
        issuer.token("second", kid="first"),
        issuer.token("shared", kid="first"),
        issuer.token("shared"),
        jwt.encode(claims, None, "none", {"kid": "first"}),
        issuer.token()[:-8],
        "unused",
    ):
        with pytest.raises(openai.AuthenticationError):
            client(token).ask()


@pytest.mark.parametrize(
    ("settings", "taken", "refused", "advice"),
    [
        (
            {},
            [{"scp": "any"}, {"scope": "any"}, {"roles": ["any"]}],
            [{}, {"scp": "", "roles": []}, {"roles": [""]}, {"scope": 1, "roles": {"a": 1}}],
            "`scopes` or `roles`.*`allow_unscoped = true`",
        ),
        (
            {"scopes": ["use"], "roles": ["App"]},
            [{"scp": "read use"}, {"scp": ["use"]}, {"scp": "read", "roles": ["Other", "App"]}],
            [{}, {"scp": "user"}, {"scp": "App"}, {"roles": ["use"]}],
            "the scope 'use' or the role 'App'",
        ),
        (
            {"roles": ["App"], "roles_claim": "realm_access.roles"},
            [{"realm_access": {"roles": ["App"]}}, {"realm_access.roles": ["App"]}],
            [{"roles": ["App"]}, {"realm_access": "App"}, {"scp": "use"}],
            "the role 'App'",
        ),
        ({"allow_unscoped": True}, [{}], [], ""),
    ],
)
def test_a_token_needs_a_scope_or_a_role(bearer, issuer, settings, taken, refused, advice):
    client = bearer(**settings)

    for claims in taken:
        assert client(issuer.token(**{"scp": None} | claims)).ask().text == "Hi"
    for claims in refused:
        with pytest.raises(openai.PermissionDeniedError, match=advice):
            client(issuer.token(**{"scp": None} | claims)).ask()


def test_several_issuers_share_tenants_only_under_one_prefix(start, upstream):
    host, url = upstream
    ours, older, partner = (Issuer(host.metadata, url, path) for path in ("/v2", "/v1", "/theirs"))
    partner.publish("second")
    tables = [
        {"issuer": one.url, "audience": "callwright", "tenant_prefix": prefix}
        for one, prefix in ((ours, "oidc"), (older, "oidc"), (partner, "partner"))
    ]
    model, anonymous = start(oidc=tables)
    model.always("Hi")

    def retrieve(token):
        return anonymous.sdk.with_options(api_key=token).responses.retrieve(response.id)

    response = Client(anonymous.sdk.with_options(api_key=ours.token())).ask()

    assert retrieve(older.token()).output_text == "Hi"
    with pytest.raises(openai.NotFoundError):
        retrieve(partner.token("second"))
    with pytest.raises(openai.AuthenticationError):
        retrieve(partner.token("second", iss=ours.url))
    with pytest.raises(openai.AuthenticationError, match=r"oidc\.issuer.*unlisted"):
        retrieve(ours.token(iss="https://unlisted.example.com"))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([{}, {"issuer": "https://b.example.com"}], "tenant_prefix"),
        ([{"tenant_prefix": "a"}, {"tenant_prefix": "b"}], "the same `issuer`"),
        ([{"tenant_prefix": "a:b"}], r"oidc\[0\].tenant_prefix"),
        ([{"allow_unscoped": True, "roles": ["App"]}], "either"),
    ],
)
def test_settings_that_could_let_the_wrong_one_in_stop_the_start(tables, message):
    usual = {"issuer": "https://a.example.com", "audience": "callwright"}

    with pytest.raises(SetupError, match=message):
        config_from({"oidc": [usual | table for table in tables]})


@contextmanager
def answering(status, **headers):
    """Yields the address of a server that gives every request this answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(status)
            for name, value in (headers | {"Content-Length": "0"}).items():
                self.send_header(name, value)
            self.end_headers()

        def do_CONNECT(self):
            self.do_GET()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_an_issuer_on_this_machine_is_not_asked_through_a_proxy(bearer, issuer, monkeypatch):
    client = bearer()(issuer.token())
    with answering(403) as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        monkeypatch.setenv("no_proxy", "")

        assert client.ask().text == "Hi"


def test_a_proxys_password_stays_out_of_the_log(bearer, issuer, monkeypatch, caplog):
    client = bearer(jwks_url="https://issuer.test/keys")(issuer.token())
    with answering(407) as proxy:
        monkeypatch.setenv("https_proxy", f"http://ann:the-password@{proxy}")
        monkeypatch.setenv("no_proxy", "")

        with pytest.raises(openai.InternalServerError):
            client.ask()

    assert b64encode(b"ann:the-password").decode() not in caplog.text
    assert "the-password" not in caplog.text
    assert "the proxy answered 407" in caplog.text


def test_a_redirect_must_lead_to_a_private_channel_too(bearer, issuer, monkeypatch, caplog):
    monkeypatch.setattr("callwright.config.urls.is_loopback", lambda host: host == "127.0.0.1")
    with answering(302, Location=f"{issuer.url}/keys") as address:
        assert bearer(jwks_url=f"http://{address}")(issuer.token()).ask().text == "Hi"

    elsewhere = issuer.url.replace("127.0.0.1", "localhost")
    with answering(302, Location=f"{elsewhere}/keys") as address:
        client = bearer(jwks_url=f"http://{address}")(issuer.token())
        with pytest.raises(openai.InternalServerError):
            client.ask()
    assert "must come from an https URL" in caplog.text


def test_a_token_may_be_long(bearer, issuer):
    assert bearer()(issuer.token(groups=["0" * 36] * 200)).ask().text == "Hi"


def test_the_tenant_comes_from_a_claim(bearer, issuer, store):
    client = bearer(tenant_claim="tid")
    owner = client(issuer.token(tid="acme"))
    response = owner.ask()

    for mate in (
        client(issuer.token(tid="acme", sub="b")),
        holder(owner, store, "robot", "--tenant", "oidc:acme"),
    ):
        assert mate.sdk.responses.retrieve(response.id).output_text == "Hi"
    for stranger in (client(issuer.token(tid="other")), holder(owner, store, "acme")):
        with pytest.raises(openai.NotFoundError):
            stranger.sdk.responses.retrieve(response.id)


def test_keys_are_cached_and_follow_a_rotation(bearer, issuer):
    client = bearer()
    client(issuer.token()).ask()
    issuer.publish()
    assert client(issuer.token()).ask().text == "Hi"

    issuer.publish("second")

    assert client(issuer.token("second")).ask().text == "Hi"
    with pytest.raises(openai.AuthenticationError):
        client(issuer.token()).ask()


def test_an_issuer_that_is_down_is_no_fault_of_the_token(bearer, issuer):
    issuer.publish()
    client = bearer()(issuer.token())

    with pytest.raises(openai.InternalServerError, match="issuer"):
        client.ask()
    issuer.publish("first")
    assert client.ask().text == "Hi"


def test_limits_hold_for_each_tenant(bearer, issuer):
    client = bearer(rights={"requests_per_minute": 1})
    client(issuer.token()).ask()

    with pytest.raises(openai.RateLimitError):
        client(issuer.token()).ask()
    assert client(issuer.token(sub="b")).ask().text == "Hi"
