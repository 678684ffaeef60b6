"""Stands before the model's server, so that every way's requests are counted and kept alike."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import takewhile
from typing import Any

import aiohttp
import msgspec
from aiohttp import web
from msgspec import Struct
from yarl import URL

from callwright.upstreams.chat.endpoint import NETWORK_FAULTS


class Exchange(Struct):
    """`new` has the messages after those that the request before began with too."""

    new: list[Any]
    tools: list[str]
    status: int = 0
    reply: Any = None
    input_tokens: int = 0
    output_tokens: int = 0


class _Usage(Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Completion(Struct):
    choices: list[Any]
    usage: _Usage | None = None


class Relay:
    def __init__(self, url: str, key: str | None, timeout_seconds: float, limit: int) -> None:
        self._url = URL(url)
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=timeout_seconds)
        self._limit = limit
        self.begin()

    def begin(self) -> None:
        """Starts the record of another task."""
        self.exchanges: list[Exchange] = []
        self.has_refused = False
        self._messages: list[Any] = []

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Yields the URL to use in place of the server's."""
        app = web.Application(client_max_size=2**30)
        app.router.add_route("*", "/{path:.*}", self._relay)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}{self._url.raw_path_qs}"
        finally:
            await runner.cleanup()

    async def _relay(self, request: web.Request) -> web.Response:
        if not request.path.endswith("/chat/completions"):
            return await self._forward(request)
        body = await request.json()
        if len(self.exchanges) >= self._limit:
            self.has_refused = True
            return _error(400, "The task has had all its requests.")
        exchange = self._note(body)
        answer = await self._forward(request)
        assert isinstance(answer.body, bytes)
        exchange.status, exchange.reply = answer.status, answer.body.decode(errors="replace")
        with suppress(msgspec.DecodeError):
            completion = msgspec.json.decode(exchange.reply, type=_Completion)
            usage = completion.usage or _Usage()
            exchange.reply = next(iter(completion.choices), None)
            exchange.input_tokens = usage.prompt_tokens
            exchange.output_tokens = usage.completion_tokens
        return answer

    def _note(self, body: dict[str, Any]) -> Exchange:
        before, self._messages = self._messages, body["messages"]
        same = takewhile(lambda pair: pair[0] == pair[1], zip(before, self._messages, strict=False))
        tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        self.exchanges.append(Exchange(self._messages[len(list(same)) :], tools))
        return self.exchanges[-1]

    async def _forward(self, request: web.Request) -> web.Response:
        origin = self._url.origin()
        try:
            async with aiohttp.request(
                request.method,
                origin.with_path(request.path).with_query(request.query),
                data=await request.read() or None,
                headers=self._headers,
                timeout=self._timeout,
                allow_redirects=False,
            ) as answer:
                kept = {
                    n: v for n in ("Content-Type", "Retry-After") if (v := answer.headers.get(n))
                }
                return web.Response(status=answer.status, body=await answer.read(), headers=kept)
        except NETWORK_FAULTS:
            return _error(502, f"The upstream at {origin} cannot be reached, or broke off.")


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)
