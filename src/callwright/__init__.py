"""Callwright: a server that gives any model reliable tool calling.

The names below load on first use, so that the server starts without `openai` and `pydantic`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callwright.client.calls import Call, Decision
    from callwright.client.events import Output, Text
    from callwright.client.exchange import Refused, Result, RunError
    from callwright.client.running import arun, astream, run, stream
    from callwright.client.serving import serve
    from callwright.client.tools import Tool, tool

__all__ = [
    "Call",
    "Decision",
    "Output",
    "Refused",
    "Result",
    "RunError",
    "Text",
    "Tool",
    "arun",
    "astream",
    "run",
    "serve",
    "stream",
    "tool",
]

_MODULES = {
    "calls": ["Call", "Decision"],
    "events": ["Output", "Text"],
    "exchange": ["Refused", "Result", "RunError"],
    "running": ["arun", "astream", "run", "stream"],
    "serving": ["serve"],
    "tools": ["Tool", "tool"],
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"callwright.client.{module}"), name)
    raise AttributeError(f"module 'callwright' has no attribute '{name}'")
