"""A Chat Completions server that answers at once, in a process of its own.

It answers a tool's result with a sentence, a request with tools with a call, and any other with
200 words, 10 ms apart.
"""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import uvloop
from aiohttp import web

from benchmarks.harness import Json

WORDS = 200
WORD_SECONDS = 0.01
_ARGUMENTS = ['{"que', 'ry": "open ', 'orders", "li', 'mit": 5}']
_SENTENCE = "There are five open orders."
_USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "scripted"}


class _Message(msgspec.Struct):
    role: str


class _Asked(msgspec.Struct):
    messages: list[_Message]
    tools: list[msgspec.Raw] | None = None
    stream: bool | None = None


def _call(arguments: str) -> Json:
    function = {"name": "tool_0", "arguments": arguments}
    return {"index": 0, "id": "call_1", "type": "function", "function": function}


def _whole(message: Json, reason: str) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
    fields = {"object": "chat.completion", "choices": [choice], "usage": _USAGE}
    return msgspec.json.encode(_HEAD | fields)


def _chunk(delta: Json, reason: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    fields = {"object": "chat.completion.chunk", "choices": [choice]}
    usage = {"usage": _USAGE} if reason else {}
    end = b"data: [DONE]\n\n" if reason else b""
    return b"data: %b\n\n%b" % (msgspec.json.encode(_HEAD | fields | usage), end)


_WHOLE_CALL = _whole({"content": None, "tool_calls": [_call("".join(_ARGUMENTS))]}, "tool_calls")
_WHOLE_TEXT = _whole({"content": _SENTENCE}, "stop")
_CALL_CHUNKS = [
    _chunk({"role": "assistant", "tool_calls": [_call("")]}),
    *(_chunk({"tool_calls": [{"index": 0, "function": {"arguments": one}}]}) for one in _ARGUMENTS),
    _chunk({}, "tool_calls"),
]
_SENTENCE_CHUNKS = [_chunk({"role": "assistant", "content": _SENTENCE}), _chunk({}, "stop")]
_WORD_CHUNKS = [*(_chunk({"content": f"word{n} "}) for n in range(WORDS)), _chunk({}, "stop")]


async def _complete(request: web.Request) -> web.StreamResponse:
    asked = msgspec.json.decode(await request.read(), type=_Asked)
    calls = bool(asked.tools) and asked.messages[-1].role != "tool"
    if not asked.stream:
        body = _WHOLE_CALL if calls else _WHOLE_TEXT
        return web.Response(body=body, content_type="application/json")
    reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await reply.prepare(request)
    for chunk in _CALL_CHUNKS if calls else _SENTENCE_CHUNKS if asked.tools else _WORD_CHUNKS:
        await reply.write(chunk)
        if not asked.tools:
            await asyncio.sleep(WORD_SECONDS)
    return reply


async def _models(request: web.Request) -> web.Response:
    model = {"id": "scripted", "object": "model", "created": 1, "owned_by": "benchmark"}
    return web.json_response({"object": "list", "data": [model]})


@contextmanager
def instant_model() -> Iterator[str]:
    """Yields its base URL."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        command = [sys.executable, "-m", "benchmarks.instant_model", str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            finally:
                process.kill()


if __name__ == "__main__":
    app = web.Application(client_max_size=2**30)
    app.add_routes([web.post("/v1/chat/completions", _complete), web.get("/v1/models", _models)])
    web.run_app(
        app,
        sock=socket.socket(fileno=int(sys.argv[1])),
        backlog=4096,
        access_log=None,
        print=None,
        handler_cancellation=True,
        loop=uvloop.new_event_loop(),
    )
