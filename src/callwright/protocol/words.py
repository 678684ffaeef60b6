"""What English words in a request, or in the names of a tool, suggest."""

import re

READS = {"get", "list", "find", "search", "lookup", "read", "show", "fetch", "query", "describe"}
ONLY_VERBS = {
    *("add", "apply", "approve", "assign", "buy", "cancel", "close", "create", "delete", "disable"),
    *("edit", "enable", "invite", "notify", "publish", "reject", "remove", "rename", "renew"),
    *("reserve", "reset", "restart", "retry", "save", "send", "submit", "update", "write"),
    *("launch", "revoke", "suspend", "upload", "reboot", "purge", "merge", "unlock", "generate"),
}
CHANGES = ONLY_VERBS | {  # These are nouns too.
    *("archive", "book", "change", "charge", "deploy", "issue", "lock", "mark", "move", "order"),
    *("pay", "place", "post", "put", "refund", "request", "schedule", "set", "start", "stop"),
    "transfer",
}
HAS_A_CONDITION = re.compile(r"\b(?:if(?! (?:you|possible|any\b[.?!,]))|unless)\b", re.IGNORECASE)
SPEAKS_OF_TIME = re.compile(
    r"\d[-/.:]\d|\d(?:st|nd|rd|th)\b|day|tomorrow|tonight|week|month|year|\bnow\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDS = {"id", "ref", "uuid", "sku", "code", "number", "num", "no", "key"}
_FILLERS = {"th", "and", "for", "from", "with", "all", "any", "it", "thi", "that", "our", "you"}
_CHARACTERS_READ = 20_000


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name, 0, _CHARACTERS_READ)]


def stems_of(text: str) -> frozenset[str]:
    """Of the words that say what a text or a name is about."""
    words = (word for word in words_of(text) if len(word) > 2 and word not in READS)
    return frozenset(word.removesuffix("s").removesuffix("e")[:6] for word in words) - _FILLERS


def is_id(key: str) -> bool:
    return not _IDS.isdisjoint(word.removesuffix("s") for word in words_of(key)[-1:])


def as_a_whole(value: str | int) -> str:
    return rf"(?<![A-Za-z0-9]){re.escape(str(value))}(?![A-Za-z0-9])"


def holds(text: str, value: str | int, *, exactly: bool = False) -> bool:
    return bool(re.search(as_a_whole(value), text, 0 if exactly else re.IGNORECASE))
