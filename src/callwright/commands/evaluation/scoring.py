"""Judges one reply: are its calls valid, and are they the expected ones, in any order?"""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from callwright.commands.evaluation.cases import Case, Expected
from callwright.commands.evaluation.patterns import matches
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.schema.validate import Invalid


class Call(Struct):
    name: str
    arguments: str


class Reply(Struct):
    calls: list[Call] = []
    text: str = ""
    unfinished: str | None = None  # Why the model came to no answer.
    error: str | None = None  # Why its server did not.


class Verdict(NamedTuple):
    mistake: str | None
    has_invalid_call: bool


def judge(case: Case, reply: Reply) -> Verdict:
    invalid = not all(_is_valid(call, case) for call in reply.calls)
    return Verdict(reply.error or reply.unfinished or _mistake(case, reply.calls), invalid)


def _is_valid(call: Call, case: Case) -> bool:
    function = next((one for one in case.functions if one.name == call.name), None)
    if function is None:
        return False
    try:
        function.schema().check(call.arguments)
    except Invalid:
        return False
    return True


def _mistake(case: Case, calls: list[Call]) -> str | None:
    if not calls:
        return "no call" if case.expected else None
    if not case.expected:
        return "a call where none fits"
    if len(calls) != len(case.expected):
        return "wrong number of calls"
    if sorted(call.name for call in calls) != sorted(call.name for call in case.expected):
        return "wrong tool"
    fitting = [
        [at for at, call in enumerate(calls) if _fits(call, expected, case)]
        for expected in case.expected
    ]
    return None if _can_pair(fitting) else "wrong arguments"


def _fits(call: Call, expected: Expected, case: Case) -> bool:
    try:
        arguments = msgspec.json.decode(call.arguments)
    except DECODE_FAULTS:
        return False
    return call.name == expected.name and matches(
        arguments, expected.arguments, loose_text=case.loose_text
    )


def _can_pair(fitting: list[list[int]]) -> bool:
    """Whether each expected call can have a call of its own, given those that fit it."""
    owners: dict[int, int] = {}

    def place(expected: int, tried: set[int]) -> bool:
        for call in fitting[expected]:
            if call not in tried:
                tried.add(call)
                if call not in owners or place(owners[call], tried):
                    owners[call] = expected
                    return True
        return False

    return all(place(expected, set()) for expected in range(len(fitting)))
