"""Who may use the server: holders of a credential or, without keys, programs on this machine."""

from functools import lru_cache

from aiohttp import web
from yarl import URL

from callwright.auth.credentials import Credentials
from callwright.config.rights import KEYLESS, Grant
from callwright.config.urls import is_loopback
from callwright.errors import InvalidRequest, SetupError

_FORWARDING_HEADERS = (
    "Forwarded",
    "X-Forwarded-For",
    "X-Forwarded-Host",
    "X-Forwarded-Proto",
    "X-Real-IP",
    "Via",
)


class Access:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    async def require_safe_address(self, host: str) -> None:
        if not (is_loopback(host) or await self._credentials.are_required()):
            raise SetupError(
                f"A server without keys listens only on loopback, not on '{host}'. Make a key "
                "first, with: callwright keys create NAME"
            )

    async def check_store(self) -> None:
        """Raises if the store, which holds the keys, has not answered just now."""
        await self._credentials.are_required()

    async def grant_of(self, request: web.BaseRequest) -> Grant:
        headers = request.headers
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        token = headers.get("api-key") or (token.strip() if scheme.lower() == "bearer" else "")
        token = token or headers.get("x-api-key", "")  # Last: a gateway may have its own there.
        return await self._credentials.grant_for(token) or _keyless_grant(request)


def _keyless_grant(request: web.BaseRequest) -> Grant:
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
