"""Pages of rows for a program to sum. Run as a module, an MCP server that has them."""

import json
from functools import cache

from mcp.server.mcpserver import MCPServer

CENTS = 125
ROW_BYTES = 50


@cache
def page(size: int) -> str:
    rows = [{"id": 10**5 + n, "sku": f"A-{n:07}", "cents": CENTS} for n in range(size // ROW_BYTES)]
    return json.dumps({"rows": rows})


if __name__ == "__main__":
    server = MCPServer("data", log_level="ERROR")
    server.add_tool(page, structured_output=False)
    server.run()
