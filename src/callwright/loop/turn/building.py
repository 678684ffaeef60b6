"""The one place where a turn is built: from the request, the history and the tools on offer."""

from msgspec.structs import replace

from callwright.loop import listings
from callwright.loop.context import Context
from callwright.loop.transcript.history import history_for_model, without_earlier_thoughts
from callwright.protocol.encoding import encode
from callwright.protocol.model import RUN_PROGRAM, HistoryItem, Sampling, Turn
from callwright.protocol.request import JsonFormat, JsonSchemaFormat
from callwright.protocol.response import Response
from callwright.tools.offer import Offer

_MARK_DIGITS = 10
_NO_WEB_SEARCH = "You cannot search the web."
_VERBOSITY = {"low": "Keep your answers brief.", "high": "Answer thoroughly and in detail."}


def history_of(context: Context) -> list[HistoryItem]:
    history = history_for_model(context.transcript.visible, context.catalog, context.seal)
    options = context.request.reasoning
    forgets = options and options.context == "current_turn"
    return without_earlier_thoughts(history) if forgets else history


def tokens_left(context: Context) -> int | None:
    allowed, used = context.request.max_output_tokens, context.writer.usage
    return None if allowed is None else max(0, allowed - used.output_tokens)


def plain_turn(context: Context, history: list[HistoryItem]) -> Turn:
    """For words that the client will not read, so without its tools, its format or its sampling."""
    return Turn(
        model=context.route.model,
        instructions=context.request.instructions,
        history=history,
        cache_salt=context.seal.cache_salt,
        tenant_mark=context.seal.sign("prompt mark")[:_MARK_DIGITS] if context.has_key else None,
    )


def requested_turn(context: Context, history: list[HistoryItem], offer: Offer) -> Turn:
    request, catalog = context.request, context.catalog
    effort = request.reasoning.effort if request.reasoning else None
    return replace(
        plain_turn(context, history),
        instructions=_instructions(context, can_search=not catalog.inventory.lacks_web_search),
        functions=offer.functions,
        withheld=() if offer.functions else catalog.direct_functions,
        program_tools=catalog.program_tools if RUN_PROGRAM in offer.tools else None,
        programs_first=context.route.programs == "first" and RUN_PROGRAM in offer.tools,
        must_call=offer.must_call,
        forced_name=offer.forced_name,
        parallel=request.parallel_tool_calls is not False,
        format=None if offer.must_call else _format(context),
        sampling=Sampling(
            max_tokens=tokens_left(context),
            temperature=request.temperature,
            top_p=request.top_p,
            presence_penalty=request.presence_penalty,
            frequency_penalty=request.frequency_penalty,
            reasoning_effort=context.transcript.effort or effort,
            top_logprobs=request.logprobs_wanted,
            stop=context.extras.stop,
            server_fields=context.extras.server_fields,
        ),
        stream=bool(request.stream),
    )


def _format(context: Context) -> JsonFormat | None:
    wanted = context.request.json_format
    if isinstance(wanted, JsonSchemaFormat) and context.text_schema:
        return replace(wanted, schema=context.text_schema.source)
    return wanted


def echo_sampling(response: Response, used: Sampling) -> None:
    """A response must not echo a setting that its model never got."""
    response.reasoning = replace(response.reasoning, effort=used.reasoning_effort)
    response.temperature = 1 if used.temperature is None else used.temperature
    response.top_p = 1 if used.top_p is None else used.top_p
    response.presence_penalty = used.presence_penalty or 0
    response.frequency_penalty = used.frequency_penalty or 0


def _instructions(context: Context, *, can_search: bool) -> str:
    """A grammar only limits a model, so the format is also said in words."""
    request = context.request
    paragraphs = [request.instructions, None if can_search else _NO_WEB_SEARCH]
    if context.servers:
        paragraphs += listings.instructions(context)
    if request.text:
        paragraphs.append(_VERBOSITY.get(request.text.verbosity or ""))
    wanted = request.json_format
    if isinstance(wanted, JsonSchemaFormat):
        paragraphs.append(f"Answer only with JSON that fits this schema: {encode(wanted.schema)}")
        paragraphs.append(wanted.description)
    elif wanted:
        paragraphs.append("Answer only with a JSON object.")
    return "\n\n".join(filter(None, paragraphs))
