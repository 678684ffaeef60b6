"""A local MCP server, whose calls you confirm. Callwright runs inside this process."""

import os
import sys
from pathlib import Path

from callwright import run, serve

script = Path(__file__).with_name("lamps_mcp_server.py")
servers = {"lamps": {"command": sys.executable, "args": [str(script)]}}
upstream, model = os.getenv("CALLWRIGHT_UPSTREAM"), os.getenv("CALLWRIGHT_MODEL")

with serve(upstream, model, mcp={"servers": servers}) as client:
    result = run(
        "Switch off the lamp in the kitchen.",
        tools=[{"type": "mcp", "server_label": "lamps"}],
        confirm=lambda call: input(f"Run {call}? [y/N] ").strip().lower() == "y",
        client=client,
    )
print(result)
