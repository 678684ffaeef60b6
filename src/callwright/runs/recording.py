"""What is stored only for the inspector: HTTP errors and, with `record_all`, unstored responses.

The API neither retrieves nor continues a recording, and no request fails for want of one.
"""

from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar

from msgspec import Raw

from callwright.config.rights import Grant
from callwright.errors import ApiError
from callwright.loop.services import Services
from callwright.protocol.items import Item, ItemReference
from callwright.protocol.request import Request
from callwright.protocol.response import Response, new_response
from callwright.store.entry import Entry, Origin
from callwright.telemetry.timeline import Timeline

has_reached_intake = ContextVar("has_reached_intake", default=False)

_UNDER_LOAD = (429, 503)  # To record these would add to the load that they shed.


class Recording:
    def __init__(self, services: Services, grant: Grant, entry: Entry) -> None:
        self._store = services.store
        self._quotas = services.quotas
        self._grant = grant
        self._records_all = services.config.record_all
        self._entry = entry

    @classmethod
    def of_request(
        cls,
        services: Services,
        grant: Grant,
        request: Request,
        given: Sequence[Item | ItemReference] = (),
    ) -> "Recording":
        """For one that is refused before it has a response."""
        origin = Origin(request.previous_response_id, request.conversation_id)
        inputs = [item for item in given if not isinstance(item, ItemReference)]
        entry = Entry(grant.tenant, _without_tools(request), origin, inputs, Timeline())
        return cls(services, grant, entry)

    async def note_end(self) -> None:
        if self._records_all and not self._entry.response.store:
            with suppress(ApiError):
                await self._save(self._entry)

    async def note_refusal(self, error: ApiError) -> None:
        """Its client gets no id to delete it by. So only `record_all` keeps what was said."""
        entry, asked = self._entry, self._entry.response
        if error.status in _UNDER_LOAD or not (self._records_all or asked.store):
            return
        user = asked.user or asked.safety_identifier
        response = _without_tools(Request(asked.model, metadata=asked.metadata, user=user))
        response.status, response.error = "failed", error.fields()
        entry.timeline.http_status = error.status
        if self._records_all:
            response.instructions = asked.instructions
        else:
            entry.timeline.forget_quotes()
            entry = entry._replace(inputs=[], earlier=[*entry.earlier, *entry.inputs])
        with suppress(ApiError):
            if await self._quotas.count_error(self._grant):  # Some come before a request's count.
                await self._save(entry._replace(response=response))

    async def _save(self, entry: Entry) -> None:
        store, exists = self._store, None
        entry.timeline.end()
        if conversation_id := entry.origin.conversation_id:  # It must not outlive a deletion.
            await store.conversations.state(entry.tenant, conversation_id)
            exists = store.conversations.measuring(conversation_id)
        await store.responses.save(entry._replace(is_recording=True), exists)


def _without_tools(request: Request) -> Response:
    return new_response(request, request.model, Raw(b"[]"))
