"""A thread is a chain of stored responses. Only its first request has the system and the tools."""

from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from callwright.errors import NotFound, excerpt
from callwright.protocol.items import Tagged
from callwright.store.store import Store

NOT_FOUND = "previous_response_not_found"  # The code that a broken chain has.


class Create(Tagged, tag="create"):
    pass


class Continue(Tagged, tag="continue"):
    previous_message_id: Annotated[str, Meta(max_length=256)]


class Setup(NamedTuple):
    """What a request takes over from the response that it continues."""

    response_id: str
    instructions: str | None
    tools: bytes  # As a response has them.


async def setup_of(thread: Create | Continue | None, store: Store, tenant: str) -> Setup | None:
    if not isinstance(thread, Continue):
        return None
    response_id = f"resp_{thread.previous_message_id.removeprefix('msg_')}"
    try:
        stored = await store.responses.retrieve(tenant, response_id)
    except NotFound:
        message = f"No thread has the message '{excerpt(thread.previous_message_id, 100)}'."
        raise NotFound(message, param="thread", code=NOT_FOUND) from None
    return Setup(response_id, msgspec.json.decode(stored["instructions"]), bytes(stored["tools"]))
