"""Reading the metadata of llama.cpp, which may be loading a model or waiting to."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from callwright.config.settings import UpstreamConfig
from callwright.protocol.items import Message
from callwright.protocol.model import Turn
from callwright.testing import Reply
from callwright.upstreams.chat.upstream import ChatUpstream
from callwright.upstreams.interface import Budget, whole_reply

NO_TOOLS = {"chat_template_caps": {"supports_tools": False}}


@asynccontextmanager
async def llamacpp(props, chat=None, **statuses):
    async def models(_):
        listed = [{"id": name, "status": {"value": one}} for name, one in statuses.items()]
        return web.json_response({"data": [one | {"owned_by": "llamacpp"} for one in listed]})

    app = web.Application()
    app.add_routes([web.get("/v1/models", models), web.get("/props", props)])
    app.add_routes([web.post("/v1/chat/completions", chat)] if chat else [])
    async with TestServer(app) as server:
        upstream = ChatUpstream(UpstreamConfig(), str(server.make_url("/v1")), None)
        yield upstream
        await upstream.close()


def test_a_server_that_is_too_busy_to_say_is_not_asked_by_every_request():
    probes = Counter()

    async def props(request):
        probes[request.query["model"]] += 1
        return web.Response(status=503)

    async def run():
        async with llamacpp(props, a="loaded", b="loaded") as upstream:
            for _ in range(2):
                await asyncio.gather(*(upstream.profiles.of(model) for model in "aabb"))

    asyncio.run(run())
    assert probes == {"a": 1, "b": 1}


def test_a_model_that_is_loading_holds_up_no_other_and_is_then_known():
    loaded = asyncio.Event()

    async def props(request):
        if request.query["model"] == "slow":
            if request.query.get("autoload") == "false":
                return web.Response(status=400)
            await loaded.wait()
        return web.json_response(NO_TOOLS)

    async def run():
        async with llamacpp(props, slow="unloaded", ready="loaded") as upstream:
            slow = asyncio.create_task(upstream.profiles.of("slow"))
            await asyncio.sleep(0)
            await upstream.profiles.of("ready")
            assert not slow.done()
            loaded.set()
            return await slow

    assert asyncio.run(run()).native_tools is False


def test_a_server_that_was_starting_is_asked_again():
    is_up = asyncio.Event()

    async def props(_):
        return web.json_response(NO_TOOLS, status=200 if is_up.is_set() else 503)

    async def chat(_):
        status = 200 if is_up.is_set() else 503
        is_up.set()
        return web.json_response(Reply("Hi.").whole(), status=status)

    async def run():
        async with llamacpp(props, chat, a="loaded") as upstream:
            await whole_reply(upstream, Turn(model="a", history=[Message("user", "Hi")]), Budget())
            return await upstream.profiles.of("a")

    assert asyncio.run(run()).native_tools is False
