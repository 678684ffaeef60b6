"""The names by which models and programs know tools."""

import hashlib
import re
from collections.abc import Container

SEARCH_TOOLS = "search_tools"
BUILT_IN = "callwright:built-in"  # The namespace of Callwright's own tools, which no name shows.

_LEGAL = re.compile(r"[A-Za-z0-9_-]{1,64}")


def qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}__{name}" if namespace else name


def mcp_name(server_label: str, name: str) -> str:
    return f"mcp__{server_label}__{name}"


def alias(namespace: str | None, name: str, taken: Container[str] = ()) -> str:
    """A name that every upstream accepts, and that is the same in every request."""
    if namespace == BUILT_IN:
        return name
    plain = qualified(namespace, name)
    if _LEGAL.fullmatch(plain) and plain not in taken:
        return plain
    digest = hashlib.sha256(repr((namespace, name)).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', plain)[:55]}_{digest}"
