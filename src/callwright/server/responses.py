"""The routes under `/responses`."""

from dataclasses import dataclass
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import replace

from callwright.grant import Grant
from callwright.loop import compaction
from callwright.loop.respond import count_input_tokens
from callwright.protocol.decoding import decode_query
from callwright.protocol.paging import PageQuery, page_of, spell_out
from callwright.protocol.request import Request, decode_request
from callwright.runs.intake import Runs
from callwright.server import sse
from callwright.server.replies import json_reply


class _RetrieveQuery(Struct):
    stream: bool = False
    starting_after: Annotated[int, Meta(ge=-1, le=2**53)] = -1


@dataclass(slots=True)
class ResponseRoutes:
    runs: Runs

    async def create(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        asked = decode_request(await request.read())
        run = await self.runs.prepare(asked, grant)
        if asked.background:
            queued = replace(run.response, status="queued", output=[])
            await self.runs.background.start(run)
            return (
                await self._follow(request, grant, queued.id, 0)
                if asked.stream
                else json_reply(queued)
            )
        if asked.stream:
            return await sse.send_run(request, run)
        await run.execute()
        return json_reply(run.response)

    async def retrieve(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        response_id, query = request.match_info["id"], decode_query(request.query, _RetrieveQuery)
        if query.stream:
            return await self._follow(request, grant, response_id, query.starting_after + 1)
        store = self.runs.services.store
        return json_reply(await store.responses.retrieve(grant.tenant, response_id))

    async def delete(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        response_id = request.match_info["id"]
        await self.runs.services.store.responses.delete(grant.tenant, response_id)
        self.runs.background.stop(response_id)
        return json_reply({"id": response_id, "object": "response.deleted", "deleted": True})

    async def cancel(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        return json_reply(await self.runs.background.cancel(grant.tenant, request.match_info["id"]))

    async def input_items(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        query, store = decode_query(request.query, PageQuery), self.runs.services.store
        items = await store.responses.input_items(grant.tenant, request.match_info["id"])
        return json_reply(page_of(items, query))

    async def input_tokens(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        run = await self.runs.prepare(await _without_effects(request), grant)
        count = await run.perform(lambda: count_input_tokens(run.context))
        return json_reply({"object": "response.input_tokens", "input_tokens": count})

    async def compact(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        run = await self.runs.prepare(await _without_effects(request), grant)
        await run.perform(lambda: compaction.compact(run.context))
        response = run.response
        kept = spell_out(compaction.items_to_keep(run.given), response.id)
        head = {
            "id": response.id,
            "object": "response.compaction",
            "created_at": response.created_at,
        }
        return json_reply(head | {"output": kept + response.output, "usage": run.writer.usage})

    async def _follow(
        self, request: web.Request, grant: Grant, response_id: str, first: int
    ) -> web.StreamResponse:
        batches = self.runs.background.follow(grant.tenant, response_id, first)
        return await sse.send_batches(request, batches, first)


async def _without_effects(request: web.Request) -> Request:
    return replace(
        decode_request(await request.read()), store=False, stream=False, background=False
    )
