"""Tools that return each kind of value. Run as a module, an MCP server on the Python SDK."""

import sys
from dataclasses import dataclass

from mcp.server.mcpserver import MCPServer

ROW = {"sku": "007", "units": 2}
MEANT = {"nothing": None, "no": False, "count": 42, "price": 20.0, "code": "007"}
MEANT |= {"rows": [ROW, ROW], "row": ROW, "broken": "threw"}


@dataclass
class Row:
    sku: str
    units: int


def functions(*, typed):
    def nothing() -> Row | None:
        return None

    def no() -> bool:
        return False

    def count() -> int:
        return 42

    def price() -> float:
        return 20.0

    def code() -> str:
        return "007"

    def rows() -> list[Row]:
        return [Row(**ROW), Row(**ROW)]

    def row() -> Row:
        return Row(**ROW)

    def broken() -> bool:
        raise ValueError("down")

    made = [nothing, no, count, price, code, rows, row, broken]
    for function in made:
        function.__doc__ = "Returns a value."
        if not typed:
            function.__annotations__ = {}
    return made


if __name__ == "__main__":
    server = MCPServer("values", log_level="CRITICAL")
    for function in functions(typed=sys.argv[1] == "typed"):
        server.add_tool(function)
    server.run()
