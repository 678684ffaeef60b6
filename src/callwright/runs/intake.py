"""Turns a decoded request into a run: gathers its history and tools, and refuses what is wrong."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from callwright.auth.meter import Meter
from callwright.auth.seal import Seal
from callwright.concurrency.offload import offload
from callwright.concurrency.periodic import every
from callwright.config.rights import KEYLESS, Grant
from callwright.errors import ApiError, InvalidRequest, RateLimited
from callwright.loop import compaction
from callwright.loop.context import Context
from callwright.loop.respond import check, count_input_tokens, respond
from callwright.loop.services import Services
from callwright.loop.transcript import dropped
from callwright.loop.transcript.history import seal_thought
from callwright.loop.transcript.pending import Transcript
from callwright.protocol.decoding import missing_parameter
from callwright.protocol.ids import response_id_in
from callwright.protocol.items import CompactionTrigger, Item, ItemReference, Program
from callwright.protocol.listing import spell_out
from callwright.protocol.model import Thought
from callwright.protocol.request import Extras, JsonSchemaFormat, Request
from callwright.protocol.response import Response, new_response
from callwright.protocol.tool_lists import ToolList
from callwright.protocol.tools import ToolSelector
from callwright.protocol.writer import EventWriter
from callwright.runs.background import Background
from callwright.runs.keeper import LeaseKeeper
from callwright.runs.ledger import Ledger
from callwright.runs.progress import Progress
from callwright.runs.record import Record, conversation_locked
from callwright.runs.recording import Recording, has_reached_intake
from callwright.runs.run import Run, Work
from callwright.runs.tabs import Tab
from callwright.runs.tries import Sent, Tries
from callwright.schema.validate import ANY_OBJECT, Schema, compile_schema
from callwright.store.deletion import erase
from callwright.store.entry import Entry, Origin
from callwright.store.references import resolved
from callwright.tools.toolset import Toolset

_ERASE_SECONDS = 60  # For what a crash, or a long reader of the store, has kept from being erased.


class Submission(NamedTuple):
    """What a front end makes of a request, whatever its protocol."""

    request: Request
    items: Sequence[Item | ItemReference]
    tools: ToolList
    sent: Sent | None = None  # What a retry is known by. No MCP call runs without it.
    extras: Extras = Extras()


class _Asked(NamedTuple):
    request: Request
    extras: Extras
    tab: Tab
    declared: Toolset
    inputs: list[Item]
    work: Work


Unstored = Mapping[str | None, list[Item]]


class Runs:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.background = Background(services.store)
        self._meter = Meter(services.store.usage)
        self._keeper = LeaseKeeper(services, on_lost=self.background.stop)
        self._tries = Tries(services, self._keeper)
        self._erasing = every(_ERASE_SECONDS, partial(erase, services.store.database))

    async def close(self) -> None:
        await self.background.drain()
        await self._tries.drain()
        self._keeper.close()
        self._erasing.cancel()
        await self._meter.close()

    async def admit(self, grant: Grant, model: str) -> Tab:
        """Holds a request for a model to its key's rights and limits."""
        grant.require_model(model)
        await self._meter.require_tokens(grant)
        await self.services.quotas.count_request(grant)
        return Tab(self.services, self._meter, grant, model)

    async def prepare(
        self,
        submission: Submission,
        grant: Grant,
        *,
        generate: bool = True,
        unstored: Unstored | None = None,
    ) -> Run:
        """Without `generate`, the response has no output, and is there only to be continued.

        `unstored` has the items of responses that only the client's connection remembers.
        """
        has_reached_intake.set(True)
        try:
            return await self._prepare(submission, grant, generate, unstored)
        except ApiError as error:
            asked = submission.request, submission.items
            await Recording.of_request(self.services, grant, *asked).note_refusal(error)
            raise

    async def _prepare(
        self, submission: Submission, grant: Grant, generate: bool, unstored: Unstored | None
    ) -> Run:
        services, tenant, request = self.services, grant.tenant, submission.request
        _refuse_contradictions(request)
        tab = await self._admit(submission, grant)
        declared = await offload(services.tool_cache.toolset, submission.tools)
        inputs = await resolved(services.store, tenant, submission.items)
        work: Work = respond
        if inputs and isinstance(inputs[-1], CompactionTrigger):
            inputs.pop()  # It is a request, and no part of the history.
            work = compaction.compact
        work = work if generate else _nothing
        asked = _Asked(request, submission.extras, tab, declared, inputs, work)
        if not (declared.servers and work is respond and submission.sent):
            return await self._build(asked, unstored, None)
        current = await self._tries.begin(tenant, submission.sent, request, inputs)
        ledger = Ledger(services, self._tries, tenant, current)
        try:
            await ledger.load()
            return await self._build(asked, unstored, ledger)
        except BaseException:
            await ledger.close()
            raise

    async def count_tokens(self, submission: Submission, grant: Grant) -> int:
        run = await self.prepare(_without_effects(submission), grant)
        return await run.perform(lambda: count_input_tokens(run.context))

    async def compact(self, submission: Submission, grant: Grant) -> Response:
        """Returns a response whose output can stand in place of the whole history."""
        items = [one for one in submission.items if not isinstance(one, CompactionTrigger)]
        submission = submission._replace(items=[*items, CompactionTrigger()])
        run = await self.prepare(_without_effects(submission), grant)
        await run.perform(lambda: compaction.compact(run.context))
        kept = spell_out(list(map(replace, compaction.items_to_keep(run.given))), run.response.id)
        return replace(
            run.response, output=kept + run.response.output, usage=run.context.writer.usage
        )

    async def _admit(self, submission: Submission, grant: Grant) -> Tab:
        try:
            return await self.admit(grant, submission.request.model)
        except RateLimited:
            # A glance, since a key over its limit must not get its tools compiled.
            if submission.sent and b"mcp" in submission.tools.source:
                await self._tries.refuse(grant.tenant, submission.sent)
            raise

    async def _build(self, asked: _Asked, unstored: Unstored | None, ledger: Ledger | None) -> Run:
        services, (request, extras, tab, declared, inputs, work) = self.services, asked
        grant, tenant, is_over = tab.grant, tab.grant.tenant, bool(ledger and ledger.was_finished)
        route, seal = tab.route(), services.seal_for(tenant)
        response = new_response(request, route.model, declared.echo)
        is_stored = response.store and (not ledger or ledger.needs_storing)
        if unstored and request.previous_response_id in unstored:
            origin, inputs = Origin(), unstored[request.previous_response_id] + inputs
            earlier: list[Item] = []
        else:
            origin, earlier = await self._earlier(request, tenant, will_write=is_stored)
        stale: list[Item] = []
        if ledger:
            ledger.adopt(response)
            if ledger.was_begun:
                work = ledger.resume
                if origin.conversation_id and is_stored:
                    earlier, stale = _without_own(earlier, inputs, response.id)
        given, offers_programs = earlier + inputs, route.programs != "asked"
        if is_over:
            transcript = Transcript(())
        else:
            transcript = await self._transcript(asked, earlier, inputs, offers_programs)
        if not (transcript.visible or request.instructions or is_over or work is _nothing):
            raise missing_parameter("input")
        servers = {
            label: await services.mcp_servers.resolve(spec, param, grant)
            for label, (spec, param) in declared.servers.items()
        }
        writer = EventWriter(
            response,
            streaming=bool(request.stream),
            on_done=_ignore if is_over else transcript.add,
            seal_reasoning=partial(_sealed, seal),
        )
        progress = Progress(response)
        context = Context(
            services=services,
            request=request,
            extras=extras,
            tenant=tenant,
            seal=seal,
            route=route,
            declared=declared,
            servers=servers,
            text_schema=await offload(_text_schema, request),
            transcript=transcript,
            writer=writer,
            watcher=progress,
            tab=tab,
            has_key=grant is not KEYLESS,
            ledger=ledger,
        )
        await context.load_catalog()
        if offers_programs and not _knows_programs(context, given):
            writer.hide_programs()
        check(context)
        entry = Entry(
            tenant,
            response,
            origin,
            inputs,
            context.timeline,
            () if origin.previous_id else earlier,
        )
        record = Record(context, progress, entry, self._keeper, stale) if is_stored else None
        recording = None if is_over or work is _nothing else Recording(services, grant, entry)
        if ledger:
            ledger.record = record
        return Run(context, progress, tab, work, given, record, recording, ledger)

    async def _transcript(
        self, asked: _Asked, earlier: list[Item], inputs: list[Item], offers_programs: bool
    ) -> Transcript:
        services, tenant, history = self.services, asked.tab.grant.tenant, earlier + inputs
        if asked.declared.has_programs or offers_programs:
            previous_id, may_go_on = asked.request.previous_response_id, _lets_programs_go_on(asked)
            if may_go_on and (
                paused := services.paused.resume(
                    tenant, previous_id, earlier, inputs, asked.declared
                )
            ):
                return paused
            lockers = services.program_lockers(tenant)
            history = await dropped.restored(history, lockers, may_go_on=may_go_on)
        return await offload(Transcript, history)

    async def _earlier(
        self, request: Request, tenant: str, *, will_write: bool
    ) -> tuple[Origin, list[Item]]:
        store = self.services.store
        if previous_id := request.previous_response_id:
            return Origin(previous_id), await store.chains.history(tenant, previous_id)
        if conversation_id := request.conversation_id:
            _, size, is_in_use = await store.conversations.state(tenant, conversation_id)
            if is_in_use and will_write:
                raise conversation_locked()
            items = await store.conversations.items(conversation_id, size)
            return Origin(None, conversation_id, size), items
        return Origin(), []


