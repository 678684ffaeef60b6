"""What a model's replies have shown of its server, where no metadata says it.

A prompt can make a model write anything, so each tenant's replies teach only for that tenant.
"""

from dataclasses import dataclass

from cachetools import LRUCache

from callwright.config.spellings import COMMONEST, SPELLINGS
from callwright.protocol.model import Call, Turn

_KEPT = 4096
_SLIPS_OF_A_PARSER = 2  # A server that has a parser still misses a call now and then.


@dataclass(slots=True)
class Habit:
    past_calls: str | None = None  # The spelling in which its calls keep arriving as text.
    opens_reasoning: bool = False
    _slips_left: int = 0

    def note_calls(self, calls: list[Call]) -> None:
        if not calls:
            return
        format = calls[-1].format
        if format is None:
            self.past_calls, self._slips_left = None, _SLIPS_OF_A_PARSER
        elif self._slips_left:
            self._slips_left -= 1
        elif self.past_calls is None:  # The first one stays, and so the prompt's cache holds.
            self.past_calls = format if format in SPELLINGS else COMMONEST


class Habits(LRUCache[tuple[str | None, str], Habit]):
    def __init__(self) -> None:
        super().__init__(_KEPT)

    def __missing__(self, key: tuple[str | None, str]) -> Habit:
        self[key] = habit = Habit()
        return habit

    def of(self, turn: Turn) -> Habit:
        return self[turn.cache_salt, turn.model]
