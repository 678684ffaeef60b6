"""Runs an example or a snippet of the docs against the test's own servers, and no others."""

import re
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

_URL = re.compile(r"(?P<origin>https?://[^/\s\"']+)(?P<path>[^\s\"']*)")


def execute(source, path, server, *, upstream_url, mcp_url=None, arguments=()):
    """URLs on the default port go to `server`, those of MCP to `mcp_url`, the rest upstream."""

    def redirect(url):
        if url["origin"].endswith(":8484"):
            return server.base_url.removesuffix("/v1") + url["path"]
        return mcp_url if "mcp" in url[0] else upstream_url

    module = types.ModuleType("__main__")
    module.__file__ = str(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", server.base_url)
        patch.setenv("OPENAI_API_KEY", "unused")
        patch.setenv("CALLWRIGHT_UPSTREAM", upstream_url)
        patch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")  # Or it reports to OpenAI.
        patch.setattr(sys, "argv", [str(path), *map(str, arguments)])
        patch.setitem(sys.modules, "__main__", module)
        exec(compile(_URL.sub(redirect, source), path, "exec"), vars(module))
    return vars(module)
