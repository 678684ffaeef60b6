"""How a reply is begun after a piece of a script, where a small model would give up or ramble.

It follows the start of a statement far better than it follows advice.
"""

import re
from difflib import get_close_matches
from typing import NamedTuple

from callwright.protocol.items import FunctionCall, FunctionCallOutput, text_of
from callwright.protocol.model import Sketch
from callwright.protocol.scripts import (
    ALREADY_DONE,
    LOOK_UP,
    MISCOUNTED,
    NOT_ASKED,
    NOT_GIVEN,
    ONLY_ASKED,
    SHOWS,
    UNCHECKED,
    Listing,
    Stop,
    comment,
    values_in,
    variable_for,
)
from callwright.protocol.words import is_id, stems_of
from callwright.upstreams.prompted.rows import filter_for
from callwright.upstreams.prompted.standing import IS_A_FAULT, Standing
from callwright.upstreams.prompted.wording import recalled

UNFINISHED = re.compile(
    r"\b(?:pending|queued|running|processing|waiting|busy|in.progress|not.(?:ready|yet))\b",
    re.IGNORECASE,
)
_ASKS_TO_WAIT = re.compile(
    r"\b(?:wait|until|till|poll|(?:once|when) .{1,30}(?:done|ready|finish|complete)\w*)\b",
    re.IGNORECASE,
)
_TITLED_NAME = re.compile(r'"((?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof)\.? )([^"]+)"')
_IS_EMPTY = re.compile(r"\[\]|\A\W*(?:0|no|none|null)\b|\A\W*\Z", re.IGNORECASE)
_NO_ID = re.compile(r'Invalid arguments for [^:]*: (\w+): "[^"]*" is not of type')
_KEEPS_A_RESULT = re.compile(rf"^const (\w+) = [\w.]+\([^()\n]*\);\n{SHOWS} .*\n\Z", re.MULTILINE)
_ONE_TEXT_BEFORE_THE_LAST = re.compile(
    rf'\(\{{\w+: "([^"\d\n]+)"\}}\);\n{SHOWS} (.*)\nconst .*\(\);\n{SHOWS} .*\n\Z'
)
_RECENT_CHARACTERS = 4000
_IS_FOR_MANY = re.compile(r"\b(?:all|any|each|every|whatever|whichever)\b", re.IGNORECASE)
_TEXT_ARGUMENT = re.compile(r'"(\w+)":\s*"([^"]+)"')
_NO_SUCH_TOOL = re.compile(r"There is no tool '([^']*)'")
_CALLED = re.compile(r"(\w+)\(")
_A_LOOKUP = "const found ="
_MOST_LEADS = 2
_MOST_SUGGESTED = 3
_KEYWORD = re.compile(r"(?:const|let|for|if|while)\b")


class Nudge(NamedTuple):
    remark: str = ""  # Comments.
    lead: str = ""  # The start of the next statement.


def nudge_after(
    listing: Listing, ran: list[tuple[FunctionCall, FunctionCallOutput]], standing: Standing
) -> Nudge:
    if listing.stop and listing.stop.fault:
        return _after_stop(listing.stop, standing)
    if standing.stalls:
        return Nudge()
    if not standing.script:  # It has only made up values.
        aim = standing.open_aim()
        return Nudge(lead=_call_of(aim) if aim else _A_LOOKUP)
    nudge = _after_result(ran[-1][0], text_of(ran[-1][1].output), standing) if ran else None
    return nudge or _back_to_the_aim(standing)


