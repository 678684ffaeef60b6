"""The nudge after a statement that failed, or was held back."""

import re

from callwright.protocol import scripts
from callwright.protocol.scripts import Stop, comment
from callwright.protocol.words import is_id
from callwright.upstreams.prompted.nudges import A_LOOKUP, Nudge, calling, looking_up, retyping
from callwright.upstreams.prompted.standing import Standing
from callwright.upstreams.prompted.wording import recalled

_NO_ID = re.compile(r'Invalid arguments for [^:]*: (\w+): "[^"]*" is not of type')
_NO_SUCH_TOOL = re.compile(r"There is no tool '([^']*)'\.")
_CALLED = re.compile(r"(\w+)\(")
_KEYWORD = re.compile(r"(?:const|let|for|if|while)\b")
_MOST_LEADS = 2
_SPEAK_FOR_THEMSELVES = (
    *(scripts.NOT_GIVEN, scripts.NOT_ASKED, scripts.NOT_THERE),
    *(scripts.ONLY_ASKED, scripts.ALREADY_DONE, scripts.MISCHOSEN),
)


def after_fault(stop: Stop, standing: Standing) -> Nudge:
    fault, stalls = stop.fault, standing.stalls
    if not stop.line:  # It has written only comments.
        return Nudge(lead=A_LOOKUP * (stalls == 1))
    if nudge := _after_doubt(stop, standing):
        return nudge
    if unknown := _NO_SUCH_TOOL.match(fault):
        meant = standing.readers_like(unknown[1])
        return calling(meant[0]) if len(meant) == 1 else Nudge(comment(unknown[0]))
    if stalls == _MOST_LEADS and (aim := standing.open_aim()):  # It has lost its way.
        return calling(aim)
    keyword = _KEYWORD.match(stop.line)
    return Nudge(comment(f"Avoid {fault}"), keyword[0] if keyword and stalls < _MOST_LEADS else "")


def _after_doubt(stop: Stop, standing: Standing) -> Nudge | None:
    fault = stop.fault
    misfit = _NO_ID.match(fault)
    if wanted := (misfit if misfit and is_id(misfit[1]) else _filled_into(scripts.LOOK_UP, fault)):
        sources = standing.sources(wanted[1], _CALLED.findall(stop.line))
        if standing.stalls > _MOST_LEADS:
            return Nudge(comment(scripts.NOT_GIVEN.format(wanted[1])))
        return looking_up(wanted[1], sources)
    if miscounted := _filled_into(scripts.MISCOUNTED, fault):
        return Nudge(lead=f"const cents = {miscounted[2]} *")
    mischosen = _filled_into(scripts.MISCHOSEN, fault)
    if mischosen and (again := retyping(stop.line, mischosen[2], mischosen[1])):
        return again
    if fault == scripts.UNCHECKED:
        return Nudge(comment(recalled(standing.request)), "if")
    is_plain = any(_filled_into(one, fault) for one in _SPEAK_FOR_THEMSELVES)
    return Nudge(comment(fault)) if is_plain else None


def _filled_into(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(re.escape(pattern).replace(r"\{\}", "(.*)"), text)
