"""PostgreSQL as companies run it: behind PgBouncer, with TLS, and with libpq's parameters."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from support import postgres
from support.keys import holder
from support.tools import user

from callwright.errors import SetupError
from callwright.store.opening import open_store

needs_pgbouncer = pytest.mark.skipif(not postgres.PGBOUNCER, reason="PgBouncer is not installed")


def ask_store(url, query="SELECT 1"):
    async def main():
        async with open_store(url) as store:
            return await store.database.write(("SELECT 1", ()), (query, ()))

    return asyncio.run(main())[0][0]


@needs_pgbouncer
def test_two_replicas_work_through_pgbouncer_in_transaction_mode(start, cluster):
    with postgres.pooled(cluster.new_database()) as store:
        (model, first), (other, second) = start(store=store), start(store=store)
        limits = ("--requests-per-minute", "999", "--tokens-per-day", "99999")
        first = holder(first, store, "a", *limits, "--concurrent-responses", "99")
        second.sdk = second.sdk.with_options(api_key=first.sdk.api_key)
        model.always("One")
        other.always("Two")

        def work(number):
            chat = first.sdk.conversations.create(items=[user("Hi")]).id
            earlier = first.ask(f"{number % 2}" * 2000, conversation=chat)
            later = second.ask("More " * 500, previous_response_id=earlier.id)
            second.sdk.responses.delete(later.id)
            return earlier.text, later.text

        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(work, range(32))) == [("One", "Two")] * 32
        assert ask_store(store, "SHOW idle_in_transaction_session_timeout") == "10s"


def test_only_a_direct_connection_prepares_statements(cluster):
    assert ask_store(cluster.new_database(), "SELECT count(*) FROM pg_prepared_statements") > 1


@pytest.mark.parametrize(
    "parameters",
    [
        "connect_timeout=5&channel_binding=prefer&gssencmode=disable",
        "keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3",
        "tcp_user_timeout=9000&sslmode=disable&channel_binding=disable&connect_timeout=0",
    ],
)
def test_libpqs_parameters_are_taken(cluster, parameters):
    url = f"{cluster.new_database()}?{parameters}&application_name=our%20own"

    assert ask_store(url, "SHOW application_name") == "our own"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("connect_timeout=soon", "connect_timeout must be"),
        ("channel_binding=yes", "channel_binding must be"),
        ("channel_binding=require&sslmode=disable", "need TLS"),
        ("channel_binding=require", "SSL"),
        ("gssencmode=require", "sslmode=verify-full"),
        ("conect_timeout=5", "conect_timeout"),
    ],
)
def test_one_that_cannot_hold_stops_the_start(cluster, parameters, message):
    with pytest.raises(SetupError, match=message):
        ask_store(f"{cluster.new_database()}?{parameters}")


def self_signed(host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return certificate.public_bytes(Encoding.PEM), private


@needs_pgbouncer
@pytest.mark.parametrize("asked", ["sslrootcert=system", "sslmode=require&channel_binding=require"])
def test_the_servers_certificate_is_verified(cluster, tmp_path, monkeypatch, asked):
    certificate, key = self_signed("localhost")
    (tmp_path / "trusted.pem").write_bytes(certificate)

    with postgres.pooled(cluster.new_database(), tls=certificate + key) as by_address:
        by_name = by_address.replace("127.0.0.1", "localhost")
        with pytest.raises(SetupError, match="certificate verify failed"):
            ask_store(f"{by_name}?{asked}")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted.pem"))
        assert ask_store(f"{by_name}?{asked}") == 1
        with pytest.raises(SetupError, match="mismatch"):
            ask_store(f"{by_address}?{asked}")
