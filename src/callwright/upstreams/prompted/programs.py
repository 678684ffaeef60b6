"""A turn in which the model writes a script as plain code, and reads it back that way.

What never changes comes first, so that the prompt cache holds: the rules, then the examples.
"""

from itertools import takewhile

from msgspec.structs import replace

from callwright.config.profiles import Profile
from callwright.protocol.days import stated_today
from callwright.protocol.items import Message, images_of, text_of
from callwright.protocol.model import RUN_PROGRAM, HistoryItem, Sampling, Sketch, Turn
from callwright.protocol.scripts import SHOWS
from callwright.upstreams.prompted.examples import examples
from callwright.upstreams.prompted.fences import ProgramReader
from callwright.upstreams.prompted.story import Story
from callwright.upstreams.prompted.wording import GIVE_UP, RULES, STUCK, WRITE_ONE, beginning

_BLIND_CODE = ["\n\nconst ", "\n\n//"]  # It goes on without having seen a result.
_NEW_SCRIPT = ["```js\n", "```javascript"]
_MOST_STALLS = 4
_STALLS_BEFORE_CHANCE = 2  # A greedy model would then write the same statement for ever.
_TEMPERATURE = 0.7


def may_continue(profile: Profile) -> bool:
    return profile.continues_replies and not profile.opens_reasoning


def as_script(turn: Turn, profile: Profile, aim: Sketch | None) -> tuple[Turn, ProgramReader]:
    assert turn.program_tools
    names = {one.name for one in turn.program_tools.functions} | {RUN_PROGRAM}
    standing = list(takewhile(_is_standing, turn.history))
    system = [text_of(one.content) for one in standing if isinstance(one, Message)]
    instructions = "\n\n".join(filter(None, [turn.instructions, *system]))
    continues = may_continue(profile)
    told, sketches = turn.history[len(standing) :], turn.program_tools.sketches
    story = Story(
        told, names, continues, sketches, aim, stated_today(turn.instructions, turn.history)
    )
    corrections = Story(turn.corrections, names, continues=False).items
    is_stuck = story.stalls >= _MOST_STALLS and not turn.must_call
    if turn.must_call or (is_stuck and not story.opening()):
        corrections.append(Message("user", WRITE_ONE if turn.must_call else GIVE_UP))
    if corrections:
        story.close()
    said, lead = story.opening() or ("", "")
    if is_stuck and said and lead is not None:
        said, lead = f"{said}{STUCK}", None
    sampling = turn.sampling
    if story.stalls >= _STALLS_BEFORE_CHANCE and not sampling.temperature:
        sampling = replace(sampling, temperature=_TEMPERATURE)
    if continues:  # Elsewhere `stop` may be refused. The reader drops what follows in any case.
        stops = [*sampling.server_fields.get("stop", ()), f"\n{SHOWS}"]
        stops += _NEW_SCRIPT if lead is None else _BLIND_CODE * bool(said)
        sampling = replace(sampling, server_fields=sampling.server_fields | {"stop": stops})
    heading = beginning(turn.program_tools.declarations, instructions)
    opened = [Message("assistant", f"\n{said}{lead or ''}")] if said else []
    asked = replace(
        turn,
        instructions="\n\n".join(filter(None, [RULES, instructions])),
        history=[*examples(with_aims=continues), Message("user", heading), *story.items, *opened],
        corrections=corrections,
        functions=[one for one in turn.functions if one.name not in names],
        withheld=[one for one in turn.functions if one.name in names],
        continues=bool(said),
        must_call=False,
        forced_name=None,
        format=None,
        programs_first=True,
        sampling=sampling,
    )
    return asked, ProgramReader(
        names,
        takes_any_code=turn.forced_name == RUN_PROGRAM,
        has_script=story.has_script,
        lead=lead if said else None,
    )


def resumed(asked: Turn, written: str, sampling: Sampling) -> Turn:
    """For the rest of a reply that was stopped by mistake, or ended too soon."""
    history = asked.history + asked.corrections
    last = history[-1]
    if asked.continues and isinstance(last, Message):
        history, written = history[:-1], text_of(last.content) + written
    history = [*history, Message("assistant", written)]
    return replace(asked, history=history, corrections=[], continues=True, sampling=sampling)


def _is_standing(item: HistoryItem) -> bool:
    if not isinstance(item, Message):
        return False
    return item.role in ("system", "developer") and not images_of(item.content)
