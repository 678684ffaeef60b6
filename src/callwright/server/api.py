"""The routes of the OpenAI API."""

from dataclasses import dataclass

from aiohttp import web

from callwright.errors import NotFound, unsupported
from callwright.protocol.paging import page_of, page_query
from callwright.protocol.request import decode_request
from callwright.runs import Runs
from callwright.server.replies import json_reply
from callwright.server.sse import EventStream


@dataclass(slots=True)
class Api:
    runs: Runs
    keep_alive_seconds: float

    async def create_response(self, request: web.Request, tenant: str) -> web.StreamResponse:
        asked = decode_request(await request.read())
        run = await self.runs.prepare(asked, tenant)
        if asked.stream:
            return await EventStream(request, run, self.keep_alive_seconds).serve()
        await run.execute()
        return json_reply(run.writer.response)

    async def retrieve_response(self, request: web.Request, tenant: str) -> web.StreamResponse:
        if request.query.get("stream") == "true":
            raise unsupported("streaming a stored response", "stream")
        return json_reply(await self.runs.store.retrieve(tenant, request.match_info["id"]))

    async def delete_response(self, request: web.Request, tenant: str) -> web.StreamResponse:
        response_id = request.match_info["id"]
        await self.runs.store.delete(tenant, response_id)
        return json_reply({"id": response_id, "object": "response.deleted", "deleted": True})

    async def list_input_items(self, request: web.Request, tenant: str) -> web.StreamResponse:
        query = page_query(request.query)
        items = await self.runs.store.input_items(tenant, request.match_info["id"])
        return json_reply(page_of(items, query))

    async def list_models(self, request: web.Request, tenant: str) -> web.StreamResponse:
        names = await self.runs.router.model_names()
        return json_reply({"object": "list", "data": [_model(name) for name in names]})

    async def retrieve_model(self, request: web.Request, tenant: str) -> web.StreamResponse:
        name = self.runs.router.route(request.match_info["id"]).model
        if name not in await self.runs.router.model_names():
            raise NotFound(f"There is no model '{name}'.", param="model", code="model_not_found")
        return json_reply(_model(name))


def _model(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "callwright"}
