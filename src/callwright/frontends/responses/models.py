"""The routes under `/models`."""

from dataclasses import dataclass

from aiohttp import web

from callwright.config.rights import Grant
from callwright.frontends.replies import json_reply
from callwright.upstreams.routing import Router


@dataclass(slots=True)
class ModelRoutes:
    router: Router

    async def list(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        names = filter(grant.allows_model, await self.router.model_names())
        return json_reply({"object": "list", "data": [_model(name) for name in names]})

    async def retrieve(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        grant.require_model(request.match_info["id"])
        return json_reply(_model(await self.router.listed_name(request.match_info["id"])))


def _model(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "callwright"}
