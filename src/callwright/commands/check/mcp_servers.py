"""Starts or reaches each configured MCP server, as a request would, and asks for its tools."""

import asyncio
from fnmatch import fnmatchcase

from callwright.commands.check.asking import one_line
from callwright.commands.check.report import McpFinding
from callwright.config.rights import KEYLESS
from callwright.config.settings import Config
from callwright.mcp.addresses import AddressGuard
from callwright.mcp.pool import McpPool
from callwright.mcp.results import McpFault
from callwright.mcp.servers import Server, Servers
from callwright.protocol.tools import McpServerTool


async def check_mcp_servers(config: Config) -> list[McpFinding]:
    servers = Servers(config.mcp, AddressGuard(config.allow_mcp))
    each = [await servers.resolve(McpServerTool(one), "tools", KEYLESS) for one in servers.labels]
    pool = McpPool(config.mcp, config.limits.tools)
    try:
        return await asyncio.gather(*(_check(pool, server) for server in each))
    finally:
        await pool.close()


async def _check(pool: McpPool, server: Server) -> McpFinding:
    try:
        tools = await pool.list_tools(KEYLESS.tenant, server)
    except McpFault as fault:
        return McpFinding(server.label, error=one_line(fault.problem, 2000))
    own_rules = [rule for rule in server.rules if rule.server.lower() == server.label.lower()]
    return McpFinding(
        server.label,
        tools=[one_line(tool.name) for tool in tools if server.offers(tool)],
        forbidden=[one_line(tool.name) for tool in tools if not server.offers(tool)],
        idle_patterns=[
            pattern
            for rule in own_rules
            for pattern in rule.tools
            if not any(fnmatchcase(tool.name, pattern) for tool in tools)
        ],
    )
