"""The parent's side of `engine`: starts it, learns its address, and stops it."""

import asyncio
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec

from callwright.errors import SetupError

_REPORT_BYTES = 4 * 1024 * 1024


class _Report(msgspec.Struct):
    url: str = ""
    special_tokens: list[str] = []
    error: str = "llama.cpp stopped while it was loading it"


@dataclass
class Engine:
    url: str
    key: str
    special_tokens: list[str]
    process: asyncio.subprocess.Process

    @classmethod
    async def start(cls, weights: Path) -> "Engine":
        key = secrets.token_urlsafe()
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "callwright.upstreams.embedded.engine"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=_REPORT_BYTES,
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(msgspec.json.encode({"path": str(weights), "key": key}) + b"\n")
            report = msgspec.json.decode(await process.stdout.readline() or b"{}", type=_Report)
            if not report.url:
                raise SetupError(f"Cannot run the model in {weights}: {report.error}")
        except BaseException:
            await _end(process)
            raise
        return cls(report.url, key, report.special_tokens, process)

    @property
    def is_running(self) -> bool:
        return self.process.returncode is None

    async def stop(self) -> None:
        await _end(self.process)


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        process.kill()
        await process.wait()
