"""Server-sent events. The headers wait for the first, so an early fault has its HTTP status."""

from collections.abc import AsyncIterator

from aiohttp import web

from callwright.protocol.events import Encode, Frame
from callwright.runs.run import Run

_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}


async def send_run(request: web.Request, run: Run, encode: Encode) -> web.StreamResponse:
    reply = web.StreamResponse(headers=_HEADERS)

    async def send() -> None:
        if not reply.prepared:
            await reply.prepare(request)
        if events := run.take_events():
            await reply.write(_on_the_wire(encode(events)))

    await run.stream(send)
    await reply.prepare(request)
    await reply.write_eof(_on_the_wire(encode(run.take_events())))
    return reply


async def send_frames(
    request: web.Request, batches: AsyncIterator[list[Frame]]
) -> web.StreamResponse:
    reply = web.StreamResponse(headers=_HEADERS)
    async for frames in batches:
        await reply.prepare(request)
        await reply.write(_on_the_wire(frames))
    return reply


def _on_the_wire(frames: list[Frame]) -> bytes:
    return b"".join(
        [
            b"event: %b\ndata: %b\n\n" % (name.encode(), data) if name else b"data: %b\n\n" % data
            for name, data in frames
        ]
    )
