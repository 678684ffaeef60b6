"""Upstreams and MCP servers behind Squid. Every name in these tests stands for this machine."""

import asyncio
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import openai
import pytest
from support.processes import eventually, serve
from support.shop import trusted
from yarl import URL

from callwright.config import proxies
from callwright.config.proxies import proxy_for
from callwright.errors import SetupError
from callwright.mcp import addresses
from callwright.server.hosting import in_thread
from callwright.testing import call

SQUID = shutil.which("squid", path=f"{os.environ['PATH']}:/usr/sbin")
SETTINGS = """
http_port 127.0.0.1:{port}
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
visible_hostname localhost
pinger_enable off
pid_filename none
netdb_filename none
cache deny all
cache_log {folder}/cache.log
logformat brief %rm %ru %>Hs %{{Proxy-Authorization}}>h %{{Authorization}}>h
access_log stdio:{folder}/access.log brief
acl known dstdomain -n shop.test model.test 127.0.0.1
http_access allow known
http_access deny all
"""


@dataclass
class Squid:
    url: str
    log: Path

    def saw(self, start):
        """A request is logged when it ends."""
        lines = lambda: self.log.read_text().splitlines()  # noqa: E731
        return eventually(lambda: [line for line in lines() if line.startswith(start)])


def takes_connections(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def squid():
    if not SQUID:
        pytest.skip("Squid is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)  # Started by root, it becomes another user.
        (folder / "hosts").write_text("127.0.0.1 shop.test model.test\n")
        (folder / "squid.conf").write_text(SETTINGS.format(port=port, folder=folder))
        command = [SQUID, "-N", "-n", f"test{port}", "-f", folder / "squid.conf"]
        with subprocess.Popen(command) as process:
            try:
                eventually(lambda: takes_connections(port))
                yield Squid(f"http://127.0.0.1:{port}", folder / "access.log")
            finally:
                process.send_signal(2)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return monkeypatch.setenv


@pytest.fixture
def behind_squid(squid, environment):
    environment("HTTP_PROXY", squid.url)
    environment("HTTPS_PROXY", squid.url.replace("//", "//ann:secret@"))
    return squid


@pytest.fixture
def with_tls(tmp_path, environment):
    """Serves what is at a URL under a certificate for the names of these tests, but no address."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ("-addext", "subjectAltName=DNS:shop.test,DNS:model.test")
    files = ("-keyout", key, "-out", certificate)
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    environment("SSL_CERT_FILE", str(certificate))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    @asynccontextmanager
    async def serving(url, name):
        async def relay(reader, writer):
            answers, requests = await asyncio.open_connection("127.0.0.1", URL(url).port)
            await asyncio.gather(copy(reader, requests), copy(answers, writer))

        server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
        port = server.sockets[0].getsockname()[1]
        yield URL(url).with_scheme("https").with_host(name).with_port(port)
        server.close()

    return lambda url, name: in_thread(serving(url, name))


@pytest.fixture
def any_host_shop(shop):
    """The SDK's server answers only under the name of this machine."""

    async def rename(inner, scope, receive, send):
        others = [one for one in scope["headers"] if one[0] != b"host"]
        await inner(scope | {"headers": [*others, (b"host", b"127.0.0.1:1")]}, receive, send)

    shop.intercept = rename
    return shop


@pytest.fixture
def local_dns(monkeypatch):
    """`shop.test` has an address here too. No other name has."""

    async def look_up(url):
        if url.host != "shop.test":
            raise socket.gaierror("Name or service not known")
        return ["127.0.0.1"]

    monkeypatch.setattr(addresses, "look_up", look_up)


@pytest.mark.parametrize(
    ("exceptions", "url", "is_proxied"),
    [
        ("", "http://api.example", True),
        *(
            ("", f"http://{host}:8000", False)
            for host in ("localhost", "127.0.0.2", "[::1]", "0.0.0.0")
        ),
        *(
            (one, "http://api.corp.example", False)
            for one in ("*", "corp.example", ".corp.example", "*.CORP.example")
        ),
        *(
            (one, "http://api.corp.example", True)
            for one in ("orp.example", "corp", "corp.example:81")
        ),
        ("a.example, corp.example:80", "http://corp.example.", False),
        ("10.0.0.0/8", "http://10.1.2.3:8000", False),
        ("10.0.0.0/8,0.0.1", "http://11.0.0.1", True),
        ("fd00::/8", "http://[fd00::1]", False),
        ("[fd00::1]:81", "http://[fd00::1]:81", False),
        ("", "https://api.example", False),
    ],
)
def test_which_urls_go_through_the_proxy(environment, exceptions, url, is_proxied):
    environment("HTTP_PROXY", "proxy.example:3128")
    environment("no_proxy", exceptions)

    assert proxy_for(URL(url)) == (URL("http://proxy.example:3128") if is_proxied else None)


def test_a_proxy_of_another_kind_is_refused_without_its_password(environment):
    environment("https_proxy", "socks5://ann:secret@proxy.example:1080")

    with pytest.raises(SetupError, match="HTTPS_PROXY must be") as refused:
        proxy_for(URL("https://api.example"))

    assert "secret" not in str(refused.value)


@pytest.mark.parametrize("stream", [False, True])
def test_an_upstream_is_reached_through_the_proxy(behind_squid, start, upstream, stream):
    model, url = upstream
    model.replies("Hello there.")
    url = url.replace("127.0.0.1", "model.test")
    _, client = start(upstream={"url": url}, stream=stream)

    assert client.ask().text == "Hello there."
    assert behind_squid.saw(f"POST {url}/chat/completions 200")


def test_the_proxy_of_a_tunnel_gets_its_own_password_and_not_the_key(
    behind_squid, upstream, with_tls, store, environment
):
    environment("NO_PROXY", "127.0.0.1")  # For the client of this test.
    model, url = upstream
    model.replies("Hello.")
    key = {"CALLWRIGHT_UPSTREAM_API_KEY": "the-key"}

    with (
        with_tls(url, "model.test") as secure,
        serve("--upstream", secure, "--store", store, env=key) as served,
    ):
        assert served.client.ask().text == "Hello."

    assert model.requests[0].headers["Authorization"] == "Bearer the-key"
    tunnel = f"CONNECT model.test:{secure.port} "
    assert set(behind_squid.saw(tunnel)) == {f"{tunnel}200 Basic%20YW5uOnNlY3JldA== -"}


def test_a_proxys_refusal_is_named(behind_squid, start):
    model, client = start(upstream={"url": "https://other.test/v1"}, allow_mcp=["other.test"])

    with pytest.raises(openai.InternalServerError, match="the proxy answered 403"):
        client.ask()
    with pytest.raises(openai.APIStatusError, match=r"the proxy refused to connect to it \(403"):
        client.ask(tools=[trusted("https://other.test/mcp")])
    assert model.requests == []


def test_an_allowed_name_is_left_to_the_proxy(behind_squid, start, any_host_shop):
    model, client = start(allow_mcp=["shop.test"])
    model.replies(call("mcp__shop__ship", order=1), "Done.")
    url = any_host_shop.url.replace("127.0.0.1", "shop.test")

    assert client.ask(tools=[trusted(url)]).output[1].output == "shipped"
    assert behind_squid.saw(f"POST {url} 200")


@pytest.mark.parametrize("host", ["shop.test", "model.test"])
def test_the_proxy_gets_no_name_that_is_private_or_unknown_here(
    behind_squid, local_dns, start, shop, host
):
    _, client = start()

    with pytest.raises(openai.APIStatusError, match=f"--allow-mcp {host}"):
        client.ask(tools=[trusted(shop.url.replace("127.0.0.1", host))])

    assert shop.headers == []


def test_the_proxy_gets_the_address_that_was_checked(
    behind_squid, local_dns, start, any_host_shop, with_tls, monkeypatch
):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    model, client = start()
    model.replies(call("mcp__shop__ship", order=1), "Done.")
    # This machine plays a public server, for all that is reached from now on.
    monkeypatch.setattr(proxies, "is_this_machine", lambda host: False)

    with with_tls(any_host_shop.url, "shop.test") as url:
        assert client.ask(tools=[trusted(str(url))]).output[1].output == "shipped"

    assert behind_squid.saw(f"CONNECT 127.0.0.1:{url.port} 200")
    assert {headers["host"] for headers in any_host_shop.headers} == {f"shop.test:{url.port}"}
