"""The routes under `/responses`."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from callwright.concurrency.offload import offload
from callwright.config.rights import Grant
from callwright.errors import ApiError
from callwright.frontends import sse
from callwright.frontends.replies import json_reply
from callwright.frontends.responses.events import EventEncoder, closing_frames, error_frame
from callwright.frontends.responses.request import decode_request
from callwright.protocol.decoding import decode_query
from callwright.protocol.events import Frame
from callwright.protocol.paging import PageQuery, page_of
from callwright.runs.intake import Runs, Submission
from callwright.store.deletion import delete_response


class _RetrieveQuery(Struct):
    stream: bool = False
    starting_after: Annotated[int, Meta(ge=-1, le=2**53)] = -1


@dataclass(slots=True)
class ResponseRoutes:
    runs: Runs

    async def create(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        submission = await _decoded(request)
        run, asked = await self.runs.prepare(submission, grant), submission.request
        if asked.background:
            started = await self.runs.background.start(run, EventEncoder().encode)
            if asked.stream:
                return await sse.send_frames(
                    request, self._follow(grant.tenant, run.response.id, 0)
                )
            return json_reply(started)
        if asked.stream:
            return await sse.send_run(request, run, EventEncoder().encode)
        await run.execute()
        return json_reply(run.response)

    async def retrieve(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        response_id, query = request.match_info["id"], decode_query(request.query, _RetrieveQuery)
        if query.stream:
            frames = self._follow(grant.tenant, response_id, query.starting_after + 1)
            return await sse.send_frames(request, frames)
        store = self.runs.services.store
        return json_reply(await store.responses.retrieve(grant.tenant, response_id))

    async def delete(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        response_id = request.match_info["id"]
        await delete_response(self.runs.services.store, grant.tenant, response_id)
        self.runs.background.stop(response_id)
        return json_reply({"id": response_id, "object": "response.deleted", "deleted": True})

    async def cancel(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        return json_reply(await self.runs.background.cancel(grant.tenant, request.match_info["id"]))

    async def input_items(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        query, store = decode_query(request.query, PageQuery), self.runs.services.store
        items = await store.chains.input_items(grant.tenant, request.match_info["id"])
        return json_reply(page_of(items, query))

    async def input_tokens(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        count = await self.runs.count_tokens(await _decoded(request), grant)
        return json_reply({"object": "response.input_tokens", "input_tokens": count})

    async def compact(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        response = await self.runs.compact(await _decoded(request), grant)
        head = {
            "id": response.id,
            "object": "response.compaction",
            "created_at": response.created_at,
        }
        return json_reply(head | {"output": response.output, "usage": response.usage})

    async def _follow(
        self, tenant: str, response_id: str, sequence: int
    ) -> AsyncIterator[list[Frame]]:
        """A background response's stream from that number on. Its end is made anew each time."""
        background, has_begun = self.runs.background, False
        try:
            async for frames in background.follow(tenant, response_id, sequence):
                sequence, has_begun = sequence + len(frames), True
                yield frames
            response, count = await background.end_of(tenant, response_id)
        except ApiError as error:
            if not has_begun:
                raise
            yield [error_frame(error.fields(), sequence)]
        else:
            status, failure = (msgspec.json.decode(response[key]) for key in ("status", "error"))
            yield closing_frames(response, status, failure, count)[sequence - count :]


async def _decoded(request: web.Request) -> Submission:
    return await offload(decode_request, await request.read(), request.headers)
