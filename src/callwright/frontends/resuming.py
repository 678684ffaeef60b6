"""Our own routes, through which `run` goes on from a pause only once."""

import msgspec
from aiohttp import web

from callwright.config.rights import Grant
from callwright.frontends.interface import Admit, FrontEnd, Operation
from callwright.frontends.replies import json_reply, openai_error
from callwright.protocol.decoding import decode
from callwright.runs.client_calls import Beginning, begin
from callwright.runs.intake import Runs
from callwright.runs.resumptions import Resumption, Taking, Update

_BEGINNING = msgspec.json.Decoder(Beginning)
_TAKING = msgspec.json.Decoder(Taking)
_UPDATE = msgspec.json.Decoder(Update)


def resuming_api(runs: Runs, admit: Admit) -> FrontEnd:
    services = runs.services

    async def begin_call(request: web.Request, grant: Grant) -> web.StreamResponse:
        asked = decode(_BEGINNING, await request.read())
        return json_reply({"is_first": await begin(services, grant.tenant, asked)})

    async def take(request: web.Request, grant: Grant) -> web.StreamResponse:
        asked = decode(_TAKING, await request.read())
        return json_reply({"steps": await Resumption(services, grant.tenant, asked).take()})

    async def update(request: web.Request, grant: Grant) -> web.StreamResponse:
        asked = decode(_UPDATE, await request.read())
        is_held = await Resumption(services, grant.tenant, asked).update(asked)
        return json_reply({"is_held": is_held})

    operations: list[Operation] = [
        ("POST", "/client_calls/begin", begin_call),
        ("POST", "/resumptions/take", take),
        ("POST", "/resumptions/update", update),
    ]
    return FrontEnd(operations, openai_error)
