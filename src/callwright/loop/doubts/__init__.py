"""Holds back the calls of a model that is led to programs, if the user cannot have meant them."""

from itertools import chain

import msgspec

from callwright.loop.doubts.changes import doubts_about_change
from callwright.loop.doubts.evidence import Evidence
from callwright.loop.doubts.values import doubts_about_values
from callwright.tools.admission import ValidCall

__all__ = ["Evidence", "doubt_about"]


def doubt_about(call: ValidCall, evidence: Evidence) -> str | None:
    """What the model is told. All but an id may follow from the user's words, so it may insist."""
    tool = call.tool
    arguments = msgspec.json.decode(call.payload) if tool.type != "custom" else {}
    required = {key: arguments.get(key) for key in tool.function.parameters.get("required", ())}
    for doubt, is_final in chain(
        ((one, False) for one in doubts_about_change(call, required, evidence)),
        doubts_about_values(tool, required, evidence),
    ):
        if is_final or not evidence.was_told(doubt):
            return doubt
    return None
