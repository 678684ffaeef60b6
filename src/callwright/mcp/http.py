"""The HTTP transport under the MCP SDK. Every request, redirected or not, passes through here."""

import math
from collections.abc import AsyncIterator
from contextvars import ContextVar

import httpx2
from yarl import URL

from callwright.mcp.addresses import AddressGuard
from callwright.protocol.surrogates import MendingDecoder

# The SDK hides HTTP statuses, but sends each message in the context of the task that asked.
answers: ContextVar[list[httpx2.Response]] = ContextVar("answers")


class GuardedTransport(httpx2.AsyncHTTPTransport):
    """Connects to the very address that the guard has seen, so that DNS gets no second say."""

    def __init__(self, guard: AddressGuard | None, max_bytes: int) -> None:
        super().__init__()
        self._guard = guard
        self._max_bytes = max_bytes

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.headers["Accept-Encoding"] = "identity"  # Or the size limit would mean nothing.
        response = await self._send(request)
        if request.method == "POST" or response.is_error:
            answers.get([]).append(response)
        response.headers.pop("Content-Encoding", None)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        # The SDK bounds each event of a stream.
        has_events = "event-stream" in response.headers.get("Content-Type", "")
        max_bytes = math.inf if has_events and not response.is_error else self._max_bytes
        response.stream = _Body(response.stream, max_bytes)
        if response.status_code == 400:  # Only its words say whether the session has ended.
            await response.aread()
        return response

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        if self._guard is None:
            return await super().handle_async_request(request)
        *others, last = await self._guard.resolve(URL(str(request.url)))
        for address in others:
            try:
                return await super().handle_async_request(_pinned(request, address))
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await super().handle_async_request(_pinned(request, last))


def _pinned(request: httpx2.Request, address: str) -> httpx2.Request:
    return httpx2.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


class _Body(httpx2.AsyncByteStream):
    """Bounded, and valid Unicode."""

    def __init__(self, stream: httpx2.AsyncByteStream, max_bytes: float) -> None:
        self._stream = stream
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size, decoder = 0, MendingDecoder()
        async for piece in self._stream:
            size += len(piece)
            if size > self._max_bytes:
                raise httpx2.StreamError(f"the answer is over {self._max_bytes} bytes")
            yield decoder.decode(piece).encode()
        yield decoder.decode(b"", final=True).encode()

    async def aclose(self) -> None:
        await self._stream.aclose()
