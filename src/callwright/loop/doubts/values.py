"""Doubts whether a value that stands in the code was made up."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from callwright.loop.doubts.evidence import Evidence
from callwright.protocol.scripts import LOOK_UP, MISCHOSEN, MISCOUNTED, NOT_GIVEN
from callwright.protocol.words import SPEAKS_OF_TIME, holds, is_id, stems_of
from callwright.tools.guesses import seems_to_read
from callwright.tools.tool import Tool

_LIKE_AN_ID = re.compile(r"(?=.*\d)(?:[A-Za-z][\w-]{3,40}|[\da-f]{7,40}|\d+\.\d+\.\d+)")
_ADDRESS = re.compile(r"[\w.+-]+@(?:[\w-]+\.)*?([\w-]+)\.[A-Za-z]{2,}")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,15}(?:\.\d+)?")
_MONEY = re.compile(
    r"(?<=[$€£])\d[\d,.]*|\d[\d,.]{0,20}(?= ?(?:dollar|euro|pound|usd|eur|gbp))", re.IGNORECASE
)
_FACTORS = {  # By the stem of a parameter's unit: 2 hours are 120 minutes.
    "cent": (100,),
    "penc": (100,),
    "minut": (60,),
    "second": (60, 3600),
    "hour": (24,),
    "day": (7, 30),
}
_DIVIDES = re.compile(r"%|\b(?:split|divide|share|per ?cent|tenth|times|each)", re.IGNORECASE)
_OF_AN_UNNAMED_UNIT = [100, 1000]
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_WORD = re.compile(r"[^\W\d_]{3,}")
_LONGEST_NAME = 40  # A longer text is one that the model was meant to write.


def doubts_about_values(
    tool: Tool, required: dict[str, object], evidence: Evidence
) -> Iterator[tuple[str, bool]]:
    """Each with whether it is final."""
    properties = tool.function.parameters.get("properties", {})
    schemas = {key: one for key, one in properties.items() if isinstance(one, dict)}
    described = [str(one | {"enum": None}) for one in schemas.values()]
    said = " ".join([evidence.said, tool.function.description, *described])
    for key, value in required.items():
        if not (isinstance(value, str | int) and evidence.is_written(value)):
            continue
        choices = schemas.get(key, {}).get("enum", ())
        if len(choices) < 2 and (is_id(key) or _is_like_an_id(value)):
            yield from _about_an_id(key, value, said, evidence.read)
        elif isinstance(value, int):
            yield from ((one, False) for one in _about_a_number(key, value, said, evidence))
        elif not seems_to_read(tool):
            yield from ((one, False) for one in _about_a_text(key, value, choices, said, evidence))


def _is_like_an_id(value: str | int) -> bool:
    return isinstance(value, str) and bool(
        _LIKE_AN_ID.fullmatch(value) or _ADDRESS.fullmatch(value)
    )


def _about_an_id(key: str, value: str | int, said: str, read: str) -> Iterator[tuple[str, bool]]:
    is_a_name = " " in str(value) or (key.lower().endswith("id") and str(value).isalpha())
    if not holds(said, value) and not holds(read, value):
        address = _ADDRESS.fullmatch(str(value))
        is_strange = bool(address and not holds(f"{said} {read}", address[1]))
        yield LOOK_UP.format(key), is_id(key) or is_strange
    elif is_a_name and not holds(read, value, exactly=True):
        yield LOOK_UP.format(key), False


def _about_a_number(key: str, value: int, said: str, evidence: Evidence) -> Iterator[str]:
    if value <= 1 or holds(evidence.read, value):
        return
    factors = [each for unit in stems_of(key) for each in _FACTORS.get(unit, ())]
    sums = _numbers_in(" ".join(_MONEY.findall(evidence.request))) if factors == [100] else []
    slips = [one for one in sums if any(one * 10**zeros == value for zeros in (0, 1, 3, 4))]
    slips = [] if _DIVIDES.search(evidence.request) else slips
    factors = [1, *(factors or _OF_AN_UNNAMED_UNIT)]
    if slips and not any(one * 100 == value for one in sums):
        yield MISCOUNTED.format(key, slips[0])
    elif not any(one * factor == value for one in _numbers_in(said) for factor in factors):
        is_an_id = not evidence.read or str(value).startswith("123")  # As models make them up.
        yield (LOOK_UP if is_an_id else NOT_GIVEN).format(key)


def _about_a_text(
    key: str, value: str, choices: Sequence[object], said: str, evidence: Evidence
) -> Iterator[str]:
    if _DATE.match(value):
        if not (SPEAKS_OF_TIME.search(evidence.said_by_user) or value[:10] in evidence.read):
            yield NOT_GIVEN.format(key)
    elif len(value) <= _LONGEST_NAME and (words := _WORD.findall(value.lower())):
        known = (said if len(choices) > 1 else f"{said} {evidence.read}").lower()
        if not any(word[:4] in known for word in words):
            named = [one for one in choices if holds(evidence.request, str(one))]
            yield MISCHOSEN.format(*named, value) if len(named) == 1 else NOT_GIVEN.format(key)


def _numbers_in(text: str) -> list[Decimal]:
    return [Decimal(one.replace(",", "")) for one in _NUMBER.findall(text)]
