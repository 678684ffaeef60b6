"""How a reply is begun after a piece of a script, where a small model would give up or ramble."""

import re
from typing import NamedTuple

from callwright.protocol.items import FunctionCall, FunctionCallOutput, text_of
from callwright.protocol.scripts import (
    ALREADY_DONE,
    LOOK_UP,
    NOT_GIVEN,
    ONLY_ASKED,
    Listing,
    comment,
)

UNFINISHED = re.compile(
    r"\b(?:pending|queued|running|processing|waiting|busy|in.progress|not.(?:ready|yet))\b",
    re.IGNORECASE,
)
_ASKS_TO_WAIT = re.compile(r"\b(?:wait|until|till|poll)\b", re.IGNORECASE)
_TITLED_NAME = re.compile(r'"((?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof)\.? )([^"]+)"')
_A_LOOKUP = "const found ="
_MOST_LEADS = 2
_KEYWORD = re.compile(r"(?:const|let|for|if|while)\b")


class Nudge(NamedTuple):
    remark: str = ""  # A comment.
    lead: str = ""  # The start of the next statement.


def nudge_after(
    listing: Listing, ran: list[tuple[FunctionCall, FunctionCallOutput]], request: str, stalls: int
) -> Nudge:
    stop = listing.stop
    if stop and stop.fault:
        if not stop.line:  # It has written only comments.
            return Nudge(lead=_A_LOOKUP * (stalls == 1))
        if _is_like(LOOK_UP, stop.fault):
            return Nudge(comment(stop.fault), _A_LOOKUP * (stalls <= _MOST_LEADS))
        if any(_is_like(doubt, stop.fault) for doubt in (NOT_GIVEN, ONLY_ASKED, ALREADY_DONE)):
            return Nudge(comment(stop.fault))
        keyword = _KEYWORD.match(stop.line)
        return Nudge(
            comment(f"Avoid {stop.fault}"), keyword[0] if keyword and stalls < _MOST_LEADS else ""
        )
    if not ran or stalls:
        return Nudge()
    call, output = ran[-1]
    result = text_of(output.output)
    if (titled := _TITLED_NAME.search(call.arguments)) and titled[2] not in result:
        return Nudge(comment(f'Try it without "{titled[1].strip()}".'), _A_LOOKUP)
    if _ASKS_TO_WAIT.search(request) and UNFINISHED.search(result):
        return Nudge(comment("Not finished yet."), "while")
    return Nudge()


def _is_like(pattern: str, fault: str) -> bool:
    return fault.startswith(pattern.partition("{")[0])