def _refuse_contradictions(request: Request) -> None:
    if request.conversation and request.previous_response_id:
        message = "Give either 'conversation' or 'previous_response_id', not both."
        raise InvalidRequest(message, param="conversation", code="mutually_exclusive_parameters")
    if request.background and request.store is False:
        message = "A background response is kept in the store, so it needs 'store': true."
        raise InvalidRequest(message, param="store", code="unsupported_value")


def _lets_programs_go_on(asked: _Asked) -> bool:
    """A client takes a kept program's calls for the model's, so its `tool_choice` binds them."""
    choice = asked.request.tool_choice
    kind = choice.type if isinstance(choice, ToolSelector) else choice
    leaves_room = kind in (None, "auto", "required", "allowed_tools")
    return asked.work is not compaction.compact and (asked.declared.has_programs or leaves_room)


def _knows_programs(context: Context, given: list[Item]) -> bool:
    asks = context.catalog.inventory.asks_for_programs
    return asks or any(isinstance(item, Program) for item in given)


def _without_own(
    items: list[Item], inputs: list[Item], response_id: str
) -> tuple[list[Item], list[Item]]:
    """Parts a conversation into what others put there, and what earlier tries did."""
    named = {item.id for item in inputs}
    parts: tuple[list[Item], list[Item]] = [], []
    for item in items:
        parts[item.id in named or response_id_in(item.id or "") == response_id].append(item)
    return parts


def _ignore(item: Item) -> None:
    pass


async def _nothing(context: Context) -> None:
    pass


def _without_effects(submission: Submission) -> Submission:
    request = replace(submission.request, store=False, stream=False, background=False)
    return submission._replace(request=request, sent=None)


def _sealed(seal: Seal, reasoning: str) -> str:
    return seal_thought(Thought(reasoning), seal)


def _text_schema(request: Request) -> Schema | None:
    wanted = request.json_format
    if isinstance(wanted, JsonSchemaFormat):
        owner = f"format '{wanted.name}'"
        return compile_schema(
            wanted.schema, owner, "text.format.schema", lax=wanted.strict is False
        )
    return ANY_OBJECT if wanted else None
