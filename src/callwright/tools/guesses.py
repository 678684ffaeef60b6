"""Whether a tool reads or changes something, by its words. Few tools say it outright."""

import re

from callwright.protocol.words import READS, words_of
from callwright.tools.tool import Tool

_ONLY_VERBS = {
    *("add", "apply", "approve", "assign", "buy", "cancel", "close", "create", "delete", "disable"),
    *("edit", "enable", "invite", "notify", "publish", "reject", "remove", "rename", "renew"),
    *("reserve", "reset", "restart", "retry", "save", "send", "submit", "update", "write"),
}
_ALSO_NOUNS = {
    *("archive", "book", "change", "charge", "deploy", "issue", "lock", "mark", "move", "order"),
    *("pay", "place", "post", "put", "refund", "request", "schedule", "set", "start", "stop"),
    "transfer",
}
_CHANGES = _ONLY_VERBS | _ALSO_NOUNS
_OPENS_AN_ORDER = re.compile(r"\s*([A-Za-z]+?)s? (?:an?|the|one)\b")


def only_reads(tool: Tool) -> bool:
    words = words_of(tool.own_name)
    return tool.is_read_only or (not READS.isdisjoint(words) and not changes_something(tool))


def changes_something(tool: Tool) -> bool:
    """By its verb: `cancel_order`, `orders_refund`, `order_cancel`, or "Starts a backup."."""
    first, *rest = words_of(tool.own_name) or [""]
    last = rest[-1] if rest else first
    if tool.is_read_only or first in READS or last in (*READS, "status"):
        return False
    described = _OPENS_AN_ORDER.match(tool.function.description)
    return (
        (last if first.endswith("s") else first) in _CHANGES
        or last in _ONLY_VERBS
        or bool(described and described[1].lower() in _CHANGES)
    )
