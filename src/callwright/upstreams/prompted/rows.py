"""Statements about a result's rows. A small model forgets to filter, and fumbles with text."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.scripts import SHOWS
from callwright.protocol.words import holds
from callwright.schema.declarations import member

_LONGEST_RESULT = 100_000
_CHARACTERS_OF_A_REQUEST = 1000
_LENGTHS_OF_A_NAME = range(3, 60)
_KEPT_TEXT = re.compile(rf'^const (\w+) = [\w.]+\([^()\n]*\);\n{SHOWS} "(.*)"$', re.MULTILINE)
_BARE_LIST = re.compile(r'(?:\{"(\w+)": ?)?\[((?:"?[\w-]++"?,? ?)++)\]\}?')
_LONGEST_LIST_OF_IDS = 300
_NUMBER = re.compile(r"\b\d")
_SEPARATORS = (" | ", "|", "\\t", ";", ",")


def splitting(script: str) -> str | None:
    """The statement that makes rows of the last result that is a table of text, once."""
    for variable, text in _KEPT_TEXT.findall(script[-_LONGEST_RESULT:])[-1:]:
        lines = text.removesuffix("\\n").split("\\n")
        has_heading = not _NUMBER.search(lines[0]) and _NUMBER.search(lines[-1])
        body = ".slice(1)" * bool(has_heading)
        for separator in _SEPARATORS if len(lines) > 1 else ():
            if len({one.count(separator) for one in lines}) == 1 and separator in lines[0]:
                cells = f'.map(line => line.split("{separator}"'
                lead = f'const rows = {variable}.trim().split("\\n"){body}{cells}'
                return None if lead in script else lead
    return None


def filter_for(request: str, variable: str, result: str) -> str | None:
    """The start of a filter, if the request names exactly one value that only some rows have."""
    path, rows = _rows_in(result)
    request = request[-_CHARACTERS_OF_A_REQUEST:].casefold()
    cells = {cell for row in rows for cell in row.items() if type(cell[1]) in (str, int)}
    named = [cell for cell in cells if _is_named(str(cell[1]).casefold(), request)]
    telling = [one for one in named if any(row.get(one[0]) != one[1] for row in rows)]
    if len(telling) != 1:
        return None
    return f"const chosen = {variable}{path}.filter(one => one{member(telling[0][0])}"


def ids_in(request: str, result: str) -> str | None:
    """How to reach a short list of bare ids, unless the request has picked one of them."""
    found = _BARE_LIST.fullmatch(result) if len(result) <= _LONGEST_LIST_OF_IDS else None
    ids = re.findall(r"[\w-]+", found[2]) if found else []
    if not found or len(ids) < 2 or any(holds(request, one) for one in ids):
        return None
    return member(found[1]) if found[1] else ""


def _is_named(value: str, request: str) -> bool:
    is_in = len(value) in _LENGTHS_OF_A_NAME and value in request
    return is_in and bool(re.search(rf"(?<![\w.,$]){re.escape(value)}s?\b", request))


def _rows_in(result: str) -> tuple[str, list[dict[str, Any]]]:
    """The one list of rows, and how to reach it."""
    with suppress(*DECODE_FAULTS):
        value = msgspec.json.decode(result) if len(result) <= _LONGEST_RESULT else None
        places = {member(key): one for key, one in value.items()} if isinstance(value, dict) else {}
        if len(places) > 1 and all(isinstance(one, dict) for one in places.values()):
            return "", list(places.values())  # A script may filter a dictionary of rows.
        lists = [
            (path, one)
            for path, one in (places | {"": value}).items()
            if isinstance(one, list) and one and all(isinstance(row, dict) for row in one)
        ]
        if len(lists) == 1:
            return lists[0]
    return "", []
