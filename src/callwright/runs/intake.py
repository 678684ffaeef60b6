"""Turns a request into a run: gathers its history and its tools, and refuses what is wrong."""

from collections.abc import Mapping
from functools import partial

from callwright.grant import Grant
from callwright.loop import compaction
from callwright.loop.context import Context
from callwright.loop.respond import check, respond
from callwright.protocol.decoding import missing_parameter
from callwright.protocol.inputs import decode_input
from callwright.protocol.items import CompactionTrigger, Item
from callwright.protocol.request import JsonSchemaFormat, Request
from callwright.protocol.response import new_response
from callwright.protocol.writer import EventWriter
from callwright.runs.background import Background
from callwright.runs.keeper import LeaseKeeper
from callwright.runs.record import Record, conversation_locked
from callwright.runs.run import Job, Run
from callwright.schema.validate import ANY_OBJECT, Schema, compile_schema
from callwright.seal import Seal
from callwright.services import Services
from callwright.store.references import resolved
from callwright.store.responses import Origin
from callwright.transcript.history import seal_thought
from callwright.transcript.pending import Transcript
from callwright.upstreams.interface import Thought


class Runs:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.background = Background(services.store)
        self._keeper = LeaseKeeper(services.store, on_lost=self.background.stop)

    async def close(self) -> None:
        await self.background.drain()
        self._keeper.close()

    async def prepare(
        self,
        request: Request,
        grant: Grant,
        *,
        job: Job | None = None,
        unstored: Mapping[str | None, list[Item]] | None = None,
    ) -> Run:
        """`unstored` has the items of responses that only the client's connection remembers."""
        services, tenant = self.services, grant.tenant
        grant.require_model(request.model)
        await services.quotas.count_request(grant)
        declared = services.catalogs.toolset(request.tools)
        inputs = await resolved(services.store, tenant, decode_input(request.input))
        if inputs and isinstance(inputs[-1], CompactionTrigger):
            inputs.pop()  # It is a request, and no part of the history.
            job = job or compaction.compact
        if unstored and request.previous_response_id in unstored:
            origin, inputs = Origin(), unstored[request.previous_response_id] + inputs
            earlier: list[Item] = []
        else:
            origin, earlier = await self._earlier(request, tenant)
        given = earlier + inputs
        transcript = Transcript(given)
        if not (transcript.visible or request.instructions or job is prepare_only):
            raise missing_parameter("input")
        servers = {
            label: await services.mcp_servers.resolve(spec, param, grant)
            for label, (spec, param) in declared.servers.items()
        }
        route, seal = services.router.route(request.model), services.seal_for(tenant)
        response = new_response(request, route.model, declared.echo)
        writer = EventWriter(
            response,
            streaming=bool(request.stream),
            on_done=transcript.add,
            seal_reasoning=partial(_sealed, seal),
        )
        schema = _text_schema(request)
        context = Context(
            services, request, tenant, seal, route, declared, servers, schema, transcript, writer
        )
        check(context)
        record = None
        if response.store:
            context.timeline.describe(earlier, inputs)
            record = Record(context, origin, inputs, self._keeper)
        return Run(context, grant, job or respond, given, record)

    async def _earlier(self, request: Request, tenant: str) -> tuple[Origin, list[Item]]:
        store = self.services.store
        if previous_id := request.previous_response_id:
            return Origin(previous_id), await store.responses.history(tenant, previous_id)
        if conversation_id := request.conversation_id:
            _, size, is_in_use = await store.conversations.state(tenant, conversation_id)
            if is_in_use and request.store is not False:
                raise conversation_locked()
            items = await store.conversations.items(conversation_id, size)
            return Origin(None, conversation_id, size), items
        return Origin(), []


async def prepare_only(context: Context) -> None:
    """The job of a response that has no output, and is there only to be continued."""


def _sealed(seal: Seal, reasoning: str) -> str:
    return seal_thought(Thought(reasoning), seal)


def _text_schema(request: Request) -> Schema | None:
    wanted = request.json_format
    if isinstance(wanted, JsonSchemaFormat):
        return compile_schema(wanted.schema, f"format '{wanted.name}'", "text.format.schema")
    return ANY_OBJECT if wanted else None
