"""How far a script has come with a request, and which tools could take it further."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from callwright.protocol.model import Sketch
from callwright.protocol.scripts import SHOWS
from callwright.protocol.words import HAS_A_CONDITION, stems_of

IS_A_FAULT = re.compile(r'\W*err(?:or)?\b|.{0,80}(?:"error"\s*:\s*"|not found|no such)', re.I)
_IS_NO_PLAIN_ORDER = re.compile(
    r"\A\W*(?:who|what|wh\w+|how|is|are|was|has|have|did|does|should|tell|show)\b"
    r"|n['\u2019]t\b|\b(?:not|never|no|without|only|when|once|after|before|until|whether)\b",
    re.IGNORECASE,
)


class Standing(NamedTuple):
    request: str
    script: str  # All that has run for it, with the values.
    stalls: int
    tools: Sequence[Sketch]
    aim: Sketch | None

    def open_aim(self) -> Sketch | None:
        """The aim, if the model may be led to it: to a change, only by a plain order."""
        aim = self.aim
        if not aim or self._has_run(aim) or HAS_A_CONDITION.search(self.request):
            return None
        is_named = stems_of(self.request) & (aim.gives | aim.mentions)
        is_ordered = is_named and not _IS_NO_PLAIN_ORDER.search(self.request)
        is_asked = not aim.changes and self.request.rstrip().endswith("?")
        return aim if aim.reads or is_ordered or is_asked else None

    def untried(self) -> list[Sketch]:
        return [one for one in self.tools if not (one.changes or self._has_run(one))]

    def sources(self, key: str, callers: Sequence[str]) -> list[Sketch]:
        """The untried tools that are likeliest to give the value of `key`, which `callers` take."""
        wanted, subject = stems_of(key), stems_of(" ".join(callers))

        def likelihood(one: Sketch) -> tuple[int, ...]:
            said = one.gives | one.mentions
            return len(wanted & one.gives), len(wanted & one.mentions), len(subject & said)

        able = [
            one
            for one in self.untried()
            if not (wanted and wanted <= one.needs) and _callee(one) not in callers
        ]
        best = max(map(likelihood, able), default=None)
        return [one for one in able if likelihood(one) == best]

    def _has_run(self, tool: Sketch) -> bool:
        """Whether a call of it gave something other than a fault."""
        if f"{_callee(tool)}(" not in self.script:
            return False
        with_value = rf"(?m)\b{re.escape(_callee(tool))}\((?s:.*?)^{SHOWS} (.*)"
        return not all(map(IS_A_FAULT.match, re.findall(with_value, self.script)))


def _callee(tool: Sketch) -> str:
    return tool.path.rpartition(".")[2]
