"""Compaction: the model sums up the history, and from then on reads the summary in its place."""

from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from callwright.errors import InvalidModelOutput, InvalidRequest
from callwright.loop.context import Context
from callwright.loop.transcript.history import history_for_model
from callwright.loop.transcript.pending import ToolNews
from callwright.loop.transcript.summaries import Summary, kept_verbatim
from callwright.loop.transcript.window import estimated_tokens, exchanges, is_overflow
from callwright.loop.turn.asking import Reply, ask
from callwright.loop.turn.building import plain_turn
from callwright.loop.turn.corrections import IN_WORDS
from callwright.protocol.items import Compaction, ConfigurationUpdate, Item, Message, ToolSearchCall
from callwright.protocol.model import HistoryItem, Sampling, Turn
from callwright.protocol.request import Request
from callwright.upstreams.interface import Budget, BudgetSpent

_DEFAULT_THRESHOLD = 100_000
_SHORTEST_LIMIT, _LONGEST_LIMIT = 256, 4096
_SUMMARISE = (
    "The conversation above will now be replaced by your summary of it. Write that summary for a "
    "colleague who must carry on: what the user wants, what was decided, which tool calls were "
    "made and what came of them, and what is left to do. Keep names, ids, paths and numbers exact. "
    "Write only the summary, in at most {words} words."
)


def is_due(request: Request, history: list[HistoryItem]) -> bool:
    rules = request.context_management or ()
    threshold = min(rule.compact_threshold or _DEFAULT_THRESHOLD for rule in rules)
    return estimated_tokens(history) > threshold and would_help(history)


def would_help(history: list[HistoryItem]) -> bool:
    """If what stays is most of the history, a summary on every turn would gain nothing."""
    return estimated_tokens(kept_verbatim(history)) < 0.75 * estimated_tokens(history)


async def compact(context: Context) -> None:
    transcript = context.transcript
    if transcript.open_programs or transcript.unanswered:
        message = "A paused program or an approved call must finish before a compaction."
        raise InvalidRequest(message, param="input")
    history = history_for_model(transcript.visible, context.catalog, context.seal)
    summary = Summary(await _summarise(context, exchanges(history)), kept_verbatim(history))
    context.writer.add(Compaction(summary.sealed(context.seal)))


def items_to_keep(items: list[Item]) -> list[Item]:
    """What a client must send before the compaction item, since it changes tools or settings."""
    lasting = ToolNews | ToolSearchCall | ConfigurationUpdate
    return [one for one in items if isinstance(one, lasting)]


async def _summarise(
    context: Context, parts: list[list[HistoryItem]], earlier: str | None = None
) -> str:
    """A history that the model cannot read at once is summed up in halves."""
    opening = [Summary(earlier, []).as_message()] if earlier else []
    try:
        return await _ask(context, [*opening, *chain.from_iterable(parts)])
    except InvalidRequest as error:
        if not is_overflow(error) or len(parts) < 2:
            raise
    middle = len(parts) // 2
    earlier = await _summarise(context, parts[:middle], earlier)
    return await _summarise(context, parts[middle:], earlier)


async def _ask(context: Context, history: list[HistoryItem]) -> str:
    """The summary has a limit, since a small model may go on until its context is full."""
    tokens = min(max(estimated_tokens(history) // 2, _SHORTEST_LIMIT), _LONGEST_LIMIT)
    turn = plain_turn(context, [*history, Message("user", _SUMMARISE.format(words=tokens // 2))])
    turn = replace(turn, sampling=Sampling(max_tokens=tokens))
    with context.timeline.turn(context.writer), suppress(BudgetSpent):
        return await ask(context, turn, Budget(), _SummaryJudge(tokens))
    raise InvalidModelOutput("The model wrote no summary, so nothing was compacted.")


class _SummaryJudge:
    is_for_client = False

    def __init__(self, tokens: int) -> None:
        self._tokens = tokens

    def overhear(self, piece: object) -> None:
        pass

    async def judge(self, turn: Turn, reply: Reply) -> str | Turn:
        # Words beside a call are no summary: a model that is used to tools may try one more.
        text = "" if reply.calls else reply.said("output_text").strip()
        finish, allowed = reply.finish, turn.sampling.max_tokens or 0
        if finish.reason != "length":
            is_whole = text and finish.reason == "stop"
            return text if is_whole else replace(turn, corrections=[Message("user", IN_WORDS)])
        if finish.usage.output_tokens < allowed:
            message = "The model had no room left to finish a summary, so nothing was compacted."
            raise InvalidRequest(message, param="input", code="context_length_exceeded")
        if estimated_tokens([Message("assistant", text)]) >= self._tokens // 2:
            return text
        return replace(turn, sampling=Sampling(max_tokens=allowed * 4))  # It spent them reasoning.
