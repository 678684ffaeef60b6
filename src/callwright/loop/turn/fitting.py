"""Takes a response's model turns, and makes the history fit: by compaction or by truncation."""

from callwright.concurrency.offload import offload
from callwright.errors import InvalidRequest
from callwright.loop import compaction
from callwright.loop.context import Context
from callwright.loop.transcript.history import seal_thought
from callwright.loop.transcript.window import is_overflow, truncated
from callwright.loop.turn.building import history_of, requested_turn, tokens_left
from callwright.loop.turn.judging import TurnJudge, TurnResult
from callwright.protocol.items import Reasoning
from callwright.protocol.model import HistoryItem, Thought
from callwright.tools.offer import Offer
from callwright.upstreams.interface import Budget

# How much of the history each try keeps under `truncation: auto`. No server says what would fit.
_SHARES = (1, 0.7, 0.4, 0.15, 0)


class Turns:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._overflows = 0
        self.taken = 0

    async def take(self, offer: Offer) -> TurnResult:
        context = self._context
        self.taken += 1
        take = self._take_or_compact if context.request.context_management else self._take_or_cut
        result = await take(offer, await offload(history_of, context))
        if result.signature and result.calls:
            sealed = seal_thought(Thought(signature=result.signature), context.seal)
            context.writer.add(Reasoning(summary=[], encrypted_content=sealed))
        return result

    async def _take_or_compact(self, offer: Offer, history: list[HistoryItem]) -> TurnResult:
        """A small model's context may end before the threshold, which then counts as passed."""
        context = self._context
        if not compaction.is_due(context.request, history):
            try:
                return await self._take_or_cut(offer, history)
            except InvalidRequest as error:
                if not (is_overflow(error) and compaction.would_help(history)):
                    raise
        await compaction.compact(context)
        if tokens_left(context) == 0:
            return TurnResult(cut_off="max_output_tokens")
        return await self._take_or_cut(offer, history_of(context))

    async def _take_or_cut(self, offer: Offer, history: list[HistoryItem]) -> TurnResult:
        context, budget = self._context, Budget()
        kept = truncated(history, _SHARES[self._overflows]) if self._overflows else history
        while True:
            judge = TurnJudge(context, offer)
            try:
                return await judge.take(requested_turn(context, kept, offer), budget)
            except InvalidRequest as error:
                # Another try, with less history, would say again what the client has heard.
                may_retry = budget.left and not judge.has_spoken
                if not (may_retry and context.request.truncation == "auto" and is_overflow(error)):
                    raise
                tried = len(kept)
                while len(kept) == tried:
                    if self._overflows == len(_SHARES) - 1:
                        raise
                    self._overflows += 1
                    kept = truncated(history, _SHARES[self._overflows])
