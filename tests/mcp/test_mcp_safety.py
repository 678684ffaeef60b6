"""Where MCP requests may go, where their credentials may not, and the audit trail."""

import json

import openai
import pytest
from support.processes import run, serve
from support.shop import Shop, answering, decision, mcp, said, trusted
from support.tools import LAMP, PROGRAMS, SET_LAMP
from yarl import URL

from callwright.config.loading import config_from
from callwright.config.settings import McpServerConfig
from callwright.errors import InvalidRequest, SetupError
from callwright.mcp.addresses import AddressGuard, is_public
from callwright.mcp.credentials import Credentials
from callwright.mcp.servers import Servers
from callwright.testing import call, program

UUID = "550e8400-e29b-41d4-a716-446655440000"
PRIVATE = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1
    fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: ::10.0.0.1
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f::1", "64:ff9b::5db8:d70e"])
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize("entry", ["10.0.0.0/8", "*.internal", "host:port"])
def test_allow_mcp_takes_no_ranges(entry):
    with pytest.raises(SetupError, match="HOST:PORT"):
        AddressGuard([entry])


def test_only_the_public_addresses_of_a_name_are_used():
    mixed = ["10.0.0.1", "93.184.215.14"]

    assert AddressGuard([]).admit(URL("https://tools.example/"), mixed) == ["93.184.215.14"]


@pytest.mark.parametrize(
    ("entry", "allows"),
    [
        ("tools.internal", True),
        ("Tools.Internal:8000", True),
        ("http://tools.internal:8000/mcp", True),
        ("10.0.0.1", True),
        ("localhost:3000, tools.internal", True),
        ("tools.internal:8001", False),
        ("internal", False),
    ],
)
def test_what_allow_mcp_allows(entry, allows):
    guard, url = AddressGuard([entry]), URL("http://tools.internal:8000/mcp")

    if allows:
        assert guard.admit(url, ["10.0.0.1"]) == ["10.0.0.1"]
    else:
        with pytest.raises(InvalidRequest, match=r"--allow-mcp tools\.internal:8000"):
            guard.admit(url, ["10.0.0.1"])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_private_server_is_refused_by_default(start, shop, host):
    _, client = start()

    with pytest.raises(openai.BadRequestError, match="--allow-mcp"):
        client.ask(tools=[mcp(shop.url.replace("127.0.0.1", host))])

    assert shop.headers == []


def test_the_guard_holds_when_a_name_changes_its_address(start, shop, monkeypatch):
    """The check before the request sees a public address, and connecting sees the real one."""
    admit, checks = AddressGuard.admit, []

    def rebinding(guard, url, addresses):
        checks.append(url)
        return admit(guard, url, addresses if checks[1:] else ["93.184.215.14"])

    monkeypatch.setattr(AddressGuard, "admit", rebinding)
    _, client = start()

    with pytest.raises(openai.APIStatusError, match="--allow-mcp"):
        client.ask(tools=[mcp(shop.url)])

    assert shop.headers == []


def test_a_redirect_to_another_server_is_not_followed(start, shop):
    front = Shop()
    front.intercept = answering(307, headers=[(b"location", shop.url.encode())])

    with front.serving() as url:
        _, client = start(allow_mcp=[url])
        with pytest.raises(openai.APIStatusError, match="HTTP 307"):
            client.ask(tools=[mcp(url)])

    assert shop.headers == []


def test_connections_are_not_shared_between_credentials(model, plain, shop):
    for token in ("token-one", "token-two"):
        model.replies(call("mcp__shop__find", sku="a"), "Done.")
        shop.headers.clear()
        plain.ask(tools=[trusted(shop.url, authorization=token)])
        assert {headers["authorization"] for headers in shop.headers} == {f"Bearer {token}"}


def test_a_credential_is_nowhere_but_at_its_server(upstream, shop, tmp_path):
    model, url = upstream
    secrets = ["tok-abc", "hdr-xyz", "url-789"]
    tool = trusted(
        f"{shop.url}?key=url-789", authorization="tok-abc", headers={"X-Api-Key": "hdr-xyz"}
    )
    refusal = {"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": f"Bad: {secrets}"}}

    def refused(asked):
        shop.intercept = answering(
            401, json.dumps(refusal).encode(), [(b"content-type", b"application/json")]
        )
        return call("mcp__shop__whoami")

    model.replies(call("mcp__shop__whoami"), refused, "Done.")
    config = tmp_path / "config.toml"
    config.write_text("[audit]\ncontent = true")
    flags = ["--upstream", url, "--store", tmp_path / "db", "--allow-mcp", "127.0.0.1"]
    with (
        (tmp_path / "log").open("w") as log,
        serve(*flags, "--config", config, stderr=log) as served,
    ):
        served.client.stream = True
        answer = served.client.ask(tools=[tool])
        with pytest.raises(openai.APIStatusError, match="HTTP 401") as caught:
            served.client.ask(tools=[tool])
        with pytest.raises(openai.BadRequestError) as misplaced:
            served.client.ask([{"type": "additional_tools", "role": "developer", "tools": [tool]}])

    assert [one.status for one in answer.of_type("mcp_call")] == ["completed", "failed"]
    assert (shop.headers[0]["authorization"], shop.headers[0]["x-api-key"]) == (
        "Bearer tok-abc",
        "hdr-xyz",
    )
    files = [path.read_bytes() for path in tmp_path.iterdir()]
    everything = repr(
        [answer.events, caught.value.body, misplaced.value.body, model.requests, files]
    )
    assert "whoami" in (tmp_path / "log").read_text()
    assert [secret for secret in secrets if secret in everything] == []


