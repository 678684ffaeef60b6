"""Works out the days that a request speaks of. A small model cannot count in a calendar."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta

_TODAY = re.compile(
    r"\b(?:today|today's date|the date|current date)(?: is|:) (?:[a-z]+day,? )?"
    r"(\d{4}-\d\d-\d\d|\d\d? [a-z]+ \d{4}|[a-z]+ \d\d?, \d{4})",
    re.IGNORECASE,
)
_FORMATS = ("%Y-%m-%d", "%d %B %Y", "%B %d, %Y")
_NEARBY = {"day after tomorrow": 2, "day before yesterday": -2, "tomorrow": 1, "yesterday": -1}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = re.compile(rf"\b({'|'.join([*_NEARBY, *_WEEKDAYS])})\b(?!,? (?:the )?\d\d?(?:st|nd|rd|th))")
_SPAN = re.compile(r"\b(?:in (\d\d?)|(?:last|past) (\d\d?)|(\d\d?)(?= \w+ ago)) (day|week)s?\b")
_CHARACTERS_READ = 20_000
_MOST_DAYS = 4


def days_meant(request: str, instructions: str) -> str:
    """Nothing, unless one of the two says what day it is."""
    request = request[-_CHARACTERS_READ:]
    stated = _TODAY.search(request) or _TODAY.search(instructions[-_CHARACTERS_READ:])
    if not stated:
        return ""
    for form in _FORMATS:
        with suppress(ValueError, OverflowError):
            today = datetime.strptime(stated[1], form).date()
            offsets = dict(_offsets(request.replace(stated[0], "").lower(), today))
            days = [f"{words}: {today + timedelta(days)}" for words, days in offsets.items()]
            return "; ".join(days[:_MOST_DAYS])
    return ""


def _offsets(request: str, today: date) -> Iterator[tuple[str, int]]:
    for day in _DAY.findall(request):
        if day in _NEARBY:
            yield day, _NEARBY[day]
        elif ahead := (_WEEKDAYS.index(day) - today.weekday()) % 7:
            yield f"last {day.title()}", ahead - 7
            yield f"the coming {day.title()}", ahead
    for coming, last, ago, unit in _SPAN.findall(request):
        count = int(coming or last or ago)
        days = count * (7 if unit == "week" else 1)
        yield (f"in {count} {unit}s", days) if coming else (f"{count} {unit}s ago", -days)
