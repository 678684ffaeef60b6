"""The life of a response: check the request, run the loop, store the result, and only then say so.

A fault before the model has begun is an error of the request. Later, it is a `failed` response
that keeps the items so far.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from callwright.config import Limits
from callwright.errors import ApiError, InvalidModelOutput
from callwright.loop import Loop
from callwright.programs import Programs
from callwright.protocol.decoding import missing_parameter
from callwright.protocol.items import Item
from callwright.protocol.request import JsonSchemaFormat, Request, decode_input
from callwright.protocol.response import new_response
from callwright.protocol.writer import EventWriter
from callwright.sandbox.pool import Sandbox
from callwright.schema.validate import ANY_OBJECT, Schema, compile_schema
from callwright.seal import Seal
from callwright.store.responses import ResponseStore
from callwright.tools.catalog import Catalogs
from callwright.tools.history import seal_thought
from callwright.tools.offer import make_offer
from callwright.transcript import Transcript
from callwright.upstreams.interface import Thought
from callwright.upstreams.routing import Router

log = logging.getLogger(__name__)

Listener = Callable[[], Awaitable[None]]


class Run:
    def __init__(self, loop: Loop, save: Callable[[], Awaitable[None]] | None) -> None:
        self.writer = loop.writer
        self._loop = loop
        self._save = save
        self._listener: Listener | None = None
        self._has_begun = False

    async def execute(self, listener: Listener | None = None) -> None:
        """Runs to the terminal event. The listener is called whenever events are waiting."""
        self._listener = listener
        writer = self.writer
        try:
            reason = await self._loop.run(self.flush)
            writer.conclude("incomplete" if reason else "completed", reason=reason)
        except (asyncio.CancelledError, ConnectionResetError):
            writer.conclude("cancelled")
            if self._has_begun and self._save:
                await asyncio.shield(self._save())
            raise
        except Exception as fault:
            error = as_api_error(fault)
            if not (self._has_begun or writer.has_output or isinstance(error, InvalidModelOutput)):
                raise error from None
            writer.conclude("failed", error=error)
        try:
            if self._save:
                await self._save()
        except ApiError as error:
            if not (listener and self._has_begun):
                raise
            writer.conclude("failed", error=error)
        writer.announce_end()

    async def flush(self) -> None:
        self._has_begun = True
        if self._listener:
            await self._listener()


@dataclass(slots=True)
class Runs:
    router: Router
    store: ResponseStore
    sandbox: Sandbox
    catalogs: Catalogs
    seal_for: Callable[[str], Seal]
    limits: Limits

    async def prepare(self, request: Request, tenant: str) -> Run:
        """Raises for all that can be known to be wrong before a model is asked."""
        catalog = self.catalogs.of(request.tools)
        make_offer(catalog, request.tool_choice, binding=True)
        inputs = decode_input(request.input)
        transcript = Transcript(await self._earlier_items(request, tenant) + inputs)
        if not transcript.visible and not request.instructions:
            raise missing_parameter("input")
        seal = self.seal_for(tenant)
        programs = Programs(self.sandbox, seal)
        for program in transcript.open_programs.values():
            programs.verify(program.item)
        route = self.router.route(request.model)
        response = new_response(request, route.model, catalog.echo)
        wants_sealed = "reasoning.encrypted_content" in (request.include or ())
        writer = EventWriter(
            response,
            streaming=bool(request.stream),
            on_done=transcript.add,
            seal_reasoning=(lambda text: seal_thought(Thought(text), seal))
            if wants_sealed
            else None,
        )
        schema = _text_schema(request)
        loop = Loop(
            request, route, catalog, schema, transcript, writer, programs, seal, self.limits
        )
        save = partial(self.store.save, tenant, response, inputs)
        return Run(loop, save if response.store else None)

    async def _earlier_items(self, request: Request, tenant: str) -> list[Item]:
        if request.previous_response_id is None:
            return []
        return await self.store.history(tenant, request.previous_response_id)


def as_api_error(fault: Exception) -> ApiError:
    if isinstance(fault, ApiError):
        return fault
    log.error("Unexpected fault", exc_info=fault)
    return ApiError("Callwright met an internal fault. The server's log has the details.")


def _text_schema(request: Request) -> Schema | None:
    wanted = request.json_format
    if isinstance(wanted, JsonSchemaFormat):
        return compile_schema(wanted.schema, f"format '{wanted.name}'", "text.format.schema")
    return ANY_OBJECT if wanted else None
