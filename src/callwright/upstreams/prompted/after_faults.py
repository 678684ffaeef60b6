"""The nudge after a statement that failed, or was held back."""

import re

from callwright.protocol import scripts
from callwright.protocol.scripts import Stop, comment
from callwright.protocol.words import is_id, stems_of
from callwright.upstreams.prompted.nudges import A_LOOKUP, Nudge, calling, looking_up
from callwright.upstreams.prompted.rows import splitting
from callwright.upstreams.prompted.standing import Standing
from callwright.upstreams.prompted.wording import NO_CHANGE, recalled

_NO_ID = re.compile(r'Invalid arguments for [^:]*: (\w+): "[^"]*" is not of type')
_LEFT_OUT = re.compile(r'Invalid arguments for [^:]*: "(\w+)" is a required property')
_NO_SUCH_TOOL = re.compile(r"There is no tool '([^']*)'\.")
_NO_FIELD = re.compile(r"has no field '(\w+)'")
_ROW_WITHOUT_FIELD = re.compile(r"an object in the result of (\S+) has no field .*? It is: (.*)")
_ROWS_USED = re.compile(r"= ([A-Za-z_][\w.]*)\.(?:filter|map|reduce|sort)\(")
_FIELD = re.compile(r'"([A-Za-z_]\w*)":')
_LIST_FIELD = re.compile(r'"([A-Za-z_]\w*)":\[')
_CALLED = re.compile(r"(\w+)\(")
_KEYWORD = re.compile(r"(?:const|let|for|if|while)\b")
_CALLEE = re.compile(r"[\w.]+(?=\()")
_MOST_LEADS = 2
_SPEAK_FOR_THEMSELVES = (
    *(scripts.NOT_GIVEN, scripts.NOT_ASKED),
    *(scripts.ONLY_ASKED, scripts.ALREADY_DONE),
)


def after_fault(stop: Stop, standing: Standing) -> Nudge:
    fault, stalls = stop.fault, standing.stalls
    if not stop.line:  # It has written only comments.
        return Nudge(lead=A_LOOKUP * (stalls == 1))
    if nudge := _after_doubt(stop, standing):
        return nudge
    if unknown := _NO_SUCH_TOOL.match(fault):
        if len(meant := standing.readers_like(unknown[1])) == 1:
            return calling(meant[0])
        fault = f"{unknown[1]}, which does not exist."
    if fault.startswith("SyntaxError: variable name expected"):  # Such as `export`.
        return Nudge(lead=A_LOOKUP)
    if stalls == 1 and (
        nudge := _joining(stop, standing) or _after_misreading(stop, standing.script)
    ):
        return nudge
    if stalls == _MOST_LEADS and (aim := standing.open_aim()):  # It has lost its way.
        return calling(aim)
    is_misfit = fault.startswith("Invalid arguments") and not _LEFT_OUT.match(fault)
    keyword = _KEYWORD.match(stop.line) or (_CALLEE.match(stop.line) if is_misfit else None)
    remark = comment(f"Avoid {fault}") + comment(NO_CHANGE) * standing.owes_a_change()
    return Nudge(remark, keyword[0] if keyword and stalls < _MOST_LEADS else "")


def _joining(stop: Stop, standing: Standing) -> Nudge | None:
    """It wants a field that the rows lack, and there is a tool for the details of each."""
    row, rows = _ROW_WITHOUT_FIELD.search(stop.fault), _ROWS_USED.search(stop.line)
    if not (row and rows):
        return None
    ids = [key for key in _FIELD.findall(row[2]) if is_id(key)]
    reader = standing.follow_up(" ".join([row[1], *ids]))
    keys = [key for key in ids if reader and stems_of(key) <= reader.needs]
    if not (reader and keys):
        return None
    call = f"{reader.path}({{{reader.only_key}: one.{keys[0]}}})"
    return Nudge(lead=f"const detailed = {rows[1]}.map(one => ({{...one, ...{call}")


def _after_misreading(stop: Stop, script: str) -> Nudge | None:
    """It has called a result's one list by another name, or lost its way in a table of text."""
    misnamed, lists = _NO_FIELD.search(stop.fault), _LIST_FIELD.findall(stop.fault)
    if misnamed and len(lists) == 1 and (use := re.search(rf"\.{misnamed[1]}\.\w+\(", stop.line)):
        return Nudge(lead=f"{stop.line[: use.start()]}.{lists[0]}")
    lead = splitting(script) if stop.fault.startswith(("TypeError", "NaN")) else None
    return Nudge(lead=lead) if lead else None


def _after_doubt(stop: Stop, standing: Standing) -> Nudge | None:
    fault = stop.fault
    misfit = _NO_ID.match(fault)
    if wanted := (misfit if misfit and is_id(misfit[1]) else _filled_into(scripts.LOOK_UP, fault)):
        sources = standing.sources(wanted[1], _CALLED.findall(stop.line))
        if standing.stalls > _MOST_LEADS:
            return Nudge(comment(scripts.NOT_GIVEN.format(wanted[1])))
        return looking_up(wanted[1], sources)
    if (left_out := _LEFT_OUT.match(fault)) and standing.stalls > 1:
        return Nudge(comment(scripts.NOT_GIVEN.format(left_out[1])))
    if lacking := _filled_into(scripts.NOT_FOUND, fault):
        finders = standing.finders(lacking[2])
        absent = Nudge(comment(scripts.NOT_THERE.format(lacking[1])))
        return looking_up(f'"{lacking[1]}"', finders) if finders else absent
    if miscounted := _filled_into(scripts.MISCOUNTED, fault):
        return Nudge(lead=f"const cents = {miscounted[2]} *")
    if mischosen := _filled_into(scripts.MISCHOSEN, fault):  # It may have been right, and insist.
        before, found, _ = stop.line.partition(f' "{mischosen[2]}"')
        return Nudge(comment(fault), before if found else "")
    if fault == scripts.UNCHECKED:
        return Nudge(comment(recalled(standing.request)), "if")
    is_plain = any(_filled_into(one, fault) for one in _SPEAK_FOR_THEMSELVES)
    return Nudge(comment(fault)) if is_plain else None


def _filled_into(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(re.escape(pattern).replace(r"\{\}", "(.*)"), text)
