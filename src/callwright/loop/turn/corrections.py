"""What a model is told of a reply that was not taken, and how its next words are read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from callwright.errors import excerpt
from callwright.loop.turn.asking import Reply
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message
from callwright.protocol.model import Call, HistoryItem, Thought
from callwright.tools.names import alias

IN_WORDS = "No tool can be called now. Answer in words."
UNREADABLE = "Your tool call could not be read. Send it again, in exactly the required format."
SILENT = "Your reply was empty. Call a tool if you need one, or else answer the user."
SILENT_WITHOUT_TOOLS = "Your reply was empty. Answer the user."
SEND_AGAIN = (
    "No call of this turn was run. Send them all again, corrected. "
    "If you lack a value, ask the user for it, and do not make one up."
)
CALL_OR_ASK = "Nothing has been done yet. Call the tool, or ask the user a question."

_WORD = re.compile(r"[^\W_]+")
_QUESTION = re.compile(
    r"[?\uff1f\u061f]|\b(?:please|need|cannot|can.t|could.?n.?t|unable)\b", re.IGNORECASE
)
_FEWEST_WORDS, _MOST_WORDS = 3, 7


@dataclass
class Rejected(Exception):
    fault: str  # For the client, if the turn fails.
    feedback: list[HistoryItem]  # What the model did, and what it is told.
    wording: Sequence[str]  # Our own words in that.
    keeps_tools: bool = True


def told(reply: Reply, fault: str, advice: str, *, keeps_tools: bool = True) -> Rejected:
    return Rejected(fault, [*_as_said(reply), Message("user", advice)], [advice], keeps_tools)


def bad_calls(
    reply: Reply, calls: list[Call], faults: dict[int, str], advice: str, attempt: int
) -> Rejected:
    """Each call gets a result, since servers refuse a call without one."""
    made, results = _as_said(reply), []
    for index, call in enumerate(calls):
        call_id, verdict = f"retry_{attempt}_{index}", "This call is valid."
        if index in faults:
            verdict = f"Error: {faults[index]} You sent: {excerpt(call.arguments, 600)}"
        made.append(FunctionCall(call.arguments, call_id=call_id, name=alias(None, call.name)))
        results.append(FunctionCallOutput(call_id=call_id, output=f"{verdict}\n{advice}"))
    wording = [*(f"Error: {fault} You sent:" for fault in faults.values()), advice]
    return Rejected(next(iter(faults.values())), [*made, *results], wording)


def repeats(text: str, wording: Sequence[str]) -> bool:
    """Whether a reply only copies a correction, or has a long run of its words."""
    words = _WORD.findall(text.lower())
    length = min(len(words), _MOST_WORDS)
    if length < _FEWEST_WORDS:
        return False
    ours = {run for one in wording for run in _runs(_WORD.findall(one.lower()), length)}
    return not ours.isdisjoint(_runs(words, length))


def turns_to_user(text: str, faults: Sequence[str]) -> bool:
    """Whether words after a bad call ask for something, and do not just claim that it was made."""
    quoted = {name for fault in faults for name in re.findall(r'"(\w+)"', fault)}
    named = {word for name in quoted for word in _WORD.findall(name.lower())}
    return bool(_QUESTION.search(text)) or not named.isdisjoint(_WORD.findall(text.lower()))


def _runs(words: list[str], length: int) -> list[tuple[str, ...]]:
    return [tuple(words[at : at + length]) for at in range(len(words) - length + 1)]


def _as_said(reply: Reply) -> list[HistoryItem]:
    thought = Thought(reply.said("reasoning_text"), reply.finish.signature)
    text = reply.said("output_text")
    return [thought, Message("assistant", text)] if text.strip() else [thought]
