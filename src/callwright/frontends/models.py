"""The list of models. OpenAI and Anthropic have it at one path, so it has the fields of both."""

from aiohttp import web

from callwright.config.rights import Grant
from callwright.frontends.interface import Admit, FrontEnd
from callwright.frontends.replies import json_reply, openai_error
from callwright.runs.intake import Runs


def models_api(runs: Runs, admit: Admit) -> FrontEnd:
    router = runs.services.router

    async def listed(request: web.Request, grant: Grant) -> web.StreamResponse:
        names = list(filter(grant.allows_model, await router.model_names()))
        first, last = (names[0], names[-1]) if names else (None, None)
        page = {"has_more": False, "first_id": first, "last_id": last}
        return json_reply({"object": "list", "data": list(map(_model, names))} | page)

    async def retrieve(request: web.Request, grant: Grant) -> web.StreamResponse:
        grant.require_model(request.match_info["id"])
        return json_reply(_model(await router.listed_name(request.match_info["id"])))

    return FrontEnd(
        [("GET", "/models", listed), ("GET", "/models/{id:.+}", retrieve)], openai_error
    )


def _model(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "callwright"} | {
        "type": "model",
        "display_name": name,
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
    }