def _after_stop(stop: Stop, standing: Standing) -> Nudge:
    fault, stalls = stop.fault, standing.stalls
    if not stop.line:  # It has written only comments.
        return Nudge(lead=_A_LOOKUP * (stalls == 1))
    misfit = _NO_ID.match(fault)
    if wanted := (misfit if misfit and is_id(misfit[1]) else _filled_into(LOOK_UP, fault)):
        sources = standing.sources(wanted[1], _CALLED.findall(stop.line))
        return _looking_up(wanted[1], sources) if stalls <= _MOST_LEADS else Nudge(comment(fault))
    if miscounted := _filled_into(MISCOUNTED, fault):
        return Nudge(lead=f"const cents = {miscounted[2]} *")
    if fault == UNCHECKED:
        return Nudge(comment(recalled(standing.request)), "if")
    if any(_filled_into(one, fault) for one in (NOT_GIVEN, NOT_ASKED, ONLY_ASKED, ALREADY_DONE)):
        return Nudge(comment(fault))
    if unknown := _NO_SUCH_TOOL.match(fault):
        untried = {one.path: one for one in standing.untried() if one.reads}
        if meant := get_close_matches(unknown[1], untried, n=1, cutoff=0.8):
            return Nudge(lead=_call_of(untried[meant[0]]))
    if stalls == _MOST_LEADS and (aim := standing.open_aim()):  # It has lost its way.
        return Nudge(lead=_call_of(aim))
    keyword = _KEYWORD.match(stop.line)
    return Nudge(comment(f"Avoid {fault}"), keyword[0] if keyword and stalls < _MOST_LEADS else "")


def _after_result(call: FunctionCall, result: str, standing: Standing) -> Nudge | None:
    if (titled := _TITLED_NAME.search(call.arguments)) and titled[2] not in result:
        return Nudge(comment(f'Try it without "{titled[1].strip()}".'), _A_LOOKUP)
    if unknown := _still_unknown(standing.script, result):
        return Nudge(comment(f'There is no "{unknown}".'))
    aim = standing.open_aim()
    is_untried = aim and not aim.changes and not standing.has_called(aim)
    if aim and is_untried and _has_strayed(call, result, standing.request):
        return Nudge(lead=_call_of(aim))
    if IS_A_FAULT.match(result):
        read = " ".join(values_in(standing.script)[:-1])
        for key, value in _TEXT_ARGUMENT.findall(call.arguments):
            sources = standing.sources(key, [call.name])
            if value not in read and len(sources) == 1:  # It may be a name, where an id belongs.
                return _looking_up(key, sources)
    elif _ASKS_TO_WAIT.search(standing.request) and UNFINISHED.search(result):
        return Nudge(comment("Not finished yet."), "while")
    elif (kept := _KEEPS_A_RESULT.search(standing.script)) and (
        lead := filter_for(standing.request, kept[1], result)
    ):
        return Nudge(lead=lead)
    return None


def _has_strayed(call: FunctionCall, result: str, request: str) -> bool:
    """It got an error, or looked in vain for what the request does not name."""
    sought = stems_of(" ".join(value for _, value in _TEXT_ARGUMENT.findall(call.arguments)))
    is_in_vain = sought and not sought & stems_of(request) and _IS_EMPTY.search(result)
    return bool(is_in_vain or IS_A_FAULT.match(result))


def _still_unknown(script: str, result: str) -> str | None:
    """A name that a tool has just refused, and that the lookup after it has not found either."""
    refused = _ONE_TEXT_BEFORE_THE_LAST.search(script[-_RECENT_CHARACTERS:])
    if not refused or not IS_A_FAULT.match(refused[2]) or IS_A_FAULT.match(result):
        return None
    return None if stems_of(refused[1]) & stems_of(result) else refused[1]


def _back_to_the_aim(standing: Standing) -> Nudge:
    """After a lookup that found what the request names, it would go on to other lookups."""
    aim, found = standing.open_aim(), "".join(values_in(standing.script)[-1:])
    if not aim or _IS_EMPTY.search(found) or IS_A_FAULT.match(found):
        return Nudge()
    if _IS_FOR_MANY.search(standing.request) or found.count("},{"):
        return Nudge()
    return Nudge(lead=_call_of(aim)) if stems_of(standing.request) & stems_of(found) else Nudge()


def _looking_up(key: str, sources: list[Sketch]) -> Nudge:
    remark = LOOK_UP.format(key)
    if len(sources) == 1 and sources[0].reads:
        return Nudge(comment(remark), _call_of(sources[0]))
    if 0 < len(sources) <= _MOST_SUGGESTED:
        remark += f" Use {' or '.join(one.path for one in sources)}."
    return Nudge(comment(remark), _A_LOOKUP)


def _call_of(tool: Sketch) -> str:
    """It ends before the bracket, which is one token with what follows it."""
    return f"const {variable_for(tool.path)} = {tool.path}"


def _filled_into(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(re.escape(pattern).replace(r"\{\}", "(.*)"), text)
