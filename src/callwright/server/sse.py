"""Sends a run's events as server-sent events."""

import asyncio
from contextlib import suppress

from aiohttp import web

from callwright.runs import Run

_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}
_FIRST_EVENT_SECONDS = 2.5  # Past the retries of an upstream that is down.


class EventStream:
    """The headers wait for the model to begin, so that an early fault gets its own HTTP status."""

    def __init__(self, request: web.Request, run: Run, keep_alive_seconds: float) -> None:
        self._request = request
        self._run = run
        self._keep_alive_seconds = keep_alive_seconds
        self._reply = web.StreamResponse(headers=_HEADERS)
        self._was_active = False
        self._heartbeat: asyncio.Task[None] | None = None

    async def serve(self) -> web.StreamResponse:
        delay = min(_FIRST_EVENT_SECONDS, self._keep_alive_seconds)
        timer = asyncio.get_running_loop().call_later(delay, self._start_heartbeat)
        try:
            await self._run.execute(self._send)
        finally:
            timer.cancel()
            if self._heartbeat:
                self._heartbeat.cancel()
        await self._reply.prepare(self._request)
        await self._reply.write_eof(self._take_frames())
        return self._reply

    async def _send(self) -> None:
        if self._run.writer.events:
            self._was_active = True
            if not self._reply.prepared:
                await self._reply.prepare(self._request)
            await self._reply.write(self._take_frames())

    def _take_frames(self) -> bytes:
        events = self._run.writer.events
        frames = [b"event: %b\ndata: %b\n\n" % (kind.encode(), data) for kind, data in events]
        events.clear()
        return b"".join(frames)

    def _start_heartbeat(self) -> None:
        self._heartbeat = asyncio.create_task(self._beat())

    async def _beat(self) -> None:
        writer = self._run.writer
        with suppress(ConnectionResetError):
            while writer.response.status == "in_progress":
                if not self._was_active and not writer.events:
                    writer.keep_alive()
                await self._run.flush()
                self._was_active = False
                await asyncio.sleep(self._keep_alive_seconds)
