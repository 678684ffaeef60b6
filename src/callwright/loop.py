"""The loop that writes one response: see what the transcript leaves pending, and do that.

Resuming is the ordinary path. The loop does not know who reads its events, nor which upstream it
has. It returns when the model has answered, or when only the client can go on.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from callwright.config import Limits
from callwright.errors import InvalidModelOutput
from callwright.programs import Programs
from callwright.protocol.ids import inner_call_id, new_call_id
from callwright.protocol.items import Caller, ProgramCaller, ProgramOutput, Reasoning
from callwright.protocol.request import JsonSchemaFormat, Request
from callwright.protocol.response import IncompleteReason
from callwright.protocol.writer import EventWriter
from callwright.schema.declarations import literal
from callwright.schema.validate import Schema
from callwright.seal import Seal
from callwright.tools.catalog import Catalog
from callwright.tools.dispatch import ValidCall
from callwright.tools.history import history_for_model, seal_thought
from callwright.tools.kinds import ClientTool
from callwright.tools.offer import Offer, make_offer
from callwright.transcript import OpenProgram, Transcript
from callwright.turns import ModelTurn, Outcome
from callwright.upstreams.interface import RUN_PROGRAM, Budget, Route, Sampling, Thought, Turn

_NO_WEB_SEARCH = "You cannot search the web."


@dataclass(slots=True)
class Loop:
    request: Request
    route: Route
    catalog: Catalog
    text_schema: Schema | None
    transcript: Transcript
    writer: EventWriter
    programs: Programs
    seal: Seal
    limits: Limits

    async def run(self, flush: Callable[[], Awaitable[None]]) -> IncompleteReason | None:
        """Returns why the response was cut off, if it was."""
        resumes = bool(self.transcript.open_programs)
        turns = 0
        while True:
            for program in list(self.transcript.open_programs.values()):
                await self._advance(program)
            if self.transcript.unanswered:
                return None
            if turns == self.limits.model_turns:
                raise InvalidModelOutput(f"The model had not answered after {turns} turns.")
            if self._tokens_left() == 0:
                return "max_output_tokens"
            if self.writer.response.output:
                await flush()
            outcome = await self._take_turn(flush, binding=not turns and not resumes)
            turns += 1
            if not outcome.calls:
                return outcome.cut_off
            for call in outcome.calls:
                self._dispatch(call, new_call_id(), caller=None)

    async def _advance(self, program: OpenProgram) -> None:
        step = await self.programs.advance(program, self.catalog)
        if isinstance(step, ProgramOutput):
            self.writer.add(step)
            return
        program_id = program.item.call_id
        for ordinal, call in step.items():
            self._dispatch(call, inner_call_id(program_id, ordinal), ProgramCaller(program_id))

    def _dispatch(self, call: ValidCall, call_id: str, caller: Caller | None) -> None:
        if isinstance(call.tool, ClientTool):
            self.writer.add(call.tool.call(call_id, call.payload, caller))
        else:
            self.writer.add(self.programs.new(call.payload))

    async def _take_turn(self, flush: Callable[[], Awaitable[None]], *, binding: bool) -> Outcome:
        offer = make_offer(self.catalog, self.request.tool_choice, binding=binding)
        outcome = await ModelTurn(
            self.route.upstream,
            self._turn(offer),
            offer,
            self.catalog,
            self.text_schema,
            self.writer,
            flush,
        ).take()
        if outcome.signature and outcome.calls:
            sealed = seal_thought(Thought(signature=outcome.signature), self.seal)
            self.writer.add(Reasoning(summary=[], encrypted_content=sealed))
        return outcome

    def _turn(self, offer: Offer) -> Turn:
        request = self.request
        return Turn(
            model=self.route.model,
            instructions=self._instructions(),
            history=history_for_model(self.transcript.visible, self.catalog, self.seal),
            functions=offer.functions,
            program_tools=self.catalog.program_tools if RUN_PROGRAM in offer.tools else None,
            must_call=offer.must_call,
            forced_name=offer.forced_name,
            parallel=request.parallel_tool_calls is not False,
            format=None if offer.must_call else request.json_format,
            sampling=Sampling(
                max_tokens=self._tokens_left(),
                temperature=request.temperature,
                top_p=request.top_p,
                presence_penalty=request.presence_penalty,
                frequency_penalty=request.frequency_penalty,
                reasoning_effort=request.reasoning.effort if request.reasoning else None,
            ),
            stream=bool(request.stream),
            budget=Budget(),
        )

    def _instructions(self) -> str:
        """A grammar only limits a model, so the format is also said in words."""
        paragraphs = [self.request.instructions]
        if self.catalog.lacks_web_search:
            paragraphs.append(_NO_WEB_SEARCH)
        wanted = self.request.json_format
        if isinstance(wanted, JsonSchemaFormat):
            paragraphs.append(
                f"Answer only with JSON that fits this schema: {literal(wanted.schema)}"
            )
            paragraphs.append(wanted.description)
        elif wanted:
            paragraphs.append("Answer only with a JSON object.")
        return "\n\n".join(filter(None, paragraphs))

    def _tokens_left(self) -> int | None:
        allowed = self.request.max_output_tokens
        return None if allowed is None else max(0, allowed - self.writer.usage.output_tokens)
