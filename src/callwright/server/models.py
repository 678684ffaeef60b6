"""The routes under `/models`."""

from dataclasses import dataclass

from aiohttp import web

from callwright.errors import NotFound, excerpt
from callwright.grant import Grant
from callwright.server.replies import json_reply
from callwright.upstreams.routing import Router


@dataclass(slots=True)
class ModelRoutes:
    router: Router

    async def list(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        names = filter(grant.allows_model, await self.router.model_names())
        return json_reply({"object": "list", "data": [_model(name) for name in names]})

    async def retrieve(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        grant.require_model(request.match_info["id"])
        name = self.router.route(request.match_info["id"]).model
        if name not in await self.router.model_names():
            message = f"There is no model '{excerpt(name, 100)}'."
            raise NotFound(message, param="model", code="model_not_found")
        return json_reply(_model(name))


def _model(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "callwright"}
