"""Lists and calls MCP tools. Connections are reused, but never across tenants or credentials."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from callwright.config.settings import McpConfig
from callwright.mcp.results import Json, McpFault
from callwright.mcp.servers import Server
from callwright.protocol.items import ListedTool

if TYPE_CHECKING:
    from mcp import Client

    from callwright.mcp.connection import Connection, Request

T = TypeVar("T")

_IDLE_SECONDS = 300
_MAX_IDLE = 128
_CLOSING_SECONDS = 5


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

    async def connect(self, tenant: str, server: Server) -> None:
        async with self._using(tenant, server) as connection:
            await connection.opened()

    async def instructions(self, tenant: str, server: Server) -> str:
        async with self._using(tenant, server) as connection:
            return server.credentials.hidden_in((await connection.opened()).instructions or "")

    async def list_tools(self, tenant: str, server: Server) -> list[ListedTool]:
        return await self._ask(tenant, server, lambda client, _: self._all_pages(client, server))

    async def call(self, tenant: str, server: Server, name: str, arguments: str) -> Json:
        given = msgspec.json.decode(arguments)
        result = await self._ask(
            tenant,
            server,
            lambda client, extend: client.call_tool(name, given, progress_callback=extend),
        )
        return server.credentials.hidden_in(_plain(result))

    async def close(self) -> None:
        for key in list(self._entries):
            self._drop(key)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)

    async def _ask(self, tenant: str, server: Server, request: "Request[T]") -> T:
        from callwright.mcp.connection import SessionExpired

        try:
            async with self._using(tenant, server) as connection:
                return await connection.ask(request)
        except SessionExpired:
            async with self._using(tenant, server) as connection:
                return await connection.ask(request)

    async def _all_pages(self, client: "Client", server: Server) -> list[ListedTool]:
        tools: dict[str, ListedTool] = {}
        cursors: list[str | None] = [None]
        while len(tools) <= self._max_tools:
            page = await client.list_tools(cursor=cursors[-1])
            for one in (server.credentials.hidden_in(_plain(tool)) for tool in page.tools):
                optional = (one.get(key) for key in ("description", "annotations", "outputSchema"))
                tools[one["name"]] = ListedTool(one["name"], one["inputSchema"], *optional)
            if not page.next_cursor or page.next_cursor in cursors:
                return list(tools.values())
            cursors.append(page.next_cursor)
        raise McpFault.unreached(f"it has more than the limit of {self._max_tools} tools")

    @asynccontextmanager
    async def _using(self, tenant: str, server: Server) -> AsyncIterator["Connection"]:
        from callwright.mcp.connection import Connection  # The SDK takes a second to import.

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

    def _drop(self, key: bytes) -> None:
        """A connection that is in use stays open until its requests have their answers."""
        if entry := self._entries.pop(key, None):
            if not entry.users:
                entry.connection.close()
            if entry.expiry:
                entry.expiry.cancel()


def _plain(model: Any) -> Json:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True))
