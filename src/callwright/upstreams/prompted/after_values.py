"""The nudge after a statement that has run."""

import re

from callwright.protocol.items import FunctionCall, FunctionCallOutput, text_of
from callwright.protocol.scripts import (
    MORE_PAGES,
    NOT_THERE,
    NOTHING_DONE,
    SHOWS,
    Stop,
    comment,
    values_in,
)
from callwright.protocol.words import holds, stems_of
from callwright.schema.pages import sign_of_more
from callwright.upstreams.prompted.nudges import (
    A_LOOKUP,
    Nudge,
    calling,
    looking_up,
    retyping,
    with_a_new_name,
)
from callwright.upstreams.prompted.rows import filter_for, ids_in, splitting
from callwright.upstreams.prompted.standing import IS_A_FAULT, Standing
from callwright.upstreams.prompted.wording import NO_CHANGE

UNFINISHED = re.compile(
    r"\b(?:pending|queued|running|processing|waiting|busy|in.progress|not.(?:ready|yet))\b"
    r'|"(?:state|status|phase|stage)": ?"\w+ing"|"(?:done|finished|complete|ready)": ?false'
    r'|"(?:code|status)": ?202\b|"(?:progress|percent)\w*": ?\d\d?[,}]',
    re.IGNORECASE,
)
_ASKS_TO_WAIT = re.compile(
    r"\b(?:wait|until|till|poll|(?:once|when) (?:it|that)"
    r"|(?:once|when) .{1,30}(?:done|ready|finish|complete)\w*)\b",
    re.IGNORECASE,
)
_TITLED_NAME = re.compile(r'"((?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof)\.? )([^"]+)"')
_PLACED_NAME = re.compile(r'"[A-Z][^"]{0,60}?( (?:from|at|in) [^"]{1,60})"')
_IS_EMPTY = re.compile(r"\[\]|\A\W*(?:0|no|none|null|undefined)\b|\A\W*\Z", re.IGNORECASE)
_KEEPS_A_RESULT = re.compile(rf"^const (\w+) = [\w.]+\([^()\n]*\);\n{SHOWS} .*\n\Z", re.MULTILINE)
_ONE_TEXT_BEFORE_THE_LAST = re.compile(
    rf'\(\{{\w+: "([^"\d\n]+)"\}}\);\n{SHOWS} (.*)\nconst .*\(\);\n{SHOWS} .*\n\Z'
)
_FOUND_NOTHING = re.compile(rf"\n{SHOWS} (?:undefined|\[\])\n\Z")
_SOUGHT = re.compile(r'\.(?:find|filter)\(.*?(?:===? |includes\()"([^"]+)"')
_LONGEST_SEARCH = 300
_ALTERS_A_NAME = re.compile(r"\d|\A(?:not?|non|partly|partially)\Z")
_TEXT_VALUE = re.compile(r'[:,\[]"([^"\\]{3,80})"(?!:)')
_WATCHING = "let status ="
_RECENT_CHARACTERS = 4000
_IS_FOR_MANY = re.compile(r"\b(?:all|any|each|every|whatever|whichever)\b", re.IGNORECASE)
_ASKS_FOR_A_SUM = re.compile(r"\b(?:total|altogether|average|add up)\b", re.IGNORECASE)
_ASKS_FOR_NEWS = re.compile(
    r"\b(?:tell me|let me know|give me|get me|send me|how|what)\b", re.IGNORECASE
)
_ARGUMENT = re.compile(r'"(\w+)":\s*"?((?<=")[^"]+|\d+)')
_TEXT_ARGUMENT = re.compile(r'"(\w+)":\s*"([^"]+)"')


def after_value(
    ran: list[tuple[FunctionCall, FunctionCallOutput]], stop: Stop | None, standing: Standing
) -> Nudge:
    if standing.stalls:
        return Nudge()
    if not standing.script:  # It has only made up values.
        aim = standing.open_aim()
        return calling(aim) if aim else Nudge(lead=A_LOOKUP)
    if stop and ran and not standing.may_change(name := ran[-1][0].name):
        # A loop was stopped to show its first result. The model would go on with that one alone.
        before, found, _ = stop.line.partition(f"{name}(")
        if found and "=>" in before and not IS_A_FAULT.match(text_of(ran[-1][1].output)):
            return Nudge(lead=before + name)
    nudge = _after_a_search(standing)
    if ran and not nudge:
        nudge = _after_result(ran[-1][0], text_of(ran[-1][1].output), standing)
    if not nudge and (further := standing.further_order()):
        return calling(further)
    if not nudge and standing.script.endswith(f"{NOTHING_DONE}\n") and standing.owes_a_change():
        return Nudge(comment(NO_CHANGE))  # Or it may report what it had meant to do.
    return nudge or _back_to_the_aim(standing)


