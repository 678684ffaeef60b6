"""How far a script has come with a request, and which tools could take it further."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from callwright.protocol.model import Sketch
from callwright.protocol.words import CHANGES, HAS_A_CONDITION, stems_of, words_of

IS_A_FAULT = re.compile(
    r'\W*err(?:or)?\b(?!")|.{0,80}(?:"error"\s*:\s*"[^"]|not found|no such|denied)', re.I
)
_FIRST_WORD = re.compile(
    r"(?:\A|[.,;:!?] | and )(?:(?:please|can you|could you|would you|now|then) )*([a-z]+)",
    re.IGNORECASE,
)
_SEARCHES = re.compile(r"\A[^(]*\([^)]*(?:name|query)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?]) +|\n")
_IS_NOT_FOR_NOW = re.compile(r"[\"'\u201c:]|\b(?:i|we|myself|later|tomorrow|next|say\w*)\b", re.I)
_HOLDS_BACK = re.compile(
    r"n['\u2019]t\b|\b(?:not|never|no|without|only|when|once|after|before|until|whether)\b",
    re.IGNORECASE,
)


class Standing(NamedTuple):
    request: str
    script: str  # All that has run for it, with the values.
    stalls: int
    tools: Sequence[Sketch]
    aim: Sketch | None
    called: frozenset[str]  # The names of tools.
    answered: frozenset[str]  # Those that gave something other than a fault.

    def open_aim(self) -> Sketch | None:
        """The aim, if the model may be led to it: to a change, only by a plain order."""
        aim = self.aim
        return aim if aim and not self._is_spent(aim) and (aim.reads or self._orders(aim)) else None

    def further_order(self) -> Sketch | None:
        """Once the aim is reached, another change that the request names word for word."""
        if not (self.aim and self.aim.changes and self._is_answered(self.aim)):
            return None
        orders = (one for one in self.tools if one.changes and not self.has_called(one))
        last = _SENTENCE_END.split(self.request.strip())[-1]
        if _IS_NOT_FOR_NOW.search(last) or not self._replace(request=last)._orders(self.aim):
            return None
        named = (one for one in orders if _spelled_out(one).search(last))
        return next((one for one in named if self._orders(one)), None)

    def owes_a_change(self) -> bool:
        is_wanted = self.aim and self.aim.changes
        return bool(is_wanted) and not any(
            not one.reads and self._is_answered(one) for one in self.tools
        )

    def has_called(self, tool: Sketch) -> bool:
        return not self.called.isdisjoint(_names_of(tool))

    def untried(self) -> list[Sketch]:
        return [one for one in self.tools if not (one.changes or self._is_spent(one))]

    def readers_like(self, name: str, *, tried: bool = False) -> list[Sketch]:
        """Those with this name, or else with all its nouns, as `list_users` for `find_user`."""
        readers = [one for one in (self.tools if tried else self.untried()) if one.reads]
        named = [one for one in readers if name in _names_of(one)]
        nouns = stems_of(name)
        return named or [one for one in readers if nouns and nouns == stems_of(_own_name(one))]

    def follow_up(self, words: str) -> Sketch | None:
        """The one untried reader that takes only the id of something that these words name."""
        nouns = stems_of(words)
        able = [one for one in self.untried() if one.reads and one.only_key.isidentifier()]
        fitting = [one for one in able if nouns & (one.needs or stems_of(_own_name(one)))]
        return fitting[0] if len(fitting) == 1 else None

    def may_change(self, name: str) -> bool:
        return any(name in _names_of(one) and not one.reads for one in self.tools)

    def finders(self, key: str) -> list[Sketch]:
        """The untried readers that list what `key` is an id of, or else that search by name."""
        readers, wanted = [one for one in self.untried() if one.reads], stems_of(key)
        listing = [one for one in readers if wanted & (one.gives - one.needs)]
        return listing or [one for one in readers if _SEARCHES.search(one.brief)]

    def sources(self, key: str, callers: Sequence[str]) -> list[Sketch]:
        """The untried tools that are likeliest to give the value of `key`, which `callers` take."""
        wanted, subject = stems_of(key), stems_of(" ".join(callers))

        def likelihood(one: Sketch) -> tuple[int, ...]:
            said = one.gives | one.mentions
            return len(wanted & one.gives), len(wanted & one.mentions), len(subject & said)

        able = [
            one
            for one in self.untried()
            if not (wanted and wanted <= one.needs) and _names_of(one).isdisjoint(callers)
        ]
        best = max(map(likelihood, able), default=None)
        return [one for one in able if likelihood(one) == best]

    def _orders(self, tool: Sketch) -> bool:
        verbs = {*CHANGES, *words_of(_own_name(tool))[:1]}
        is_an_order = not verbs.isdisjoint(_FIRST_WORD.findall(self.request.lower()))
        is_named = bool(stems_of(self.request) & (tool.gives | tool.mentions))
        is_plain = not (_HOLDS_BACK.search(self.request) or HAS_A_CONDITION.search(self.request))
        return is_an_order and is_named and is_plain

    def _is_answered(self, tool: Sketch) -> bool:
        return not self.answered.isdisjoint(_names_of(tool))

    def _is_spent(self, tool: Sketch) -> bool:
        """A change may have had its effect although it failed."""
        return self._is_answered(tool) if tool.reads else self.has_called(tool)


def _spelled_out(tool: Sketch) -> re.Pattern[str]:
    """As "and open a case" for `open_case`."""
    words = " (?:(?:the|an?|my|our) )?".join(words_of(_own_name(tool)))
    return re.compile(rf"\b(?:and|then) {words}\b", re.IGNORECASE)


def _own_name(tool: Sketch) -> str:
    return tool.path.rpartition(".")[2]


def _names_of(tool: Sketch) -> set[str]:
    return {tool.name, *re.findall(r"([\w$-]+)\W*\Z", tool.path)}
