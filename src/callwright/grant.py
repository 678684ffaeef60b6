"""What the credential of a request entitles it to."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from callwright.errors import InvalidRequest, excerpt


class Grant(Struct, frozen=True):
    """The lists hold names, which may contain `*`. None allows all."""

    tenant: str
    models: Sequence[str] | None = None
    mcp_servers: Sequence[str] | None = None

    def allows_model(self, name: str) -> bool:
        return _is_among(name, self.models)

    def require_model(self, name: str) -> None:
        if not self.allows_model(name):
            raise _forbidden(f"the model '{excerpt(name, 100)}'", "model")

    def require_mcp_server(self, name: str, param: str) -> None:
        """`name` is the host of a server's URL, or its name in the config."""
        if not _is_among(name, self.mcp_servers):
            raise _forbidden(f"the MCP server '{excerpt(name, 100)}'", param)


def _is_among(name: str, patterns: Sequence[str] | None) -> bool:
    return patterns is None or any(fnmatchcase(name, pattern) for pattern in patterns)


def _forbidden(what: str, param: str) -> InvalidRequest:
    return InvalidRequest(
        f"This key may not use {what}.", param=param, code="forbidden", status=403
    )