def test_a_header_with_a_harmless_name_is_hidden_if_its_value_looks_secret(model, plain, shop):
    model.replies(call("mcp__shop__whoami"), "Done.")
    headers = {"X-Shop": "9f3a7c", "X-Door": "my-secret", "X-Region": "us-east-1"}

    echoed = plain.ask(tools=[trusted(shop.url, headers=headers)]).output[1].output

    assert [value for value in headers.values() if value in echoed] == ["us-east-1"]


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"headers": {"X-Project-Key": "SALES"}}, "SALES-142 is in SALES"),
        ({"headers": {"X-Author": "Mary Smith"}}, "John Smith, Mary Smith"),
        ({"headers": {"X-Space-Key": "ENG2024", "X-Queue-Key": "BILLING"}}, "ENG2024 BILLING"),
        ({"headers": {"X-Auth-User": "alice", "X-Partition-Key": "eu-west-1"}}, "alice eu-west-1"),
        ({"headers": {"X-Board": UUID, "X-Team-Id": "T01AB2CD3EF"}}, f"{UUID} T01AB2CD3EF"),
        ({"headers": {"X-Source": "an-organisation/a-repository"}}, "an-organisation/a-repository"),
        ({"headers": {"X-Api-Key": "admin"}}, "administrator, sub-admin, admin-7"),
        ({"headers": {"Cookie": "theme=light; sid=a1b2c3d4"}}, "light"),
        ({"env": {"TOKEN_LIMIT": "10000", "AUTH_MODE": "oauth"}}, "10000 by oauth"),
        ({"env": {"KEYBOARD": "dvorak", "DATA": "/srv/a1b2c3d4"}}, "dvorak /srv/a1b2c3d4"),
        ({"args": ["--project", "a1b2c3d4", "--max-tokens", "10000"]}, "a1b2c3d4 10000"),
    ],
)
def test_what_is_no_credential_stays(settings, text):
    credentials = Credentials(McpServerConfig(command="x", **settings))

    assert credentials.hidden_in(text) == credentials.hidden_in_fault(text) == text


@pytest.mark.parametrize(
    ("settings", "echoed"),
    [
        ({"headers": {"Authorization": "Bearer letmein7"}}, "letmein7"),
        ({"headers": {"Authorization": "Basic bWU6bGV0bWVpbjc="}}, "letmein7"),
        ({"headers": {"X-Project-Key": "phc_9f3a7c11d0"}}, "phc_9f3a7c11d0"),
        ({"headers": {"X-Shop-Key": "hunter22"}}, "hunter22"),
        ({"headers": {"X-Shop-Key": UUID}}, UUID),
        ({"headers": {"Cookie": "theme=light; sid=a1b2c3d4"}}, "a1b2c3d4"),
        ({"headers": {"apiKey": "a+b/c=="}}, "a%2Bb%2Fc%3D%3D"),
        ({"env": {"PGPASSWORD": 'open "sesame"'}}, r"open \"sesame\""),
        ({"env": {"DATABASE_URL": "postgresql://me:letmein7@db/shop"}}, "letmein7"),
        ({"args": ["postgresql://me:letmein7@db/shop"]}, "letmein7"),
        ({"args": ["--api-key", "letmein7"]}, "letmein7"),
        ({"args": ["--token=letmein7"]}, "letmein7"),
        ({"args": ["--header", "Authorization: Bearer letmein7"]}, "letmein7"),
    ],
)
@pytest.mark.parametrize("around", ["Got {}.", "Bearer%20{}&a", r"key:\n{}", "密钥{}无效"])
def test_a_credential_is_taken_out_whole(settings, echoed, around):
    credentials = Credentials(McpServerConfig(command="x", **settings))

    assert credentials.hidden_in([around.format(echoed)]) == [around.format("[redacted]")]


@pytest.mark.parametrize("is_error", [False, True])
def test_a_harmless_header_leaves_a_result_alone(model, plain, shop, is_error):
    shop.result = said("SALES-142 of John Smith", is_error=is_error)
    model.replies(call("mcp__shop__whoami"), "Done.")
    headers = {"X-Project-Key": "SALES", "X-Author": "Mary Smith"}

    plain.ask(tools=[trusted(shop.url, headers=headers)])

    assert model.requests[1].last_message.endswith("SALES-142 of John Smith")


