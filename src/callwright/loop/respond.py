"""The loop: see what the transcript leaves pending, and do that.

Nothing here adds to the transcript by hand: the writer hands it each item that it finishes. So
what one pass writes is what the next finds pending, and resuming is the ordinary path. The loop
ends when the model has answered, or when only the client can go on.
"""

from collections.abc import Sequence

from callwright.concurrency.offload import offload
from callwright.errors import InvalidModelOutput
from callwright.loop import approvals, kept, listings, programs
from callwright.loop.context import Context
from callwright.loop.dispatcher import Dispatcher
from callwright.loop.resuming import rewrite
from callwright.loop.transcript.pending import OpenProgram
from callwright.loop.turn.building import history_of, requested_turn, tokens_left
from callwright.loop.turn.fitting import Turns
from callwright.protocol.ids import inner_call_id
from callwright.protocol.items import (
    FunctionCall,
    FunctionCallOutput,
    Item,
    McpListTools,
    ProgramOutput,
)
from callwright.protocol.response import IncompleteReason
from callwright.tools.offer import make_offer, without_hosted_tools
from callwright.upstreams.interface import count_tokens


def check(context: Context) -> None:
    """Raises for all that can be known to be wrong before any server is asked."""
    for program in context.transcript.open_programs.values():
        programs.verify(context, program.item)
    for approval in context.transcript.open_approvals.values():
        approvals.verify(context, approval.request)
    if not context.servers:
        make_offer(context.catalog, context.request.tool_choice, binding=True)


async def respond(
    context: Context, done: Sequence[Item] = (), planned: Sequence[Item] = ()
) -> IncompleteReason | None:
    """Returns why the response was cut off, if it was.

    A retry gives what earlier tries have written, and the round of calls that they had planned.
    """
    transcript = context.transcript
    turns, dispatcher = Turns(context), Dispatcher(context)
    is_resuming = transcript.open_programs and not context.writer.hides_programs
    binding = not (is_resuming or transcript.open_approvals or planned)
    if context.servers:
        rewrite(context, done)
        await listings.list_tools(context)
    if planned:  # The user's decisions were the first round, so that try has followed them.
        await dispatcher.take_over(list(planned))
    elif transcript.open_approvals or transcript.new_denials:
        await dispatcher.follow_decisions()
    while True:
        if transcript.tool_news:
            await context.load_catalog()
        for program in list(transcript.open_programs.values()):
            await _advance(context, program, dispatcher)
        if transcript.unanswered:
            return None
        if turns.taken == context.services.config.limits.model_turns:
            raise InvalidModelOutput(f"The model had not answered after {turns.taken} turns.")
        if tokens_left(context) == 0:
            return "max_output_tokens"
        offer = make_offer(context.catalog, context.request.tool_choice, binding=binding)
        if _has_news(context):
            await context.watcher.flush()
        result = await turns.take(offer if dispatcher.may_host(1) else without_hosted_tools(offer))
        if not result.calls:
            return result.cut_off
        await dispatcher.dispatch(kept.with_ids(context, result.calls))
        binding = False


async def count_input_tokens(context: Context) -> int:
    await listings.list_tools(context)
    offer = make_offer(context.catalog, context.request.tool_choice, binding=True)
    # Counting runs nothing, so a paused program or an approved call has no result yet.
    history = await offload(history_of, context)
    answered = {one.call_id for one in history if isinstance(one, FunctionCallOutput)}
    calls = [one.call_id for one in history if isinstance(one, FunctionCall)]
    history += [FunctionCallOutput("", call_id=one) for one in calls if one not in answered]
    return await count_tokens(context.route.upstream, requested_turn(context, history, offer))


def _has_news(context: Context) -> bool:
    """Listings alone are no reason to answer an unstreamed request's fault with a 200."""
    output = context.writer.response.output
    return bool(output) and (
        context.watcher.is_streamed or not isinstance(output[-1], McpListTools)
    )


async def _advance(context: Context, program: OpenProgram, dispatcher: Dispatcher) -> None:
    """Runs a program until it ends, or waits for the client."""
    program_id, is_kept = program.item.call_id, context.writer.hides_programs
    advance = kept.advance if is_kept else programs.advance
    one_by_one = is_kept and context.request.parallel_tool_calls is False
    while not program.is_waiting:
        with context.timeline.program(program_id):
            reached = await advance(context, program)
        if not isinstance(reached, ProgramOutput) and not dispatcher.may_run(reached.values()):
            reached = programs.failed(program, "Error: the request's max_tool_calls is reached.")
        if isinstance(reached, ProgramOutput):
            context.writer.add(reached)
            return
        calls = [(inner_call_id(program_id, ordinal), call) for ordinal, call in reached.items()]
        for together in ([one] for one in calls) if one_by_one else [calls]:
            if not program.is_waiting:
                await dispatcher.dispatch(dict(together))
