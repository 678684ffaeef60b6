"""The HTTP transport under the MCP SDK. Every request, redirected or not, passes through here."""

from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import ContextVar
from functools import partial

import httpx2
from yarl import URL

from callwright.concurrency.offload import UNKNOWN, offload
from callwright.config.proxies import proxy_for
from callwright.mcp import framing
from callwright.mcp.addresses import AddressGuard
from callwright.mcp.results import McpFault
from callwright.protocol.surrogates import MendingDecoder

# The SDK hides HTTP statuses, but sends each message in the context of the task that asked.
answers: ContextVar[list[httpx2.Response]] = ContextVar("answers")


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Connects to the very address that the guard has seen, so that DNS gets no second say.

    A proxy is given that address too, since its own DNS might have another for the name.
    """

    def __init__(self, guard: AddressGuard | None, max_bytes: int) -> None:
        self._ways: dict[URL | None, httpx2.AsyncHTTPTransport] = {}  # By their proxies.
        self._guard = guard
        self._max_bytes = max_bytes

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.headers["Accept-Encoding"] = "identity"  # Or the size limit would mean nothing.
        response = await self._send(request)
        if request.method == "POST" or response.is_error:
            answers.get([]).append(response)
        response.headers.pop("Content-Encoding", None)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        has_events = "event-stream" in response.headers.get("Content-Type", "")
        body = _EventBody if has_events and not response.is_error else _Body
        response.stream = body(response.stream, self._max_bytes)
        if response.status_code == 400:  # Only its words say whether the session has ended.
            await response.aread()
        return response

    async def aclose(self) -> None:
        for way in self._ways.values():
            await way.aclose()

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        url = URL(str(request.url))
        proxy = proxy_for(url)
        if self._guard is None or self._guard.trusts(url):
            return await self._through(proxy, request)
        try:
            *others, last = await self._guard.resolve(url)
        except OSError:
            if not proxy:
                raise
            raise McpFault.unreached(
                "its name has no address here, so it is not known to be public. To leave the name "
                f"to the proxy, start Callwright with --allow-mcp {url.host_subcomponent}"
            ) from None

        async def send_to(address: str) -> httpx2.Response:
            its_proxy = proxy and proxy_for(url.with_host(address))
            return await self._through(its_proxy, _pinned(request, address))

        for address in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
                return await send_to(address)
        return await send_to(last)

    async def _through(self, proxy: URL | None, request: httpx2.Request) -> httpx2.Response:
        if proxy not in self._ways:  # A new one reads all root certificates.
            new = partial(httpx2.AsyncHTTPTransport, proxy=str(proxy) if proxy else None)
            self._ways.setdefault(proxy, await offload(new, seconds=UNKNOWN))
        return await self._ways[proxy].handle_async_request(request)


def _pinned(request: httpx2.Request, address: str) -> httpx2.Request:
    return httpx2.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


class _Body(httpx2.AsyncByteStream):
    """One message."""

    def __init__(self, stream: httpx2.AsyncByteStream, max_bytes: int) -> None:
        self._stream = stream
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size, decoder, pieces = 0, MendingDecoder(), []
        async for piece in self._stream:
            if (size := size + len(piece)) > self._max_bytes:
                raise self._too_large()
            pieces.append(decoder.decode(piece))
        yield framing.lightened("".join([*pieces, decoder.decode(b"", final=True)])).encode()

    async def aclose(self) -> None:
        await self._stream.aclose()

    def _too_large(self) -> Exception:
        return httpx2.StreamError(f"the answer is over {self._max_bytes} bytes")


class _EventBody(_Body):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        decoder, events = MendingDecoder(), framing.Events(self._max_bytes)
        try:
            async for piece in self._stream:
                yield events.feed(decoder.decode(piece)).encode()
            yield events.feed(decoder.decode(b"", final=True), final=True).encode()
        except OverflowError:
            raise httpx2.SSEError(str(self._too_large())) from None
