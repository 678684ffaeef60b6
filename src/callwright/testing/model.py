"""A Chat Completions server that plays a script, and records what it was asked."""

import asyncio
import json
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from callwright.testing.replies import Chunks, HttpError, Json, Part, Reply

Scripted = Part | list[Part] | Reply | Chunks | HttpError
ScriptEntry = Scripted | Callable[["ModelRequest"], Scripted]

_NO_REPLY_LEFT = HttpError(400, {"error": {"message": "The scripted model has no reply left."}})


@dataclass
class ModelRequest:
    body: Json
    headers: dict[str, str]
    client_port: int
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def messages(self) -> list[Json]:
        return list(self.body["messages"])

    @property
    def last_message(self) -> str:
        return str(self.messages[-1]["content"])

    @property
    def tools(self) -> dict[str, Json]:
        """The offered functions, by name."""
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", ())}


class ScriptedModel:
    def __init__(self) -> None:
        self.requests: list[ModelRequest] = []
        # What the server says about itself, by path. Change it to play a particular server.
        # A function gets the JSON that was posted there.
        self.metadata: dict[str, Any] = {"/v1/models": {"data": [{"id": "scripted"}]}}
        self._script: deque[ScriptEntry] = deque()
        self._fallback: ScriptEntry = _NO_REPLY_LEFT

    def replies(self, *entries: ScriptEntry) -> None:
        """Queues one reply for each coming request. A list is one reply of several parts."""
        self._script += entries

    def always(self, entry: ScriptEntry) -> None:
        """Sets the reply for when the queue is empty."""
        self._fallback = entry

    def reset(self) -> None:
        self.requests.clear()
        self._script.clear()
        self._fallback = _NO_REPLY_LEFT

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        app = web.Application(client_max_size=2**30)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_route("*", "/{path:.*}", self._describe)
        runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    async def _describe(self, request: web.Request) -> web.Response:
        found = self.metadata.get(request.path)
        if callable(found):
            found = found(await request.json())
        if isinstance(found, HttpError):
            return web.json_response(found.body, status=found.status)
        return web.json_response(found, status=404 if found is None else 200)

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        port = request.get_extra_info("peername")[1]
        asked = ModelRequest(await request.json(), dict(request.headers), port)
        self.requests.append(asked)
        entry = self._script.popleft() if self._script else self._fallback
        reply = entry(asked) if callable(entry) else entry
        if isinstance(reply, HttpError):
            return web.json_response(reply.body, status=reply.status, headers=reply.headers)
        if not isinstance(reply, Reply | Chunks):
            reply = Reply(*reply) if isinstance(reply, list) else Reply(reply)
        if isinstance(reply, Reply):
            if not asked.body.get("stream"):
                return web.json_response(reply.whole())
            reply = reply.streamed()
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        try:
            await stream.prepare(request)
            await _play(reply, stream)
        except (asyncio.CancelledError, ConnectionResetError):
            asked.hung_up.set()
        return stream


async def _play(chunks: Chunks, stream: web.StreamResponse) -> None:
    for step in chunks.steps:
        if isinstance(step, dict):
            await stream.write(f"data: {json.dumps(step)}\n\n".encode())
        elif isinstance(step, bytes):
            await stream.write(step)
        else:
            await asyncio.sleep(step)
