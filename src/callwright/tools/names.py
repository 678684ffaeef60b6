"""The names by which models and programs know tools."""

import hashlib
import re
from collections.abc import Container, Iterable

SEARCH_TOOLS = "search_tools"
BUILT_IN = "callwright:built-in"  # The namespace of Callwright's own tools, which no name shows.

_LEGAL = re.compile(r"[A-Za-z0-9_-]{1,64}")
# What models and servers' parsers leave around a name, as in `functions.ls:0<|end|>`.
_BEFORE = re.compile(
    r"\W*+(?:to=)?(?:(?:functions?|tools?|default_api|api)(?:[.:/=]++|__))*+", re.I
)
_AFTER = re.compile(r"(?:</\w{1,32}>){1,4}\Z|(?:<\||[(\n]|:\d++$).*", re.DOTALL)
_ARGUMENTS = re.compile(r"\(\s*+[^)]|[{=]")
_SEPARATORS = re.compile(r"[\W_]+")


def qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}__{name}" if namespace else name


def alias(namespace: str | None, name: str, taken: Container[str] = ()) -> str:
    """A name that every upstream accepts, and that is the same in every request."""
    if namespace == BUILT_IN:
        return name
    plain = qualified(namespace, name)
    if _LEGAL.fullmatch(plain) and plain not in taken:
        return plain
    digest = hashlib.sha256(repr((namespace, name)).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', plain)[:55]}_{digest}"


class Spellings:
    """Finds the tool that a name means, despite its case, its separators or a missing prefix."""

    def __init__(self, tools: Iterable[tuple[str, Iterable[str]]]) -> None:
        """Each tool is its alias, and the other names that it has."""
        self._aliases: set[str] = set()
        self._by_alias: dict[str, set[str]] = {}
        self._by_other: dict[str, set[str]] = {}
        for known_as, others in tools:
            self._aliases.add(known_as)
            self._by_alias.setdefault(_letters(known_as), set()).add(known_as)
            for other in others:
                self._by_other.setdefault(_letters(other), set()).add(known_as)

    def meant_by(self, name: str) -> str:
        """The alias of the one tool that fits, or else the name as it is."""
        whole = _AFTER.sub(_kept, name.strip())
        for written in (name, whole, _BEFORE.sub("", whole, count=1)):
            if written in self._aliases:
                return written
            letters = _letters(written)
            if letters and (fitting := self._by_alias.get(letters) or self._by_other.get(letters)):
                return next(iter(fitting)) if len(fitting) == 1 else name
        return name


def _kept(after: re.Match[str]) -> str:
    """Arguments that have slipped into the name are no debris: the call would lack them."""
    return after[0] if _ARGUMENTS.search(after[0]) else ""


def _letters(name: str) -> str:
    return _SEPARATORS.sub("", name).casefold()
