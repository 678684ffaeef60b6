"""The routes of Chat Completions."""

from aiohttp import web

from callwright.concurrency.offload import offload
from callwright.config.rights import Grant
from callwright.frontends import sse
from callwright.frontends.chat.chunks import ChunkEncoder
from callwright.frontends.chat.completion import completion_of, error_body
from callwright.frontends.chat.request import decode_request
from callwright.frontends.interface import Admit, FrontEnd, also_deployed
from callwright.frontends.replies import json_reply
from callwright.runs.intake import Runs


def chat_api(runs: Runs, admit: Admit) -> FrontEnd:
    async def create(request: web.Request, grant: Grant) -> web.StreamResponse:
        deployment = request.match_info.get("deployment")
        submission, wants_usage = await offload(decode_request, await request.read(), deployment)
        run = await runs.prepare(submission, grant)
        if submission.request.stream:
            return await sse.send_run(request, run, ChunkEncoder(run.response, wants_usage).encode)
        return json_reply(completion_of(await run.execute()))

    return FrontEnd(also_deployed("/chat/completions", create), error_body)
