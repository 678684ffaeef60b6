"""Lists and calls MCP tools. Connections are reused, but never across tenants or credentials."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

import msgspec

from callwright.concurrency.offload import UNKNOWN, breathe, offload
from callwright.config.settings import McpConfig
from callwright.mcp.results import McpFault
from callwright.mcp.servers import Server
from callwright.protocol.items import ListedTool

if TYPE_CHECKING:
    from mcp import Client
    from mcp.shared.dispatcher import ProgressFnT

    from callwright.mcp.connection import Connection, Request
    from callwright.mcp.outcomes import Outcome

T = TypeVar("T")

_IDLE_SECONDS = 300
_MAX_IDLE = 128
_CLOSING_SECONDS = 5
_SLOW_IMPORTS = ("callwright.mcp.connection", "callwright.mcp.outcomes")


@dataclass(slots=True)
class _Entry:
    connection: "Connection"
    users: int = 0
    expiry: asyncio.TimerHandle | None = None


class McpPool:
    def __init__(self, config: McpConfig, max_tools: int) -> None:
        self.config = config
        self._max_tools = max_tools
        self._entries: dict[bytes, _Entry] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_sdk = False

    async def connect(self, tenant: str, server: Server) -> None:
        async with self._using(tenant, server) as connection:
            await connection.opened()

    async def instructions(self, tenant: str, server: Server) -> str:
        async with self._using(tenant, server) as connection:
            return server.credentials.hidden_in((await connection.opened()).instructions or "")

    async def list_tools(self, tenant: str, server: Server) -> list[ListedTool]:
        return await self._ask(tenant, server, lambda client, _: self._all_pages(client, server))

    async def call(
        self, tenant: str, server: Server, name: str, arguments: str, *, for_program: bool
    ) -> "Outcome":
        await self._load_sdk()
        from mcp_types.version import MODERN_PROTOCOL_VERSIONS

        from callwright.mcp.outcomes import Reader

        given = msgspec.json.decode(arguments)

        async def call(client: "Client", extend: "ProgressFnT") -> "Outcome":
            result = await client.call_tool(name, given, progress_callback=extend)
            is_modern = client.protocol_version in MODERN_PROTOCOL_VERSIONS
            return await Reader(server.credentials, for_program, is_modern).read(result)

        return await self._ask(tenant, server, call)

    async def close(self) -> None:
        for key in list(self._entries):
            self._drop(key)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)

    async def _ask(self, tenant: str, server: Server, request: "Request[T]") -> T:
        await self._load_sdk()
        from callwright.mcp.connection import SessionExpired

        try:
            async with self._using(tenant, server) as connection:
                return await connection.ask(request)
        except SessionExpired:
            async with self._using(tenant, server) as connection:
                return await connection.ask(request)

    async def _all_pages(self, client: "Client", server: Server) -> list[ListedTool]:
        from callwright.mcp.outcomes import plain

        tools: dict[str, ListedTool] = {}
        cursors: list[str | None] = [None]
        while len(tools) <= self._max_tools:
            page = await client.list_tools(cursor=cursors[-1])
            for number, tool in enumerate(page.tools):
                await breathe(number)
                one = server.credentials.hidden_in(plain(tool))
                optional = (one.get(key) for key in ("description", "annotations", "outputSchema"))
                tools[one["name"]] = ListedTool(one["name"], one["inputSchema"], *optional)
            if not page.next_cursor or page.next_cursor in cursors:
                return list(tools.values())
            cursors.append(page.next_cursor)
        raise McpFault.unreached(f"it has more than the limit of {self._max_tools} tools")

    @asynccontextmanager
    async def _using(self, tenant: str, server: Server) -> AsyncIterator["Connection"]:
        await self._load_sdk()
        from callwright.mcp.connection import Connection

        key = msgspec.json.encode((tenant, server.address, server.target))
        entry = self._entries.get(key)
        if entry is None or not entry.connection.is_usable:
            self._drop(key)
            idle = [other for other, one in self._entries.items() if not one.users]
            for other in idle[:-_MAX_IDLE]:
                self._drop(other)
            entry = self._entries[key] = _Entry(Connection(server, tenant, self.config))
            self._tasks.add(entry.connection.task)
            entry.connection.task.add_done_callback(self._tasks.discard)
        if entry.expiry:
            entry.expiry.cancel()
        entry.users += 1
        try:
            yield entry.connection
        finally:
            entry.users -= 1
            if not entry.users and self._entries.get(key) is entry:
                entry.expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._drop, key)
            elif not entry.users:
                entry.connection.close()

    async def _load_sdk(self) -> None:
        """It takes a second to import, so that waits until it is needed, and is off the loop."""
        if not self._has_sdk:
            for name in _SLOW_IMPORTS:
                await offload(import_module, name, seconds=UNKNOWN)
            self._has_sdk = True

    def _drop(self, key: bytes) -> None:
        """A connection that is in use stays open until its requests have their answers."""
        if entry := self._entries.pop(key, None):
            if not entry.users:
                entry.connection.close()
            if entry.expiry:
                entry.expiry.cancel()
