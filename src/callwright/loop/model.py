"""Puts the transcript before the model, turn by turn, within the request's limits."""

from callwright.errors import InvalidRequest
from callwright.loop import compaction
from callwright.loop.context import Context
from callwright.protocol.items import Reasoning
from callwright.protocol.request import JsonSchemaFormat, Request
from callwright.schema.declarations import literal
from callwright.tools.offer import Offer
from callwright.transcript.history import history_for_model, seal_thought, without_earlier_thoughts
from callwright.transcript.window import is_overflow, truncated
from callwright.turns import ModelTurn, Outcome
from callwright.upstreams.interface import (
    RUN_PROGRAM,
    Budget,
    HistoryItem,
    Sampling,
    Thought,
    Turn,
)

_NO_WEB_SEARCH = "You cannot search the web."
_VERBOSITY = {"low": "Keep your answers brief.", "high": "Answer thoroughly and in detail."}
# How much of the history each try keeps under `truncation: auto`. No server says what would fit.
_SHARES = (1, 0.7, 0.4, 0.15, 0)


class Model:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._overflows = 0
        self.turns = 0

    @property
    def tokens_left(self) -> int | None:
        allowed, used = self._context.request.max_output_tokens, self._context.writer.usage
        return None if allowed is None else max(0, allowed - used.output_tokens)

    async def count_tokens(self, offer: Offer) -> int:
        turn = self._turn(offer, self._history(), Budget())
        return await self._context.route.upstream.count_tokens(turn)

    async def take_turn(self, offer: Offer) -> Outcome:
        context = self._context
        self.turns += 1
        take = (
            self._take_or_compact
            if context.request.context_management
            else self._take_within_context
        )
        outcome = await take(offer, self._history())
        if outcome.signature and outcome.calls:
            sealed = seal_thought(Thought(signature=outcome.signature), context.seal)
            context.writer.add(Reasoning(summary=[], encrypted_content=sealed))
        return outcome

    async def _take_or_compact(self, offer: Offer, history: list[HistoryItem]) -> Outcome:
        """A small model's context may end before the threshold, which then counts as passed."""
        if not compaction.is_due(self._context.request, history):
            try:
                return await self._take_within_context(offer, history)
            except InvalidRequest as error:
                if not (is_overflow(error) and compaction.would_help(history)):
                    raise
        await compaction.compact(self._context)
        if self.tokens_left == 0:
            return Outcome(cut_off="max_output_tokens")
        return await self._take_within_context(offer, self._history())

    async def _take_within_context(self, offer: Offer, history: list[HistoryItem]) -> Outcome:
        budget = Budget()
        kept = truncated(history, _SHARES[self._overflows]) if self._overflows else history
        while True:
            try:
                return await self._take(offer, self._turn(offer, kept, budget))
            except InvalidRequest as error:
                may_cut = self._context.request.truncation == "auto" and budget.left
                if not (may_cut and is_overflow(error)):
                    raise
                tried = len(kept)
                while len(kept) == tried:
                    if self._overflows == len(_SHARES) - 1:
                        raise
                    self._overflows += 1
                    kept = truncated(history, _SHARES[self._overflows])

    async def _take(self, offer: Offer, turn: Turn) -> Outcome:
        context, writer = self._context, self._context.writer
        asked = ModelTurn(
            context.route.upstream,
            turn,
            offer,
            context.catalog,
            context.text_schema,
            writer,
            context.flush,
        )
        with context.timeline.turn(writer) as record:
            record.reasks, record.repairs = asked.faults, asked.repairs
            try:
                return await asked.take()
            finally:
                writer.response.model = turn.model  # A fallback may have answered.

    def _history(self) -> list[HistoryItem]:
        context = self._context
        history = history_for_model(context.transcript.visible, context.catalog, context.seal)
        options = context.request.reasoning
        forgets = options and options.context == "current_turn"
        return without_earlier_thoughts(history) if forgets else history

    def _turn(self, offer: Offer, history: list[HistoryItem], budget: Budget) -> Turn:
        request, catalog = self._context.request, self._context.catalog
        effort = request.reasoning.effort if request.reasoning else None
        return Turn(
            model=self._context.route.model,
            instructions=_instructions(request, can_search=not catalog.inventory.lacks_web_search),
            history=history,
            functions=offer.functions,
            program_tools=catalog.program_tools if RUN_PROGRAM in offer.tools else None,
            must_call=offer.must_call,
            forced_name=offer.forced_name,
            parallel=request.parallel_tool_calls is not False,
            format=None if offer.must_call else request.json_format,
            sampling=Sampling(
                max_tokens=self.tokens_left,
                temperature=request.temperature,
                top_p=request.top_p,
                presence_penalty=request.presence_penalty,
                frequency_penalty=request.frequency_penalty,
                reasoning_effort=self._context.transcript.effort or effort,
                top_logprobs=request.logprobs_wanted,
            ),
            stream=bool(request.stream),
            cache_salt=self._context.seal.cache_salt,
            budget=budget,
        )


def _instructions(request: Request, *, can_search: bool) -> str:
    """A grammar only limits a model, so the format is also said in words."""
    paragraphs = [request.instructions, None if can_search else _NO_WEB_SEARCH]
    if request.text:
        paragraphs.append(_VERBOSITY.get(request.text.verbosity or ""))
    wanted = request.json_format
    if isinstance(wanted, JsonSchemaFormat):
        paragraphs.append(f"Answer only with JSON that fits this schema: {literal(wanted.schema)}")
        paragraphs.append(wanted.description)
    elif wanted:
        paragraphs.append("Answer only with a JSON object.")
    return "\n\n".join(filter(None, paragraphs))
