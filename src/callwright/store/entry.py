"""All that is stored of a response."""

from collections.abc import Sequence
from typing import NamedTuple

from callwright.protocol.items import Item
from callwright.protocol.response import Response
from callwright.telemetry.timeline import Timeline

RECORDED = " recorded "  # No tenant's name starts with a space.


class Origin(NamedTuple):
    """Where the history before a response's own input is kept."""

    previous_id: str | None = None
    conversation_id: str | None = None
    conversation_size: int = 0


class Entry(NamedTuple):
    tenant: str
    response: Response
    origin: Origin
    inputs: list[Item]
    timeline: Timeline
    earlier: Sequence[Item] = ()  # What precedes the inputs, apart from a chain. It is not stored.
    is_recording: bool = False  # Then only the inspector has it.

    @property
    def owner(self) -> str:
        """The tenant of its row. A recording has one that no query of the API can name."""
        return RECORDED + self.tenant if self.is_recording else self.tenant
