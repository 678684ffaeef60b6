"""MCP servers: which may be reached, on what terms, and the connections to them."""
