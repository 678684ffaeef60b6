"""What the server asks of a front end."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from aiohttp import web

from callwright.config.rights import Grant
from callwright.errors import ApiError

Handler = Callable[[web.Request, Grant], Awaitable[web.StreamResponse]]
Operation = tuple[str, str, Handler]  # A method, a path below the base URL, and who serves it.
Admit = Callable[[web.Request], Awaitable[Grant]]  # Checks a request's credential anew.
ErrorBody = Callable[[ApiError], object]


class FrontEnd(NamedTuple):
    operations: Sequence[Operation]
    error_body: ErrorBody  # For every fault on its paths, a refused key included.
    drain: Callable[[], Awaitable[None]] | None = None  # Ends connections that outlast a request.


def also_deployed(path: str, handler: Handler) -> list[Operation]:
    """With Azure's form of the path, whose `deployment` is the name of the model."""
    return [("POST", path, handler), ("POST", f"/deployments/{{deployment:.+}}{path}", handler)]
