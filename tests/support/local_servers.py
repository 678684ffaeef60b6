"""A local server on the Python SDK's high-level API, and scripts that stand for others."""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

SDK_SERVER = {
    "command": sys.executable,
    "args": ["-m", "support.local_servers"],
    "cwd": str(Path(__file__).parents[1]),
}

_BARE = """
import json, os, sys, time
for line in sys.stdin:
    asked = json.loads(line)
    answer = {"error": {"code": -32601, "message": "Unknown"}}
    if asked["method"] == "initialize":
        answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {}}}
    if asked["method"] == "tools/list":
        answer = {"result": {"tools": [{"name": "run"}, {"name": "erase"}]}}
    if asked["method"] == "tools/call":
        answer = {"result": {"content": [{"type": "text", "text": %s}]}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""
# For the `text` of a bare server: it asks the user, and gives the answer that it got.
ELICITS = """(print(json.dumps({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create",
    "params": {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}}),
    flush=True), json.loads(sys.stdin.readline())["result"]["action"])[1]"""
# Likewise: it reports progress ten times a second, for as many steps as it is asked.
WORKS = """[(print(json.dumps({"jsonrpc": "2.0", "method": "notifications/progress", "params":
    {"progressToken": asked["params"]["_meta"]["progressToken"], "progress": step}}), flush=True),
    time.sleep(0.1)) for step in range(asked["params"]["arguments"]["steps"])] and 'finished'"""


def script(code, *args, **entry):
    return {"command": sys.executable, "args": ["-c", code, *args], **entry}


def bare(text="'ran'", *args, **entry):
    """A server without an SDK, whose tools return the value of the expression `text`."""
    return script(_BARE % text, *args, **entry)


server = MCPServer("local")


@server.tool()
def untyped(value: list | None):
    return value


@server.tool()
def rows(value: list[dict]) -> list[dict]:
    return value


if __name__ == "__main__":
    server.run()
