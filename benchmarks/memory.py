"""The server's memory: with many open streams, over many requests, and for input past a limit.

uv run python -m benchmarks.memory
"""

import asyncio
import gzip
import time
from collections.abc import Iterator

import aiohttp
import psutil
import uvloop

from benchmarks.harness import (
    Figure,
    Json,
    Server,
    report,
    resident_bytes,
    scripted_process,
    server_process,
)
from benchmarks.instant_model import instant_model
from benchmarks.workloads import Client, call, turn
from callwright.config.settings import MIB, Limits
from callwright.server.hosting import allow_many_connections
from callwright.testing import Chunks

STREAMS = 2000
REQUESTS = 200_000
NEW_SCHEMAS = 5000
CLIENTS = 16
CAP_BYTES = 512 * MIB


def _megabytes(server: Server) -> float:
    return resident_bytes([server.process]) / 1e6


async def open_streams(server: Server) -> Figure:
    fields = {"model": "scripted", "input": "Hi", "stream": True}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def begin() -> aiohttp.ClientResponse:
            reply = await session.post(f"{server.base_url}/responses", json=fields)
            await reply.content.readuntil(b"output_text.delta")
            return reply

        replies = await asyncio.gather(*(begin() for _ in range(STREAMS)))
        used = _megabytes(server)
        assert not any(reply.content.is_eof() for reply in replies)
    return Figure(f"{STREAMS:,} open streams", f"{used:.0f} MB", "400 MB", used < 400)


async def many_requests(server: Server) -> Figure:
    """Two in three are stored."""
    async with aiohttp.ClientSession() as session:
        client = Client(session, server.base_url, "scripted")

        async def repeat(requests: int) -> None:
            for _ in range(requests // CLIENTS // 3 + 1):
                await call(client)
                await turn(client)

        sizes = []
        for share in (0.1, 0.9):
            await asyncio.gather(*(repeat(int(REQUESTS * share)) for _ in range(CLIENTS)))
            sizes.append(_megabytes(server))
    name = f"After {REQUESTS // 10:,} and {REQUESTS:,} requests"
    return Figure(
        name, "{:.0f} and {:.0f} MB".format(*sizes), "5% more", sizes[1] < sizes[0] * 1.05
    )


async def new_schemas(server: Server) -> Figure:
    """Each request has its own enum of 2,000 paths and ten small tools, and gets a call checked."""

    def tools(number: int) -> list[Json]:
        paths = {"enum": ["open orders", *(f"src/{number}/file_{at}.py" for at in range(2000))]}
        fields = [paths, *({"type": "string", "title": f"{number} {at}"} for at in range(10))]
        schemas = [{"properties": {"query": one, "limit": {"type": "integer"}}} for one in fields]
        return [
            {"type": "function", "name": f"tool_{at}", "parameters": one}
            for at, one in enumerate(schemas)
        ]

    most = 0.0
    for number in range(NEW_SCHEMAS):
        response = server.respond(input="Hi", tools=tools(number), store=False)
        assert response["output"][0]["type"] == "function_call"
        if number % 100 == 99:
            most = max(most, resident_bytes([server.process, *server.children()]) / 1e6)
    name = f"All processes, over {NEW_SCHEMAS:,} requests with new schemas"
    return Figure(name, f"{most:.0f} MB", "250 MB", most < 250)


def _past_limits() -> Iterator[tuple[bytes, dict[str, str]]]:
    most = Limits().request_bytes - 100
    yield b" " * (most + 200), {}
    yield gzip.compress(b" " * (most * 10), 1), {"Content-Encoding": "gzip"}
    for field, value in (
        (b"input", b"[" * most),
        (b"input", b"[%b0]" % (b"{}," * (most // 3))),
        (b"input", b'[%b""]' % (b'"\\"[",' * (most // 6))),
        (b"tools", b"[%b{}]" % (b'{"type":"function","name":"a"},' * 500_000)),
    ):
        yield b'{"model":"m","%b":%b}' % (field, value), {}


async def past_limits(server: Server) -> Figure:
    server.process.rlimit(psutil.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    slowest = 0.0
    async with aiohttp.ClientSession() as session:
        for body, headers in _past_limits():
            began, url = time.monotonic(), f"{server.base_url}/responses"
            async with session.post(url, data=body, headers=headers) as reply:
                assert reply.status in (400, 413), await reply.text()
            slowest = max(slowest, time.monotonic() - began)
    name = f"Slowest refusal of input past a limit, within {CAP_BYTES // MIB} MiB"
    return Figure(name, f"{slowest:.2f} s", "1 s", slowest < 1)


def main() -> None:
    allow_many_connections()
    with scripted_process() as (server, model):
        model.always(Chunks({"choices": [{"delta": {"content": "Hi"}}]}, 600))
        figures = [uvloop.run(open_streams(server))]
    with instant_model() as url:
        for measure in (past_limits, new_schemas, many_requests):
            with server_process("--upstream", url) as server:
                figures.append(uvloop.run(measure(server)))
    report(figures)


if __name__ == "__main__":
    main()
