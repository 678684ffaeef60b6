"""The routes of Messages."""

from dataclasses import dataclass

from aiohttp import web

from callwright.concurrency.offload import offload
from callwright.config.rights import Grant
from callwright.frontends import sse
from callwright.frontends.interface import Admit, FrontEnd, Operation
from callwright.frontends.messages.errors import error_body
from callwright.frontends.messages.events import EventEncoder
from callwright.frontends.messages.message import message_of
from callwright.frontends.messages.output import Blocks
from callwright.frontends.messages.request import Body, check_creation, decode_body, submission_of
from callwright.frontends.messages.threads import setup_of
from callwright.frontends.replies import json_reply
from callwright.runs.intake import Runs, Submission
from callwright.runs.tries import Sent

_SECONDS_PER_MESSAGE = 5e-6


def messages_api(runs: Runs, admit: Admit) -> FrontEnd:
    routes = _Routes(runs)
    operations: list[Operation] = [
        ("POST", "/messages", routes.create),
        ("POST", "/messages/count_tokens", routes.count_tokens),
    ]
    return FrontEnd(operations, error_body)


@dataclass(slots=True)
class _Routes:
    runs: Runs

    async def create(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        body = await offload(decode_body, data := await request.read())
        check_creation(body)
        submission = await self._submission(body, grant)
        run = await self.runs.prepare(submission._replace(sent=Sent(request.headers, data)), grant)
        blocks = Blocks(run.response, body.shown_thinking)
        if body.stream:
            return await sse.send_run(request, run, EventEncoder(run.response, blocks).encode)
        return json_reply(message_of(await run.execute(), blocks))

    async def count_tokens(self, request: web.Request, grant: Grant) -> web.StreamResponse:
        submission = await self._submission(await offload(decode_body, await request.read()), grant)
        return json_reply({"input_tokens": await self.runs.count_tokens(submission, grant)})

    async def _submission(self, body: Body, grant: Grant) -> Submission:
        store = self.runs.services.store
        setup = await setup_of(body.thread, store, grant.tenant)
        seconds = len(body.messages) * _SECONDS_PER_MESSAGE
        return await offload(submission_of, body, setup, seconds=seconds)
