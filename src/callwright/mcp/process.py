"""A local server's process: how it is started for a tenant, and what it says beside its answers."""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client
from pydantic import ValidationError

from callwright.errors import excerpt
from callwright.mcp import framing
from callwright.mcp.results import McpFault
from callwright.mcp.servers import Server
from callwright.mcp.variables import TENANT, with_tenant

log = logging.getLogger(__name__)

_LINES_KEPT = 100
_LINES_QUOTED = 8
_LONGEST_LINE = 16 * 1024
_DRAIN_SECONDS = 0.5


class Process:
    def __init__(self, server: Server, tenant: str, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._server = server
        self._tenant = tenant
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._reader: threading.Thread | None = None

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            reading, writing = os.pipe()
            # A thread, since Windows has no other way to wait for a pipe.
            self._reader = threading.Thread(target=self._read, args=(reading,), daemon=True)
            self._reader.start()
            with os.fdopen(writing, "w") as errors:
                try:
                    started = stdio_client(self._parameters(), errors)
                    streams = await stack.enter_async_context(started)
                except (OSError, ValueError) as fault:
                    cause = f"{self._server.target.command}: {getattr(fault, 'strerror', fault)}"
                    raise McpFault.unreached(f"it cannot be started ({cause})") from None
            yield streams

    async def overhear(self, message: object) -> None:
        """Takes what the SDK cannot read on standard output, such as a usage message."""
        if isinstance(message, ValidationError):
            error = message.errors()[0]
            if error["type"] == "json_invalid" and not error["input"].startswith("{"):
                self._note(error["input"])

    async def last_words(self) -> str:
        if self._reader:
            await asyncio.to_thread(self._reader.join, _DRAIN_SECONDS)
        lines = list(self._lines)
        causes = [line for line in lines if not line[0].isspace()]  # Stack frames are indented.
        return " | ".join(excerpt(line.strip()) for line in (causes or lines)[-_LINES_QUOTED:])

    def _parameters(self) -> StdioServerParameters:
        target, tenant = self._server.target, self._tenant
        assert target.command
        folder = Path(with_tenant(target.cwd, tenant)).expanduser() if target.cwd else None
        try:
            if folder and TENANT in (target.cwd or ""):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as fault:
            raise McpFault.unreached(f"its `cwd` cannot be made ({fault})") from None
        if folder and not folder.is_dir():
            raise McpFault.unreached(f"it cannot be started (its `cwd`, {folder}, is no folder)")
        return StdioServerParameters(
            command=os.path.expanduser(target.command),  # noqa: PTH111
            args=[with_tenant(argument, tenant) for argument in target.args],
            env={name: with_tenant(str(value), tenant) for name, value in target.env.items()},
            cwd=folder,
            encoding=framing.encoding(self._max_bytes),
        )

    def _read(self, descriptor: int) -> None:
        with os.fdopen(descriptor, encoding="utf-8", errors="replace") as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                self._note(line)

    def _note(self, line: str) -> None:
        if line := self._server.credentials.hidden_in_fault(line.rstrip()):
            self._lines.append(line)
            fields = {"mcp_server": self._server.label, "tenant": self._tenant}
            label = self._server.label
            log.warning("The MCP server '%s' wrote: %s", label, line, extra={"fields": fields})
