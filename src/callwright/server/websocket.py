"""WebSocket mode: many responses over one connection, in order within each `stream_id`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web
from msgspec import Meta, Struct

from callwright.errors import ApiError, InvalidRequest, unsupported
from callwright.grant import Grant
from callwright.protocol.bounds import check_bounds
from callwright.protocol.decoding import decode
from callwright.protocol.items import Item
from callwright.protocol.request import decode_request
from callwright.protocol.writer import Event, error_event
from callwright.runs.intake import Runs, prepare_only
from callwright.runs.run import as_api_error

Admit = Callable[[], Awaitable[Grant]]

_IDLE_STREAMS_KEPT = 32
_MAX_REQUESTS = 64
_PING_SECONDS = 30


class _Addressed(Struct):
    stream_id: Annotated[str, Meta(max_length=256)] | None = None


class _Create(_Addressed, kw_only=True):
    type: Literal["response.create"]
    generate: bool | None = None


_ADDRESSED = msgspec.json.Decoder(_Addressed)
_CREATE = msgspec.json.Decoder(_Create)


@dataclass(slots=True)
class _Stream:
    id: str | None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # Waiters get it in their order.
    latest: str | None = None


class Socket:
    def __init__(self, runs: Runs, admit: Admit) -> None:
        """`admit` is asked for each response, so that a revocation holds here too."""
        self._runs = runs
        self._admit = admit
        self._socket = web.WebSocketResponse(
            max_msg_size=runs.services.config.limits.request_bytes,
            heartbeat=_PING_SECONDS,
            compress=False,
            decode_text=False,
        )
        self._streams: dict[str | None, _Stream] = {}  # In the order of their last use.
        self._unstored: dict[str | None, list[Item]] = {}  # The latest response of each stream.
        self._tasks: dict[asyncio.Task[None], str | None] = {}  # Each with its stream.

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if not self._socket.can_prepare(request):
            raise InvalidRequest("GET /responses is for WebSocket clients. Use POST.", status=405)
        await self._socket.prepare(request)
        try:
            async for message in self._socket:
                if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    await self._receive(message.data)
        finally:
            for task in self._tasks:
                task.cancel()
        return self._socket

    async def close_when_idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)
        if self._socket.prepared:
            await self._socket.close(code=WSCloseCode.GOING_AWAY)

    async def _receive(self, data: bytes) -> None:
        stream_id = None
        try:
            limits = self._runs.services.config.limits
            check_bounds(data, limits.json_depth, limits.json_values)
            stream_id = decode(_ADDRESSED, data).stream_id
            if len(self._tasks) >= _MAX_REQUESTS:
                message = f"A connection takes {_MAX_REQUESTS} requests at a time."
                raise InvalidRequest(message, code="websocket_stream_limit_reached")
        except ApiError as error:
            await self._refuse(error, stream_id)
            return
        stream = self._streams.pop(stream_id, None) or _Stream(stream_id)
        self._streams[stream_id] = stream
        task = asyncio.create_task(self._answer(stream, data))
        self._tasks[task] = stream_id
        task.add_done_callback(self._tasks.pop)
        idle = [one for one in self._streams if one not in self._tasks.values()]
        for forgotten in idle[:-_IDLE_STREAMS_KEPT]:
            self._unstored.pop(self._streams.pop(forgotten).latest, None)

    async def _answer(self, stream: _Stream, data: bytes) -> None:
        with suppress(ConnectionResetError):
            async with stream.turn:
                try:
                    last = await self._create(stream, data, await self._admit())
                    await self._send(last, stream.id)
                except ConnectionResetError:
                    raise
                except Exception as fault:
                    await self._refuse(as_api_error(fault), stream.id)

    async def _create(self, stream: _Stream, data: bytes, grant: Grant) -> list[Event]:
        """Returns the events that end the response."""
        job = prepare_only if decode(_CREATE, data).generate is False else None
        request = decode_request(data)
        if request.background:
            raise unsupported("background responses over a WebSocket", "background")
        request.stream = True
        run = await self._runs.prepare(request, grant, job=job, unstored=self._unstored)
        await run.stream(lambda: self._send(run.writer.events, stream.id))
        # After a failure that changed nothing, the client tries again from the response before.
        if run.response.status != "failed" or run.context.has_run_tools:
            self._unstored.pop(stream.latest, None)
            stream.latest = run.response.id
            if not run.response.store:
                self._unstored[stream.latest] = run.given + run.response.output
        return run.writer.events

    async def _refuse(self, error: ApiError, stream_id: str | None) -> None:
        await self._send([error_event(error.fields(), 0, status=error.status)], stream_id)

    async def _send(self, events: list[Event], stream_id: str | None) -> None:
        tail = b',"stream_id":%b}' % msgspec.json.encode(stream_id)
        while events:  # One by one: a heartbeat that waits on a slow reader may be cancelled.
            _, data = events.pop(0)
            frame = data if stream_id is None else data[:-1] + tail
            await self._socket.send_frame(frame, WSMsgType.TEXT)
