"""A turn in which the tools are listed in the prompt, and the model writes its calls as JSON."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from callwright.config.profiles import Profile
from callwright.config.spellings import COMMONEST, SPELLINGS
from callwright.protocol.model import Function, Turn
from callwright.upstreams.prompted.choice import list_of_calls
from callwright.upstreams.recovery.past_calls import with_calls_as_text

_CHOOSE = """\
You choose the function calls that fulfil the user's request. Output only a JSON list of calls: \
[{"name": "function_name", "arguments": {"argument": "value"}}]
Never make up an argument.

Functions:
TOOLS"""


def as_text(turn: Turn, profile: Profile) -> Turn:
    """With no tool on offer, and past calls and their results as messages."""
    spelling = SPELLINGS.get(profile.past_calls, SPELLINGS[COMMONEST])
    return replace(
        with_calls_as_text(turn, spelling),
        functions=(),
        withheld=[*turn.functions, *turn.withheld],
        must_call=False,
        forced_name=None,
    )


def as_written_calls(turn: Turn, profile: Profile) -> Turn:
    guide = profile.tool_guide.replace("TOOLS", _as_json(turn.functions))
    return replace(as_text(turn, profile), instructions=_after(guide, turn), format=None)


def as_forced_calls(turn: Turn, profile: Profile) -> Turn:
    options = tuple(one for one in turn.functions if turn.forced_name in (None, one.name))
    return replace(
        as_text(turn, profile),
        instructions=_after(_CHOOSE.replace("TOOLS", _as_json(options)), turn),
        format=list_of_calls(options, parallel=turn.parallel),
        withheld=(),
    )


def _after(guide: str, turn: Turn) -> str:
    return f"{guide}\n\n{turn.instructions}" if turn.instructions else guide


def _as_json(options: Sequence[Function]) -> str:
    declared = (
        {"name": one.name, "description": one.description, "parameters": one.parameters}
        for one in options
    )
    tools = [{"type": "function", "function": one} for one in declared]
    return json.dumps(tools, ensure_ascii=False)
