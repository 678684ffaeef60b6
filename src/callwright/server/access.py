"""Who may use the server. Without keys, that is programs on this machine and no web page."""

import ipaddress
from functools import lru_cache

from aiohttp import web
from yarl import URL

from callwright.errors import InvalidRequest, SetupError
from callwright.grant import Grant

KEYLESS = Grant("default")

_FORWARDING_HEADERS = (
    "Forwarded",
    "X-Forwarded-For",
    "X-Forwarded-Host",
    "X-Forwarded-Proto",
    "X-Real-IP",
    "Via",
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def require_loopback(host: str) -> None:
    if not is_loopback(host):
        raise SetupError(f"A server without keys listens only on loopback, not on '{host}'.")


def grant_of(request: web.Request) -> Grant:
    headers = request.headers
    host = headers.get("Host", "localhost")
    if not _names_this_machine(host):  # A page can point its own name at 127.0.0.1.
        raise _forbidden("a request for another host")
    if headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise _forbidden("a request from a web page of another origin")
    for name in _FORWARDING_HEADERS:
        if name in headers:
            raise _forbidden(f"a forwarded request ({name})")
    return KEYLESS


@lru_cache(maxsize=32)
def _names_this_machine(authority: str) -> bool:
    try:
        url = URL(f"http://{authority}")
        return is_loopback(url.host or "") and not url.user
    except ValueError:
        return False


def _forbidden(what: str) -> InvalidRequest:
    return InvalidRequest(f"A server without keys refuses {what}.", code="forbidden", status=403)
