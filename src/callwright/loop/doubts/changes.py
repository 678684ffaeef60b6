"""Doubts whether the user wants a change at all, now, and to this row."""

import re
from collections.abc import Iterator

from callwright.errors import excerpt
from callwright.loop.doubts.evidence import Evidence
from callwright.protocol import scripts
from callwright.protocol.words import HAS_A_CONDITION, SPEAKS_OF_TIME, holds, is_id, stems_of
from callwright.tools.admission import ValidCall
from callwright.tools.guesses import changes_something
from callwright.tools.tool import Tool

_ONLY_A_QUESTION = re.compile(
    r"\s*(?:who|what|when|where|which|how (?:many|much|long))\b(?! about| if)[^.?!\n]*\?\s*",
    re.IGNORECASE,
)
_DECIDES = re.compile(r"\b(?:if|filter|switch)\b|\?|&&")
_SELECTS = re.compile(r"\b(?:whichever|whatever|whoever|(?:that|which) (?:is|are))\b")
_PROPER_NAME = re.compile(r"(?<=[a-z\d] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})?\b")
_CHARACTERS_WITH_NAMES = 4000


def doubts_about_change(
    call: ValidCall, required: dict[str, object], evidence: Evidence
) -> Iterator[str]:
    tool, request = call.tool, evidence.request
    if not changes_something(tool):
        return
    if _ONLY_A_QUESTION.fullmatch(request):
        yield scripts.ONLY_ASKED
    if evidence.was_done(call):
        yield scripts.ALREADY_DONE.format(f"{tool.name}({excerpt(call.payload, 200)})")
    if evidence.recent_stems.isdisjoint(_subject_of(tool)) and evidence.names_a_change:
        yield scripts.NOT_ASKED.format(tool.name)
    if HAS_A_CONDITION.search(request) and not _DECIDES.search(evidence.code):
        yield scripts.UNCHECKED
    if required and not evidence.read and _SELECTS.search(request):
        yield scripts.LOOK_UP.format(next(iter(required)))
    ids = [key for key in required if is_id(key) and not holds(evidence.said, str(required[key]))]
    if ids and evidence.read and (names := _names_not_found(call, evidence)):
        yield scripts.NOT_FOUND.format(names[0], " and ".join(ids))


def _subject_of(tool: Tool) -> frozenset[str]:
    schemas = tool.function.parameters.get("properties", {}).values()
    choices = [one.get("enum", ()) for one in schemas if isinstance(one, dict)]
    return stems_of(f"{tool.own_name} {tool.function.description} {choices}")


def _names_not_found(call: ValidCall, evidence: Evidence) -> list[str]:
    """Those of the request, if no result has any of them: the model has picked some other row."""
    names = _PROPER_NAME.findall(evidence.request[:_CHARACTERS_WITH_NAMES])
    tool = call.tool.function
    known = " ".join([evidence.read, evidence.looked_up, call.payload, tool.name, tool.description])
    known = known.lower()
    if any(word[:4] in known for word in " ".join(names).lower().split()):
        return []
    return [one for one in names if not SPEAKS_OF_TIME.search(one)]
