"""One connection to one MCP server, on the official SDK. Whatever goes wrong is an `McpFault`."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, TypeVar

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.types import CONNECTION_CLOSED, INVALID_REQUEST, PARSE_ERROR, ElicitResult

from callwright.config.settings import McpConfig
from callwright.errors import ApiError, SetupError
from callwright.mcp.http import GuardedTransport, answers
from callwright.mcp.leniency import lenient
from callwright.mcp.process import Process
from callwright.mcp.results import McpFault
from callwright.mcp.servers import Server

log = logging.getLogger(__name__)

T = TypeVar("T")
Request = Callable[[Client, ProgressFnT], Awaitable[T]]
Transport = AbstractAsyncContextManager[Any]

_CONNECT_SECONDS = 10
_NOT_STREAMABLE = (400, 404, 405)
_ABOUT_THE_SESSION = re.compile(rb"session|initiali", re.IGNORECASE)
_LOST = (INVALID_REQUEST, CONNECTION_CLOSED)  # The SDK's own codes for an answer that it has lost.

# The SDK logs URLs and what servers send, and either may hold a credential.
for _name in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class SessionExpired(McpFault):
    """The server has forgotten this connection, and so has done nothing."""


class Connection:
    """The SDK must be entered and left in one task, so each connection has its own."""

    def __init__(self, server: Server, tenant: str, config: McpConfig) -> None:
        self._server = server
        self._process = (
            Process(server, tenant, config.result_bytes) if server.target.command else None
        )
        self._config = config
        self._opened = asyncio.Event()
        self._state: Client | McpFault = McpFault.lost("the connection was closed")
        self._ended = asyncio.Event()
        self._is_forgotten = False
        self.task = asyncio.create_task(self._hold())

    @property
    def is_usable(self) -> bool:
        has_ended = self.task.done() or (self._opened.is_set() and self._ended.is_set())
        return not (has_ended or self._is_forgotten)

    async def opened(self) -> Client:
        await self._opened.wait()
        if isinstance(self._state, McpFault):
            raise self._state
        return self._state

    async def ask(self, request: Request[T]) -> T:
        client = await self.opened()
        seen: list[httpx2.Response] = []
        answers.set(seen)
        limit = _TimeLimit(self._config)
        try:
            async with limit.timeout:
                return await request(client, limit.extend)
        except Exception as fault:
            explained = await self._diagnose(fault, seen, limit)
            if explained.status and _has_forgotten_session(seen[-1]):
                self._is_forgotten = True
                raise SessionExpired(explained.code, explained.problem, explained.status) from None
            raise explained from None

    def close(self) -> None:
        self._ended.set()
        if not self._opened.is_set():
            self.task.cancel()

    async def _hold(self) -> None:
        try:
            if self._process:
                await self._speak(self._process.transport())
            elif await self._speak(self._streamable()) in _NOT_STREAMABLE:
                await self._speak(self._sse())
            if isinstance(self._state, McpFault) and self._server.guard is None:
                label, problem = self._server.label, self._state.problem
                fields = {"fields": {"mcp_server": label}}
                log.error("The MCP server '%s' is unusable: %s.", label, problem, extra=fields)
        finally:
            self._opened.set()

    async def _speak(self, transport: Transport) -> int | None:
        """Holds the connection until it ends. Returns the HTTP status that refused it, if any."""
        seen: list[httpx2.Response] = []
        answers.set(seen)
        self._ended.clear()
        client = Client(
            self._watched(transport),
            middleware=[lenient],
            validate_tool_results=False,
            elicitation_callback=_decline,
            message_handler=self._process.overhear if self._process else None,
        )
        limit = _TimeLimit(self._config)
        try:
            async with limit.timeout, client:
                limit.timeout.reschedule(None)
                answers.set([])
                self._state = client
                self._opened.set()
                await self._ended.wait()
        except Exception as fault:
            if not self._opened.is_set():
                self._state = await self._diagnose(fault, seen, limit)
                return self._state.status
        return None

    @asynccontextmanager
    async def _watched(self, transport: Transport) -> AsyncIterator[Any]:
        async with transport as (reader, writer):
            yield reader, _Watched(writer, self._ended.set)

    @asynccontextmanager
    async def _streamable(self) -> AsyncIterator[Any]:
        async with (
            self._http_client() as http,
            streamable_http_client(
                str(self._server.target.url),
                http_client=http,
                max_sse_event_size=self._config.result_bytes,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def _sse(self) -> Transport:
        return sse_client(
            str(self._server.target.url),
            httpx_client_factory=lambda *_, **__: self._http_client(),
            max_sse_event_size=self._config.result_bytes,
        )

    def _http_client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=self._server.target.headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            transport=GuardedTransport(self._server.guard, self._config.result_bytes),
        )

    async def _diagnose(
        self, fault: BaseException, seen: list[httpx2.Response], limit: "_TimeLimit"
    ) -> McpFault:
        while isinstance(fault, BaseExceptionGroup):
            fault = fault.exceptions[0]
        if isinstance(fault, ConnectionClosedError) and self._process:
            words = await self._process.last_words()
            return McpFault.lost(f"its process ended {_after(words) or 'without a message'}")
        if isinstance(fault, ConnectionClosedError) and fault.__cause__:
            fault = fault.__cause__
        if isinstance(fault, TimeoutError) and not (seen and not seen[-1].is_success):
            is_starting = not self._opened.is_set()
            words = await self._process.last_words() if self._process and is_starting else ""
            return McpFault.lost(f"{limit.problem} {_after(words)}".strip())
        return self._explain(fault, seen)

    def _explain(self, fault: BaseException, seen: list[httpx2.Response]) -> McpFault:
        if isinstance(fault, McpFault):
            return fault
        message = fault.message if isinstance(fault, MCPError) else ""
        said = self._server.credentials.hidden_in_fault(message)
        if seen and not seen[-1].is_success:
            status = seen[-1].status_code
            problem = f"it answered with HTTP {status}. {said}".strip(". ")
            return McpFault(status, problem, status, may_have_run=status >= 500)
        if isinstance(fault, ApiError):
            return McpFault.unreached(fault.message.rstrip("."))
        if isinstance(fault, SetupError):
            return McpFault.unreached(str(fault).rstrip("."))
        if isinstance(fault, httpx2.ProxyError):
            return McpFault.unreached(f"the proxy refused to connect to it ({fault})")
        if isinstance(fault, OSError | httpx2.ConnectError | httpx2.ConnectTimeout):
            return McpFault.unreached(f"it cannot be reached ({fault or 'timed out'})")
        if isinstance(fault, MCPError) and not isinstance(fault, ConnectionClosedError):
            if fault.code == PARSE_ERROR:  # The further lines quote pieces of the answer.
                return McpFault.lost(said.partition("\n")[0].rstrip("."))
            return McpFault(fault.code, said.rstrip("."), may_have_run=fault.code in _LOST)
        if isinstance(fault, MCPError | httpx2.TransportError):
            return McpFault.lost(f"the connection broke ({said or type(fault).__name__})")
        return McpFault.lost(f"its answer cannot be read ({type(fault).__name__})")


class _TimeLimit:
    """Starts anew at each report of progress, up to a bound."""

    def __init__(self, config: McpConfig) -> None:
        self._now = asyncio.get_running_loop().time
        self._silence = config.timeout_seconds
        self._longest = max(config.progress_seconds, self._silence)
        self._latest = self._now() + self._longest
        self.timeout = asyncio.timeout(self._silence)
        self.problem = f"it gave no answer in {self._silence:g} s"

    async def extend(self, progress: float, total: float | None, message: str | None) -> None:
        when = self._now() + self._silence
        if when < self._latest:
            self.problem = f"it gave no answer or further progress in {self._silence:g} s"
        else:
            self.problem = f"it reported progress, but had not finished in {self._longest:g} s"
        with suppress(RuntimeError):  # The request has ended meanwhile.
            self.timeout.reschedule(min(when, self._latest))


async def _decline(context: object, params: object) -> ElicitResult:
    """The Responses API has no way to put a server's question to the user."""
    return ElicitResult(action="decline")


def _after(words: str) -> str:
    return f"after it wrote: {words.rstrip('.')}" if words else ""


def _has_forgotten_session(answer: httpx2.Response) -> bool:
    """The protocol says so with a 404, and many servers with a 400."""
    if "mcp-session-id" not in answer.request.headers:
        return False
    status = answer.status_code
    return status == 404 or (status == 400 and bool(_ABOUT_THE_SESSION.search(answer.content)))


class _Watched:
    """A stream that tells when the SDK lets go of it, which is its only sign of a dead server."""

    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> "_Watched":
        return self

    async def __aexit__(self, *_: object) -> None:
        self._on_end()
        await self._stream.aclose()
