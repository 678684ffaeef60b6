"""For tests of `run`. As a module, it resumes a paused run in a process of its own.

Its arguments are the file with the state, and the file to which each effect adds a line.
"""

import json
import os
import sys
import time
from pathlib import Path

from callwright import run, tool


def stock(sku: str) -> int:
    """Counts the units of a product."""
    return {"tea": 42, "rice": 7}[sku]


def results_seen(model):
    return [one["content"] for one in model.requests[-1].messages if one["role"] == "tool"]


def stored(items):
    """As a database gives them back."""
    return json.loads(json.dumps(items, sort_keys=True))


def desk(effects: Path):
    def note(line):
        with effects.open("a") as file:
            print(line, file=file)

    @tool(confirm=True, allowed_callers=["direct", "programmatic"])
    def refund(order: int):
        note(f"refund {order}")
        if os.getenv("DIE_IN_REFUND"):
            os._exit(9)
        time.sleep(0.5)

    @tool(allowed_callers=["direct", "programmatic"])
    def mail(text: str):
        note(f"mail {text}")

    return [refund, mail]


if __name__ == "__main__":
    call_id, items = json.loads(Path(sys.argv[1]).read_text())
    tools = desk(Path(sys.argv[2]))
    print("ready", flush=True)
    sys.stdin.read()
    print(run(items, tools=tools, decisions={call_id: True}))
