"""A turn in which the model writes programs as plain code, and reads them back that way.

What never changes comes first, so that the prompt cache holds: the rules, then the examples.
"""

from itertools import takewhile

from msgspec.structs import replace

from callwright.protocol.items import (
    Message,
    images_of,
    text_of,
)
from callwright.protocol.model import RUN_PROGRAM, HistoryItem, Turn
from callwright.upstreams.prompted.examples import EXAMPLES
from callwright.upstreams.prompted.story import Story
from callwright.upstreams.prompted.wording import BEGINNING, GIVE_UP, RULES, WRITE_ONE, with_tools

_MOST_STALLS = 3
_TEMPERATURE_AFTER_A_STALL = 0.7  # A greedy model would write the same program again.


def as_programs(turn: Turn) -> Turn:
    assert turn.program_tools
    names = {one.name for one in turn.program_tools.functions} | {RUN_PROGRAM}
    heading = f"{BEGINNING}\n{with_tools(turn.program_tools.declarations, '').strip()}"
    standing = list(takewhile(_is_standing, turn.history))
    system = [text_of(one.content) for one in standing if isinstance(one, Message)]
    story = Story(turn.history[len(standing) :], names, turn.program_tools.typed)
    corrections = Story(turn.corrections, names, ()).items
    if turn.must_call or story.stalls >= _MOST_STALLS:
        corrections.append(Message("user", WRITE_ONE if turn.must_call else GIVE_UP))
    sampling = turn.sampling
    if story.stalls and not sampling.temperature:
        sampling = replace(sampling, temperature=_TEMPERATURE_AFTER_A_STALL)
    return replace(
        turn,
        instructions="\n\n".join(filter(None, [RULES, turn.instructions, *system])),
        history=[*EXAMPLES, Message("user", heading), *story.items],
        corrections=corrections,
        functions=[one for one in turn.functions if one.name not in names],
        withheld=[one for one in turn.functions if one.name in names],
        must_call=False,
        forced_name=None,
        format=None,
        programs_first=True,
        sampling=sampling,
    )


def _is_standing(item: HistoryItem) -> bool:
    if not isinstance(item, Message):
        return False
    return item.role in ("system", "developer") and not images_of(item.content)
