"""Reads the try at a call that follows a lead."""

import re

from callwright.protocol.model import Call
from callwright.schema.repair import parse_leniently
from callwright.upstreams.recovery import bodies, envelopes
from callwright.upstreams.recovery.known import Written, heads
from callwright.upstreams.recovery.leads import HTML, Body, Lead

_CLOSING_MARK = (
    rf"\]<\]minimax\[>\[|(?:<<?|&lt;)/(?!{HTML}>)[^<>\n]{{1,60}}?(?:>>?|&gt;)|<ctrl\d+>"
    r"|<\w*[|\uff5c][^<>\n]{0,60}>(?:\w+<\|sep\|>)?|[\[\u00ab](?:/|END)\w{1,30}[\]\u00bb>]"
)
# A result that the model goes on to write is made up, and so is all that it concludes from it.
_MADE_UP = r"(?:<\|?(?:tool|function)_(?:response|result|output)s?\|?>|Observation:)(?s:.*)"
_DEBRIS = re.compile(rf"""(?:\s*+(?:{_MADE_UP}|[)\]}}"]{{0,4}}\s*+(?:{_CLOSING_MARK})))*+""")
_CLOSERS = re.compile(r"(?:>|\s*+(?:[)\]};,]|`++(?!\w)|~~~))*+")
_STRING = re.compile(r"""["']([\w.-]{1,128})["']""")


def read_try(lead: Lead, body: Body) -> Written:
    """Without calls, the stretch that was read is ordinary text."""
    text = lead.text
    if body == "element":
        is_last = text.endswith("/>" if lead.end == len(text) else f"</{lead.name}>")
        return _unreadable(lead) if is_last else Written([], "")
    if body == "known" and (head := heads(bare=False).at(text, lead.end)):
        calls, source, *_ = heads(bare=False).read(text, head)
        end = lead.end + len(source)
    elif body == "parentheses":
        calls, end = _python_calls(lead)
    elif body == "object":
        calls, end = _objects(lead)
    else:
        return _unreadable(lead)
    if not calls:
        return _unreadable(lead) if lead.is_sure else Written([], text[lead.start : end])
    for call in calls:
        call.format = call.format or _format(lead, body)
    end_of_marks = end_of_debris(text, _past(_CLOSERS, text, end))
    name = text.rindex(lead.name, lead.start, lead.end)
    return Written(calls, text[lead.start : end_of_marks], body=text[name:end])


def end_of_debris(text: str, position: int) -> int:
    """Passes the closing marks that stand after a call."""
    return _past(_DEBRIS, text, position)


def _python_calls(lead: Lead) -> bodies.Body:
    """Without a mark, `list()` and a call beside one of `print` are ordinary code."""
    calls, end = bodies.python_calls(lead.text, lead.end - len(lead.name), lead.name)
    for call in () if lead.is_marked else calls:
        parameters = lead.tools.parameters(call.name)
        if parameters is None or (parameters and call.arguments == "{}" and call.name.isalpha()):
            return [], end
    return calls, end


def _objects(lead: Lead) -> bodies.Body:
    text, name, tools = lead.text, lead.name, lead.tools
    start = text.index("{", lead.end)
    if name and '<|"|>' in text[start : start + 160]:
        return bodies.quoted_by('<|"|>')(text, start, name)
    if not name and text[lead.start : start].rstrip().endswith("["):
        start = text.rindex("[", 0, start)
    end = bodies.end_of_value(text, start)
    source = text[start:end]
    try:
        value = parse_leniently(source)
    except ValueError:
        name = name or next(filter(tools.knows, _STRING.findall(source)), "")
        return [bodies.broken(name, source)] if name else [], end
    if name and (lead.is_marked or envelopes.fits(value, tools.parameters(name))):
        return [Call(name, source)], end
    return envelopes.calls_in(value, tools.parameters, is_marked=lead.is_marked), end


def _unreadable(lead: Lead) -> Written:
    """Nothing shows where it ends, so it takes the rest of the text."""
    rest = lead.text[lead.start :]
    calls = [bodies.broken(lead.name, rest)] if lead.name else []
    for call in calls:
        call.format = "other"
    return Written(calls, rest, is_doubtful=not calls, body=rest)


def _format(lead: Lead, body: Body) -> str:
    """Two formats have no marks, and a model that writes one is shown its calls in it."""
    marks = lead.text[lead.start : lead.end].removesuffix(lead.name)
    bare = {("", "object", False): "bare-json", ("[", "parentheses", True): "bare-pythonic"}
    return bare.get((marks, body, bool(lead.name)), "other")


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position