def _after_a_search(standing: Standing) -> Nudge | None:
    """It has looked through rows for a text that they spell more fully, or that none has."""
    script = standing.script
    shows_all_rows = len(script) <= _RECENT_CHARACTERS and "…" not in script
    if not (shows_all_rows and (end := _FOUND_NOTHING.search(script))):
        return None
    line = script[: end.start()].rpartition("\n")[2]
    if not (search := _SOUGHT.search(line[:_LONGEST_SEARCH])):
        return None
    sought, values = search[1], values_in(script)
    texts = set(_TEXT_VALUE.findall("\n".join(values)))
    if sought in texts or any(holds(one, sought) for one in values if one.startswith('"')):
        return None
    if not (wanted := _words_in(sought)):
        return None
    related = [one for one in texts if wanted & _words_in(one)]
    if not related:
        return (
            Nudge(comment(NOT_THERE.format(sought)))
            if wanted <= _words_in(standing.request)
            else None
        )
    fuller = [one for one in related if wanted <= _words_in(one)]
    if len(fuller) != 1 or any(map(_ALTERS_A_NAME.search, _words_in(fuller[0]) - wanted)):
        return None
    return retyping(line, sought, fuller[0])


def _words_in(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w+", text.casefold())}


def _after_result(call: FunctionCall, result: str, standing: Standing) -> Nudge | None:
    if (titled := _TITLED_NAME.search(call.arguments)) and titled[2] not in result:
        return Nudge(comment(f'Try it without "{titled[1].strip()}".'), A_LOOKUP)
    if (placed := _PLACED_NAME.search(call.arguments)) and _IS_EMPTY.search(result):
        return Nudge(comment(f'Try it without "{placed[1].strip()}".'), A_LOOKUP)
    if (unknown := _still_unknown(standing.script, result)) and holds(standing.request, unknown):
        return Nudge(comment(NOT_THERE.format(unknown)))
    aim = standing.open_aim()
    is_untried = aim and not aim.changes and not standing.has_called(aim)
    if aim and is_untried and _has_strayed(call, result, standing.request):
        return calling(aim)
    if IS_A_FAULT.match(result):
        return _after_refusal(call, result, standing)
    is_awaited, is_unfinished = _ASKS_TO_WAIT.search(standing.request), UNFINISHED.search(result)
    is_a_job = standing.may_change(call.name) and (is_awaited or is_unfinished)
    watcher = standing.follow_up(f"{call.name} {result[:_RECENT_CHARACTERS]}") if is_a_job else None
    if watcher and (is_awaited or _ASKS_FOR_NEWS.search(standing.request)):
        return Nudge(lead=f"{_WATCHING} {watcher.path}")
    if is_unfinished and (is_awaited or (_WATCHING in standing.script and not is_a_job)):
        return Nudge(comment("Not finished yet."), "while")
    if sign_of_more(result) and comment(MORE_PAGES) not in standing.script:
        # It was stopped at the first page. A statement that is only this call gets them all.
        return next((calling(one) for one in standing.readers_like(call.name, tried=True)), None)
    kept = _KEEPS_A_RESULT.search(standing.script)
    lead = kept and _next_step_with(kept[1], call, result, standing)
    return Nudge(lead=with_a_new_name(lead, standing.script)) if lead else None


def _next_step_with(name: str, call: FunctionCall, result: str, standing: Standing) -> str | None:
    """For a result that is kept under this name: a call for each id, its rows, or a filter."""
    request = standing.request
    path = ids_in(request, result)
    if path is not None and (reader := standing.follow_up(f"{call.name} {path}")):
        return f"const details = {name}{path}.map(one => {reader.path}({{{reader.only_key}: one"
    needs_rows = _IS_FOR_MANY.search(request) or _ASKS_FOR_A_SUM.search(request)
    if needs_rows and (lead := splitting(standing.script)):
        return lead
    return filter_for(request, name, result)


def _after_refusal(call: FunctionCall, result: str, standing: Standing) -> Nudge | None:
    """It may have passed a name where an id belongs."""
    read = " ".join(values_in(standing.script)[:-1])
    blamed = [one for one in _ARGUMENT.findall(call.arguments) if holds(result, one[1])]
    for key, value in blamed or _TEXT_ARGUMENT.findall(call.arguments):
        sources = standing.sources(key, [call.name])
        if not holds(read, value, exactly=True) and len(sources) == 1:
            return looking_up(key, sources)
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
    is_named = any(holds(standing.request, one) for one in _TEXT_VALUE.findall(found))
    return calling(aim) if is_named or stems_of(standing.request) & stems_of(found) else Nudge()
