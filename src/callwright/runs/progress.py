"""How far a response has gone, and what follows from that when it ends badly.

Two things cannot be taken back: that the model has begun to answer, and that a tool has run.
"""

from collections.abc import Awaitable, Callable

from callwright.errors import ApiError, InvalidModelOutput
from callwright.protocol.response import Response

Listener = Callable[[], Awaitable[None]]


class Progress:
    def __init__(self, response: Response) -> None:
        self.listener: Listener | None = None
        self._response = response
        self._has_begun = False
        self._has_run_tools = False

    @property
    def is_streamed(self) -> bool:
        return self.listener is not None

    def begin(self) -> None:
        self._has_begun = True

    async def flush(self) -> None:
        self._has_begun = True
        if self.listener:
            await self.listener()

    def note_effect(self) -> None:
        self._has_run_tools = True

    @property
    def is_under_way(self) -> bool:
        """From then on the response exists, and is stored however it ends."""
        return self._has_begun or self._has_run_tools

    def is_refused_by(self, error: ApiError, *, in_saving: bool = False) -> bool:
        """Whether a fault is an HTTP error, on which an SDK retries, or else a `failed` response.

        A response that cannot be saved is worth less, so there only what a client has seen counts.
        """
        if in_saving:
            return not (self._has_run_tools or (self.is_streamed and self._has_begun))
        return not (self.is_under_way or isinstance(error, InvalidModelOutput))

    @property
    def joins_history(self) -> bool:
        """A history that forgot a tool's effect would have the model ask for it again."""
        return self._response.status in ("completed", "incomplete") or self._has_run_tools
