"""An MCP server over stdio, which `lamps.py` has Callwright start."""

from mcp.server import MCPServer

server = MCPServer("lamps")
lamps = {"kitchen": "on", "hall": "on"}


@server.tool()
def switch_off(room: str) -> str:
    """Switch off the lamp in a room."""
    if room not in lamps:
        return f"There is no lamp there. The rooms are: {', '.join(lamps)}."
    lamps[room] = "off"
    return f"The {room} lamp is now off."


server.run()
