"""Works out the days that a request speaks of. A small model cannot count in a calendar."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial

from callwright.protocol.items import Message, text_of

_TODAY = re.compile(
    r"\b(?:today|today's date|the date|current date)(?: is|:) (?:[a-z]+day,? )?"
    r"(\d{4}-\d\d-\d\d|\d\d? [a-z]+ \d{4}|[a-z]+ \d\d?, \d{4})",
    re.IGNORECASE,
)
_FORMATS = ("%Y-%m-%d", "%d %B %Y", "%B %d, %Y")
_YEARS = range(1971, 9000)
_NEARBY = {"day after tomorrow": 2, "day before yesterday": -2, "tomorrow": 1, "yesterday": -1}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = re.compile(
    rf"\b(?:(?P<nearby>{'|'.join(_NEARBY)})"
    rf"|(?P<which>last|this coming|this) (?P<weekday>{'|'.join(_WEEKDAYS)})(?! (?:of|in) )"
    r"|(?P<ahead>in )?(?<![.,])(?<!and )(?P<count>\d\d?)"
    r" (?P<unit>day|week)s?(?(ahead)| ago))(?:'s)?\b",
    re.IGNORECASE | re.ASCII,
)
# What follows is to be passed on as it is.
_OPENS_A_TEXT = re.compile(r"(?:\u201c[^\u201d]*|\s['\u2018][^'\u2019]*|: .*)\Z")
_INSIDE_A_SENTENCE = re.compile(r"\w \Z")
_LONGEST_QUOTE = 300
_CHARACTERS_READ = 20_000


def stated_today(instructions: str | None, history: Iterable[object]) -> date | None:
    """By the instructions and the system messages, if they name one day as today."""
    messages = (one for one in history if isinstance(one, Message))
    texts = [text_of(one.content) for one in messages if one.role in ("system", "developer")]
    stated = set(_TODAY.findall("\n".join([instructions or "", *texts])[-_CHARACTERS_READ:]))
    for form in _FORMATS if len(stated) == 1 else ():
        with suppress(ValueError):
            today = datetime.strptime(min(stated), form).date()
            return today if today.year in _YEARS else None
    return None


def with_dates(request: str, today: date) -> str:
    """Each is put right after its words, since a remark further on is overlooked."""
    if len(request) > _CHARACTERS_READ:
        return request
    return _DAY.sub(partial(_dated, today), request)


def _dated(today: date, words: re.Match[str]) -> str:
    before = words.string[max(0, words.start() - _LONGEST_QUOTE) : words.start()]
    is_a_title = words["nearby"] and words[0].istitle() and _INSIDE_A_SENTENCE.search(before)
    if before.count('"') % 2 or _OPENS_A_TEXT.search(before) or is_a_title:
        return words[0]
    if words["nearby"]:
        days = _NEARBY[words["nearby"].lower()]
    elif words["weekday"]:
        ahead = (_WEEKDAYS.index(words["weekday"].lower()) - today.weekday()) % 7
        days = ahead - 7 * (words["which"].lower() == "last")
    else:
        days = int(words["count"]) * (7 if words["unit"].lower() == "week" else 1)
        days = days if words["ahead"] else -days
    return f"{words[0]} ({today + timedelta(days)})"
