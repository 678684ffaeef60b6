"""Finds each MCP server's tools and instructions: in the history, or else by asking."""

import asyncio
from contextlib import suppress

from callwright.errors import McpUnavailable
from callwright.loop.context import Context
from callwright.mcp.results import McpFault
from callwright.mcp.servers import Server
from callwright.protocol.encoding import encode
from callwright.protocol.items import McpListTools


async def list_tools(context: Context) -> None:
    servers = context.servers.values()
    known = {server.label: item for server in servers if (item := _from_history(context, server))}
    unknown = [server for server in servers if server.label not in known]
    answers = await asyncio.gather(*(_ask(context, server) for server in unknown))
    for server, item in zip(unknown, answers, strict=True):
        item.id = context.writer.next_id(McpListTools, f"-{_mark(context, server)}")
        context.writer.add(item)
        if item.error:
            raise McpUnavailable(item.error, param="tools")
        known[server.label] = item
    await asyncio.gather(*(_adopt(context, server, known[server.label]) for server in servers))
    for server in servers:  # The history is the client's word, so the rules apply to it too.
        context.listings[server.label] = list(filter(server.offers, known[server.label].tools))
    await context.load_catalog()


def instructions(context: Context) -> list[str]:
    """What the servers tell a model about their tools, a paragraph for each."""
    return [
        f"The MCP server '{label}' says this about its tools:\n{server.instructions}"
        for label, server in context.servers.items()
        if server.instructions and context.listings.get(label)
    ]


async def _adopt(context: Context, server: Server, listing: McpListTools) -> None:
    text = listing.instructions
    if text is None:
        with suppress(McpFault):  # This turn may not need the server, and a call would report it.
            text = await context.services.mcp_pool.instructions(context.tenant, server)
    server.instructions = (text or "").strip()


def _from_history(context: Context, server: Server) -> McpListTools | None:
    for item in reversed(context.transcript.tool_news):
        if isinstance(item, McpListTools) and item.server_label == server.label and not item.error:
            _, is_marked, mark = (item.id or "").partition("-")
            return item if not is_marked or mark == _mark(context, server) else None
    return None


async def _ask(context: Context, server: Server) -> McpListTools:
    pool = context.services.mcp_pool
    try:
        tools = await pool.list_tools(context.tenant, server)
        said = await pool.instructions(context.tenant, server)
    except McpFault as fault:
        error = f"The MCP server '{server.label}' did not list its tools: {fault.problem}."
        return McpListTools(server.label, [], error)
    return McpListTools(server.label, list(filter(server.offers, tools)), instructions=said)


def _mark(context: Context, server: Server) -> str:
    """Tells a listing that was made for another address or other `allowed_tools`."""
    return context.seal.sign("listing", server.address, encode(server.spec.allowed_tools))[:8]
