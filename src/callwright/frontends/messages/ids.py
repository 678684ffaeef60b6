"""The ids of hosted calls. Clients know them by their prefix, and items by what follows it."""

SERVER, MCP = "srvtoolu", "mcptoolu"


def under(prefix: str, id: str | None) -> str:
    given = id or ""
    return f"{prefix}_{given.partition('_')[2] or given}"
