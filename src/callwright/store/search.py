"""Reads what was typed into the inspector's search as conditions on a summary."""

import re
from typing import NamedTuple

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.encoding import unescaped
from callwright.store.database import Database
from callwright.store.summaries import label, words_in

# A question waits no more if its results came together with the next question.
_IS_FOLLOWED = "EXISTS (SELECT 1 FROM summaries AS next WHERE next.follows = summaries.id)"
STATUS = f"CASE WHEN status LIKE 'waiting%' AND {_IS_FOLLOWED} THEN 'completed' ELSE status END"

_MOST_TERMS = 12
_STATUSES = ("completed", "failed", "waiting", "incomplete", "cancelled", "in_progress")
_TERM = re.compile(
    r'(?:(?P<name>status|tool|model|user|metadata\.[^\s:]+):)?(?:"(?P<quoted>[^"]*)"(?!\S)|\S+)',
    re.IGNORECASE,
)
_RESPONSE_ID = re.compile(r"(?:resp_|msg_|chatcmpl-)([0-9a-f]{36})")


class Term(NamedTuple):
    """A question matches if one of its responses does, or else all of them together."""

    condition: str
    value: str
    is_aggregate: bool = False


def terms_in(database: Database, search: str) -> list[Term]:
    terms = []
    for found in _TERM.finditer(search.encode(errors="replace").decode()):
        name = found["name"]
        value = found[0].removeprefix(f"{name}:") if name else found[0]
        value = value if found["quoted"] is None else found["quoted"]
        if name and name.lower() == "status":
            terms.append(_with_status(value))
        elif name:
            terms.append(Term(*database.containing("labels", label(name, value))))
        elif response_id := _RESPONSE_ID.fullmatch(value):
            terms.append(Term("id = ?", f"resp_{response_id[1]}"))
        else:
            words = words_in([unescaped(value)])
            terms += [Term(*database.containing("words", word)) for word in words]
    if len(terms) > _MOST_TERMS:
        raise InvalidRequest(f"Search for at most {_MOST_TERMS} words.", param="search")
    return terms


def _with_status(typed: str) -> Term:
    """A failure is found even if the question went on after it."""
    status = next((one for one in _STATUSES if one.startswith(typed.lower())), None)
    if status is None:
        message = f"There is no status '{excerpt(typed, 40)}'. Use one of {', '.join(_STATUSES)}."
        raise InvalidRequest(message, param="search")
    if status == "failed":
        return Term("(status = ? OR failed_programs > 0)", status)
    # Ids sort by time, so this is the status of the last response.
    return Term(f"max(id || {STATUS}) LIKE ?", f"%{status}%", is_aggregate=True)