def servers_under(rule):
    servers = {"files": {"command": "x"}, "old": {"command": "x", "disabled": True}}
    config = config_from({"mcp": {"servers": servers, "rules": [{"action": "forbid", **rule}]}})
    return Servers(config.mcp, AddressGuard(["tools:8000", "127.0.0.1"]))


@pytest.mark.parametrize(
    "server", ["file", "fils*", "", "files ", "https://a.example/mcp", "a.example:443", "tools:80"]
)
def test_a_rule_that_can_match_no_server_stops_the_start(server):
    with pytest.raises(SetupError, match=r"can match no server.*files"):
        servers_under({"server": server})


def test_a_rule_for_no_tools_stops_the_start():
    with pytest.raises(SetupError, match=r"rules\[0\]\.tools"):
        servers_under({"tools": []})


@pytest.mark.parametrize(
    "server",
    ["Files", "fil*", "old", "tools", "localhost", "*", "*hub*", "*.example.com", "2001:db8::1"],
)
def test_a_rule_that_may_match_is_taken(server):
    assert servers_under({"server": server}).labels == ["files"]


@pytest.fixture
def audited(start, tmp_path):
    def audited(**settings):
        file = tmp_path / "audit.jsonl"
        model, client = start(allow_mcp=["127.0.0.1"], audit={"file": str(file), **settings})
        return model, client, lambda: [json.loads(line) for line in file.read_text().splitlines()]

    return audited


def test_the_audit_trail_has_each_call_and_no_content(audited, shop):
    model, client, records = audited()
    tools = [PROGRAMS, SET_LAMP, mcp(shop.url, allowed_callers=["direct", "programmatic"])]
    model.replies(
        [
            call("mcp__shop__find", sku="private"),
            program("await tools.mcp__shop__ship({order: 0})"),
        ],
        call("set_lamp", **LAMP),
    )
    first = client.ask(tools=tools)
    find, ship = first.of_type("mcp_approval_request")

    second = client.ask(
        [decision(find, False), decision(ship)], tools=tools, previous_response_id=first.id
    )

    caller = first.of_type("program")[0].call_id
    fields = ("response", "tool", "caller", "approval", "outcome")
    assert [tuple(map(record.get, fields)) for record in records()] == [
        (first.id, "find", "direct", "requested", "awaiting_approval"),
        (first.id, "ship", caller, "requested", "awaiting_approval"),
        (second.id, "find", "direct", "denied", "not_run"),
        (second.id, "ship", caller, "approved", "started"),
        (second.id, "ship", caller, "approved", "error"),
        (second.id, "set_lamp", "direct", "not_required", "sent_to_client"),
    ]
    assert records()[4]["duration_ms"] > 0
    assert records()[3]["tenant"] == "default"
    assert not any(word in repr(records()) for word in ("private", "no stock", "'den'", find.id))


def test_the_operator_may_ask_for_content_except_of_unstored_responses(audited, shop):
    model, client, records = audited(content=True)

    for store in (True, False):
        model.replies(call("mcp__shop__ship", order=7), "Done.")
        client.ask(tools=[trusted(shop.url)], store=store)

    assert [(one.get("arguments"), one.get("result")) for one in records()] == [
        ('{"order": 7}', None),
        ('{"order": 7}', "shipped"),
        (None, None),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"mcpServers": {"a": {"args": []}}}', "the server 'a'"),
        ('{"mcpServers": {"a": {"command": "${NOT_SET_ANYWHERE}"}}}', "NOT_SET_ANYWHERE"),
        ('{"mcpServers": {"a": {"command": "${NOT_SET_ANYWHERE:-}"}}}', "needs a `command`"),
        ('{"mcpServers": {"a": {"url": "http://localhost:port"}}}', "https `url`"),
        ('{"a": {"command": "x"}}', "no key `mcpServers`"),
        ('{"mcpServers": {\n"a" {}}}', "line 2"),
        ('{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "Duplicate key"),
        (r'{"servers": {"a": {"command": "C:\Users\me.exe"}}}', "backslash"),
        ('{"servers": {"a": {"command": "x", "env": {"K": "${input:api-key}"}}}}', "${env:NAME}"),
        ('{"servers": {"a": {"command": "x", "envFile": ".env"}}}', "envFile"),
        ('{"servers": {"a": {"url": "https://${tenant}.example.com"}}}', "only in args"),
    ],
)
def test_a_mistake_in_the_servers_file_stops_the_start(tmp_path, content, message):
    (tmp_path / "mcp.json").write_text(content)

    files = "--mcp-servers", tmp_path / "mcp.json", "--store", tmp_path / "db"
    ended = run("serve", "--port", "0", *files)

    assert ended.returncode == 1
    assert message in ended.stderr
