"""WebSocket mode: many responses over one connection, in order within each `stream_id`."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Literal
from weakref import WeakSet

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web
from msgspec import Meta, Struct

from callwright.concurrency.offload import offload
from callwright.config.rights import Grant
from callwright.errors import ApiError, InvalidRequest, unsupported
from callwright.frontends.interface import Admit
from callwright.frontends.responses.events import EventEncoder, error_frame
from callwright.frontends.responses.request import decode_request
from callwright.protocol.bounds import check_bounds
from callwright.protocol.decoding import decode
from callwright.protocol.events import Frame
from callwright.protocol.items import Item
from callwright.runs.intake import Runs
from callwright.runs.run import as_api_error

_IDLE_STREAMS_KEPT = 32
_MAX_REQUESTS = 64
_PING_SECONDS = 30


class _Addressed(Struct):
    stream_id: Annotated[str, Meta(max_length=256)] | None = None


class _Create(_Addressed, kw_only=True):
    type: Literal["response.create"]
    generate: bool | None = None
    previous_response_id: str | None = None


_ADDRESSED = msgspec.json.Decoder(_Addressed)
_CREATE = msgspec.json.Decoder(_Create)


@dataclass(slots=True)
class _Stream:
    id: str | None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # Waiters get it in their order.
    latest: str | None = None


class Sockets:
    def __init__(self, runs: Runs, admit: Admit) -> None:
        self._runs = runs
        self._admit = admit
        self._open: WeakSet[_Socket] = WeakSet()

    async def serve(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        self._open.add(socket := _Socket(self._runs, lambda: self._admit(request)))
        return await socket.serve(request)

    async def drain(self) -> None:
        await asyncio.gather(*(socket.close_when_idle() for socket in self._open))


class _Socket:
    def __init__(self, runs: Runs, admit: Callable[[], Awaitable[Grant]]) -> None:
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
            await offload(check_bounds, data, limits.json_depth, limits.json_values)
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
                previous_id = None
                try:
                    head = decode(_CREATE, data)
                    previous_id = head.previous_response_id
                    await self._create(stream, head, data, await self._admit())
                except ConnectionResetError:
                    raise
                except Exception as fault:
                    self._unstored.pop(previous_id, None)
                    await self._refuse(as_api_error(fault), stream.id)

    async def _create(self, stream: _Stream, head: _Create, data: bytes, grant: Grant) -> None:
        # The connection's headers are not this request's.
        submission = await offload(decode_request, data, {})
        if submission.request.background:
            raise unsupported("background responses over a WebSocket", "background")
        submission.request.stream = True
        run = await self._runs.prepare(
            submission, grant, generate=head.generate is not False, unstored=self._unstored
        )
        encoder, unsent = EventEncoder(), deque[Frame]()

        async def send() -> None:
            unsent.extend(encoder.encode(run.take_events()))
            while unsent:  # One by one: a heartbeat that waits on a slow reader may be cancelled.
                await self._send(unsent.popleft(), stream.id)

        await run.stream(send)
        if run.response.status == "failed":  # The specification demands it, as for a refusal.
            self._unstored.pop(head.previous_response_id, None)
        if run.progress.joins_history:
            self._unstored.pop(stream.latest, None)
            stream.latest = run.response.id
            if not run.response.store:
                self._unstored[stream.latest] = run.given + run.response.output
        await send()

    async def _refuse(self, error: ApiError, stream_id: str | None) -> None:
        await self._send(error_frame(error.fields(), 0, status=error.status), stream_id)

    async def _send(self, frame: Frame, stream_id: str | None) -> None:
        _, data = frame
        if stream_id is not None:
            data = data[:-1] + b',"stream_id":%b}' % msgspec.json.encode(stream_id)
        await self._socket.send_frame(data, WSMsgType.TEXT)
