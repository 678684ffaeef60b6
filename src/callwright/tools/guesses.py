"""What the names of a tool and of its parameters suggest. Few tools say any of it outright."""

import re

from callwright.tools.tool import Tool

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDS = {"id", "ref", "uuid", "sku", "code", "number", "key"}
_READS = {"get", "list", "find", "search", "lookup", "read", "show", "fetch", "query", "describe"}
_CHANGES = {
    *("add", "apply", "approve", "archive", "assign", "book", "buy", "cancel", "change", "close"),
    *(
        "charge",
        "create",
        "delete",
        "edit",
        "issue",
        "mark",
        "move",
        "order",
        "pay",
        "post",
        "refund",
    ),
    *("reject", "remove", "rename", "renew", "request", "reserve", "save", "schedule", "send"),
    *("set", "start", "stop", "submit", "transfer", "update", "write"),
}


def is_id(key: str) -> bool:
    return not _IDS.isdisjoint(word.removesuffix("s") for word in _words(key)[-1:])


def only_reads(tool: Tool) -> bool:
    words = _words(tool.own_name)
    return tool.is_read_only or (not _READS.isdisjoint(words) and not changes_something(tool))


def changes_something(tool: Tool) -> bool:
    """By its verb, which stands first, or last after a plural: `cancel_order`, `orders_cancel`."""
    first, *rest = _words(tool.own_name) or [""]
    is_lookup = tool.is_read_only or not _READS.isdisjoint(rest[-1:]) or rest[-1:] == ["status"]
    verb = rest[-1] if rest and first.endswith("s") else first
    return verb in _CHANGES and not is_lookup


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
