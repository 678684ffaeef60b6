"""Embeddings, which are passed on under the same rights, limits and routes as a response."""

from typing import Any

import msgspec
from msgspec import Struct

from callwright.config.rights import Grant
from callwright.errors import InvalidRequest, UpstreamError
from callwright.loop.transcript.window import estimated_tokens
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.ids import new_id
from callwright.protocol.model import Thought
from callwright.protocol.response import MOST_TOKENS
from callwright.runs.intake import Runs


class _Usage(Struct):
    prompt_tokens: int | None = None


class _Reply(Struct):
    data: msgspec.Raw
    usage: _Usage | None = None


_REPLY = msgspec.json.Decoder(_Reply, strict=False)


async def embed(runs: Runs, grant: Grant, model: str, fields: dict[str, Any]) -> bytes:
    """Returns the JSON that the model's server sent."""
    services, tab = runs.services, await runs.admit(grant, model)
    quotas, slot = services.quotas, new_id("emb")
    route = services.router.route(model)
    if route.embed is None:
        message = "The model that Callwright runs itself makes no embeddings. Name an upstream's."
        raise InvalidRequest(message, param="model", code="unsupported_value")
    cache_salt = services.seal_for(grant.tenant).cache_salt
    try:
        await quotas.take_slot(grant, slot)
        reply = await route.embed(fields | {"model": route.model}, cache_salt)
    finally:
        await quotas.free_slot(slot)
    try:
        usage = _REPLY.decode(reply).usage or _Usage()
    except DECODE_FAULTS as fault:
        raise UpstreamError(f"The upstream sent what is no list of embeddings ({fault}).") from None
    read = usage.prompt_tokens or 0
    if not 0 < read <= MOST_TOKENS:
        read = estimated_tokens([Thought(encode(fields["input"]))])
    tab.add(route.model, read, 0)
    return reply
