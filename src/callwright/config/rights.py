"""What the credential of a request entitles it to."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct

from callwright.errors import InvalidRequest, excerpt

MOST_REQUESTS, MOST_TOKENS = 10**7, 10**15

Limit = Annotated[int, Meta(gt=0, le=MOST_REQUESTS)]


class Rights(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The lists hold names, which may contain `*`. None sets no bound."""

    models: Sequence[str] | None = None
    mcp_servers: Sequence[str] | None = None
    requests_per_minute: Limit | None = None
    concurrent_responses: Limit | None = None
    tokens_per_day: Annotated[int, Meta(gt=0, le=MOST_TOKENS)] | None = None


class Grant(Struct, frozen=True):
    tenant: str
    holder: str = ""  # Whose limits the request counts against.
    rights: Rights = Rights()
    key_name: str = ""  # A token has none.

    def allows_model(self, name: str) -> bool:
        return _is_among(name, self.rights.models)

    def require_model(self, name: str) -> None:
        if not self.allows_model(name):
            raise _forbidden(f"the model '{excerpt(name, 100)}'", "model")

    def require_mcp_server(self, name: str, param: str) -> None:
        """`name` is the host of a server's URL, or its name in the config."""
        if not _is_among(name, self.rights.mcp_servers):
            raise _forbidden(f"the MCP server '{excerpt(name, 100)}'", param)


KEYLESS = Grant("default")


def _is_among(name: str, patterns: Sequence[str] | None) -> bool:
    return patterns is None or any(fnmatchcase(name, pattern) for pattern in patterns)


def _forbidden(what: str, param: str) -> InvalidRequest:
    return InvalidRequest(
        f"This key may not use {what}.", param=param, code="forbidden", status=403
    )
