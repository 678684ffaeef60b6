"""Server-sent events. The headers wait for the first, so an early fault has its HTTP status."""

from collections.abc import AsyncIterator

from aiohttp import web

from callwright.errors import ApiError
from callwright.protocol.writer import Event, error_event
from callwright.runs.run import Run

_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}


async def send_run(request: web.Request, run: Run) -> web.StreamResponse:
    reply = web.StreamResponse(headers=_HEADERS)
    events = run.writer.events

    async def send() -> None:
        if events:
            if not reply.prepared:
                await reply.prepare(request)
            await reply.write(_take_frames(events))

    await run.stream(send)
    await reply.prepare(request)
    await reply.write_eof(_take_frames(events))
    return reply


async def send_batches(
    request: web.Request, batches: AsyncIterator[list[Event]], sequence: int
) -> web.StreamResponse:
    reply = web.StreamResponse(headers=_HEADERS)
    try:
        async for events in batches:
            sequence += len(events)
            await reply.prepare(request)
            await reply.write(_take_frames(events))
    except ApiError as error:
        if not reply.prepared:
            raise
        await reply.write(_take_frames([error_event(error.fields(), sequence)]))
    return reply


def _take_frames(events: list[Event]) -> bytes:
    frames = [b"event: %b\ndata: %b\n\n" % (kind.encode(), data) for kind, data in events]
    events.clear()
    return b"".join(frames)
