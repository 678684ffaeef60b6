"""OpenAI's route for embeddings."""

import msgspec
from aiohttp import web
from msgspec import Raw, Struct

from callwright.config.rights import Grant
from callwright.frontends.interface import Admit, FrontEnd, also_deployed
from callwright.frontends.replies import json_reply, openai_error
from callwright.protocol.decoding import decode, missing_parameter
from callwright.protocol.request import ModelName
from callwright.protocol.server_fields import server_fields
from callwright.runs.embeddings import embed
from callwright.runs.intake import Runs


class _Body(Struct):
    input: Raw
    model: ModelName | None = None
    truncate_prompt_tokens: int | None = None  # It may cut this input, though never a chat.


_BODY = msgspec.json.Decoder(_Body)
_KNOWN = frozenset((*_Body.__struct_fields__, "user"))


def embeddings_api(runs: Runs, admit: Admit) -> FrontEnd:
    async def create(request: web.Request, grant: Grant) -> web.StreamResponse:
        data = await request.read()
        body = decode(_BODY, data)
        if not (model := request.match_info.get("deployment") or body.model):
            raise missing_parameter("model")
        fields = server_fields(data, _KNOWN) | {"input": body.input}
        if body.truncate_prompt_tokens is not None:
            fields["truncate_prompt_tokens"] = body.truncate_prompt_tokens
        return json_reply(await embed(runs, grant, model, fields))

    return FrontEnd(also_deployed("/embeddings", create), openai_error)
