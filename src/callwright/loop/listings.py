"""Finds out what tools each MCP server has: from the history, or else by asking."""

import asyncio

from callwright.errors import McpUnavailable
from callwright.loop.context import Context
from callwright.mcp.results import McpFault
from callwright.mcp.servers import Server
from callwright.protocol.encoding import encode
from callwright.protocol.items import ListedTool, McpListTools


async def list_tools(context: Context) -> None:
    servers = context.servers.values()
    known = {server.label: _from_history(context, server) for server in servers}
    unknown = [server for server in servers if known[server.label] is None]
    answers = await asyncio.gather(*(_ask(context, server) for server in unknown))
    for server, item in zip(unknown, answers, strict=True):
        item.id = context.writer.next_id(McpListTools, f"-{_mark(context, server)}")
        context.writer.add(item)
        if item.error:
            raise McpUnavailable(item.error, param="tools")
        known[server.label] = item.tools
    for server in servers:  # The history is the client's word, so the rules apply to it too.
        context.listings[server.label] = list(filter(server.offers, known[server.label] or ()))


def _from_history(context: Context, server: Server) -> list[ListedTool] | None:
    for item in reversed(context.transcript.tool_news):
        if isinstance(item, McpListTools) and item.server_label == server.label and not item.error:
            _, is_marked, mark = (item.id or "").partition("-")
            return item.tools if not is_marked or mark == _mark(context, server) else None
    return None


async def _ask(context: Context, server: Server) -> McpListTools:
    try:
        tools = await context.services.mcp_pool.list_tools(context.tenant, server)
    except McpFault as fault:
        error = f"The MCP server '{server.label}' did not list its tools: {fault.problem}."
        return McpListTools(server.label, [], error)
    return McpListTools(server.label, list(filter(server.offers, tools)))


def _mark(context: Context, server: Server) -> str:
    """Tells a listing that was made for another address or other `allowed_tools`."""
    return context.seal.sign("listing", server.address, encode(server.spec.allowed_tools))[:8]
