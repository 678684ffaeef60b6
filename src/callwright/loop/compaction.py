"""Compaction: the model sums up the history, and from then on reads the summary in its place."""

from contextlib import aclosing

from callwright.errors import InvalidModelOutput, InvalidRequest
from callwright.loop.context import Context
from callwright.protocol.items import Compaction, Item, Message, ToolSearchCall
from callwright.protocol.request import Request
from callwright.transcript.history import history_for_model
from callwright.transcript.pending import ToolNews
from callwright.transcript.summaries import Summary, kept_verbatim
from callwright.transcript.window import estimated_tokens, exchanges, is_overflow
from callwright.upstreams.interface import Budget, Finish, HistoryItem, Sampling, Text, Turn

_DEFAULT_THRESHOLD = 100_000
_SUMMARISE = (
    "The conversation above will now be replaced by your summary of it. Write that summary for a "
    "colleague who must carry on: what the user wants, what was decided, which tool calls were "
    "made and what came of them, and what is left to do. Keep names, ids, paths and numbers exact. "
    "Write only the summary."
)


def is_due(request: Request, history: list[HistoryItem]) -> bool:
    rules = request.context_management or ()
    threshold = min(rule.compact_threshold or _DEFAULT_THRESHOLD for rule in rules)
    total = estimated_tokens(history)
    # If what stays is most of it, a summary on every turn would gain nothing.
    return total > threshold and estimated_tokens(kept_verbatim(history)) < 0.75 * total


async def compact(context: Context) -> None:
    transcript = context.transcript
    if transcript.open_programs or transcript.unanswered:
        message = "A paused program or an approved call must finish before a compaction."
        raise InvalidRequest(message, param="input")
    history = history_for_model(transcript.visible, context.catalog, context.seal)
    summary = Summary(await _summarise(context, history), kept_verbatim(history))
    context.writer.add(Compaction(summary.sealed(context.seal)))


def items_to_keep(items: list[Item]) -> list[Item]:
    """What a client sends before the compaction item: the kept messages, and what adds tools."""
    messages = {
        id(one) for one in kept_verbatim([one for one in items if isinstance(one, Message)])
    }
    return [
        one for one in items if id(one) in messages or isinstance(one, ToolNews | ToolSearchCall)
    ]


async def _summarise(context: Context, history: list[HistoryItem]) -> str:
    """A history that the model cannot read at once is summed up in halves."""
    try:
        return await _ask(context, history)
    except InvalidRequest as error:
        parts = exchanges(history)
        if not is_overflow(error) or len(parts) < 3:
            raise
    middle = sum(map(len, parts[: (len(parts) + 1) // 2]))
    earlier = Summary(await _summarise(context, history[:middle]), [])
    return await _summarise(context, [earlier.as_message(), *history[middle:]])


async def _ask(context: Context, history: list[HistoryItem]) -> str:
    turn = Turn(
        model=context.route.model,
        instructions=context.request.instructions,
        history=[*history, Message("user", _SUMMARISE)],
        sampling=Sampling(),
        budget=Budget(),
    )
    pieces, reason = [], None
    with context.timeline.turn(context.writer):
        async with aclosing(context.route.upstream.generate(turn)) as batches:
            for delta in [delta async for batch in batches for delta in batch]:
                if isinstance(delta, Finish):
                    context.writer.usage.add(delta.usage)
                    reason = delta.reason
                elif isinstance(delta, Text) and delta.channel == "output_text":
                    pieces.append(delta.text)
    text = "".join(pieces).strip()
    if not text or reason != "stop":
        raise InvalidModelOutput("The model did not finish a summary, so nothing was compacted.")
    return text
