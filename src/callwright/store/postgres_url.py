"""Reads the parameters of a PostgreSQL URL that libpq knows and asyncpg does not.

asyncpg would send them to the server as settings, which refuses them.
"""

import os
import ssl
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

WAIT_SECONDS = 10

_IDLE_SECONDS = 300
_VARIABLES = {
    "application_name": "PGAPPNAME",
    "channel_binding": "PGCHANNELBINDING",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
}
# Every query has a time limit, and an idle connection is closed, so none needs probing.
_NEEDLESS = (
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_interval",
    "sslcompression",
    "sslsni",
    "tcp_user_timeout",
)


class Target(NamedTuple):
    arguments: dict[str, Any]  # For `asyncpg.connect`.
    idle_seconds: int  # How long an unused connection stays open.


def target_of(url: str) -> Target:
    """Raises `ValueError` for what cannot be honoured."""
    base, _, query = url.partition("?")
    given = {name: value for name, one in _VARIABLES.items() if (value := os.environ.get(one))}
    given = {"application_name": "callwright"} | given | dict(parse_qsl(query))
    for name in _NEEDLESS:
        given.pop(name, None)
    if given.pop("gssencmode", None) == "require":
        raise ValueError("GSSAPI encryption is not supported. Use sslmode=verify-full")
    arguments = {"timeout": _seconds(given, "connect_timeout") or WAIT_SECONDS, **_tls(given)}
    idle_seconds = _seconds(given, "keepalives_idle") or _IDLE_SECONDS
    return Target(arguments | {"dsn": f"{base}?{urlencode(given, quote_via=quote)}"}, idle_seconds)


def without_credentials(url: str) -> str:
    return f"postgresql://{urlsplit('//' + url.rpartition('@')[2].split('://')[-1]).netloc}"


def _seconds(given: dict[str, str], name: str) -> int:
    if not (value := given.pop(name, "0")).isdecimal():
        raise ValueError(f"{name} must be a whole number of seconds")
    return int(value)


def _tls(given: dict[str, str]) -> dict[str, Any]:
    """asyncpg has no channel binding. A verified certificate keeps out the same impostor."""
    binding = given.pop("channel_binding", "prefer")
    if binding not in ("disable", "prefer", "require"):
        raise ValueError("channel_binding must be disable, prefer or require")
    if binding != "require" and given.get("sslrootcert") != "system":
        return {}
    if given.get("sslmode") == "disable":
        raise ValueError("channel_binding=require and sslrootcert=system need TLS")
    given["sslmode"] = "verify-full"
    if given.get("sslrootcert", "system") != "system":
        return {}
    if bundle := ssl.get_default_verify_paths().cafile:  # As a file, it goes with `sslcert`.
        given["sslrootcert"] = bundle
        return {}
    return {"ssl": True}
