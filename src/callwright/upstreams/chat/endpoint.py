"""An upstream's address, key and pool of connections."""

from typing import Any

import aiohttp
import msgspec
from yarl import URL

from callwright.config.proxies import proxy_for
from callwright.errors import Unreachable, UpstreamError
from callwright.protocol.decoding import DECODE_FAULTS

_CONNECT_SECONDS = 10
_METADATA_TIMEOUT = aiohttp.ClientTimeout(total=5)
NETWORK_FAULTS = (aiohttp.ClientError, TimeoutError)


class Endpoint:
    def __init__(self, url: str, key: str | None, idle_seconds: float) -> None:
        given = URL(url)
        path = given.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.key = key
        self.base = given.with_path(path, keep_query=True)
        self.root = given.with_path(path.removesuffix("/v1") or "/", keep_query=True)
        self._chat = self.url("chat/completions")
        self._idle_seconds = idle_seconds
        # Not among the session's own headers, which aiohttp would also send to a proxy.
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._session = aiohttp.ClientSession(
            headers={"Content-Type": "application/json"},
            proxy=proxy_for(given),
            # Under the 5 s after which most model servers close an idle connection.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=idle_seconds),
        )

    def url(self, path: str, *, at_root: bool = False) -> URL:
        return ((self.root if at_root else self.base) / path).with_query(self.base.query)

    async def post_chat(
        self, body: bytes, url: URL | None = None, *, keep_alive: bool = True
    ) -> aiohttp.ClientResponse:
        payload = aiohttp.BytesPayload(body, content_type="application/json")
        return await self._session.post(
            url or self._chat,
            data=payload,
            headers=self._headers if keep_alive else self._headers | {"Connection": "close"},
            allow_redirects=False,
        )

    async def metadata(
        self, url: URL, body: bytes | None = None, *, is_slow: bool = False
    ) -> dict[str, Any] | None:
        """A JSON object that the server has there. None if it cannot tell just now."""
        method = "GET" if body is None else "POST"
        timeout = self._session.timeout if is_slow else _METADATA_TIMEOUT
        try:
            async with self._session.request(
                method,
                url,
                data=body,
                headers=self._headers,
                timeout=timeout,
                allow_redirects=False,
            ) as answer:
                if answer.status in (429, 502, 503, 504):
                    return None
                found = msgspec.json.decode(await answer.read()) if answer.status == 200 else {}
        except NETWORK_FAULTS:
            return None
        except DECODE_FAULTS:
            return {}
        return found if isinstance(found, dict) else {}

    def explain(self, fault: Exception) -> UpstreamError:
        where = f"The upstream at {self.base.origin()}"
        if isinstance(fault, aiohttp.ClientHttpProxyError):
            return Unreachable(f"{where} cannot be reached: the proxy answered {fault.status}.")
        if isinstance(fault, aiohttp.ClientProxyConnectionError):
            return Unreachable(f"{where} cannot be reached: the proxy takes no connection.")
        if isinstance(fault, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            cause = getattr(fault, "strerror", None) or "no connection"
            return Unreachable(f"{where} cannot be reached ({cause}). Is it running?")
        if isinstance(fault, TimeoutError):
            return UpstreamError(f"{where} was silent for {self._idle_seconds:g} s.", status=504)
        return UpstreamError(f"{where} broke off before the model had finished.")

    async def close(self) -> None:
        await self._session.close()
