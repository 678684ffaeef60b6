"""Holds back the calls of a model that is led to programs, if the user cannot have meant them."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property

import msgspec

from callwright.errors import excerpt
from callwright.loop.context import Context
from callwright.loop.second_tries import THROWS, canonical, results_before
from callwright.loop.transcript.pending import OpenProgram
from callwright.loop.turn.building import history_of
from callwright.protocol.items import FunctionCallOutput, Message, text_of
from callwright.protocol.model import ProgramResult
from callwright.protocol.scripts import (
    ALREADY_DONE,
    LOOK_UP,
    MISCHOSEN,
    MISCOUNTED,
    NOT_ASKED,
    NOT_FOUND,
    NOT_GIVEN,
    ONLY_ASKED,
    UNCHECKED,
)
from callwright.protocol.words import HAS_A_CONDITION, as_a_whole, holds, is_id, stems_of
from callwright.tools.admission import ValidCall
from callwright.tools.guesses import changes_something, only_reads
from callwright.tools.tool import Tool

_ONLY_A_QUESTION = re.compile(
    r"\s*(?:who|what|when|where|which|how (?:many|much|long))\b(?! about| if)[^.?!\n]*\?\s*",
    re.IGNORECASE,
)
_DECIDES = re.compile(r"\b(?:if|filter|switch)\b|\?|&&")
_LIKE_AN_ID = re.compile(r"(?=.*\d)(?:[A-Za-z][\w-]{3,40}|[\da-f]{7,40}|\d+\.\d+\.\d+)|\S+@\S+")
_SELECTS = re.compile(r"\b(?:whichever|whatever|whoever|(?:that|which) (?:is|are))\b")
_PROPER_NAME = re.compile(r"(?<=[a-z\d] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})?\b")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,15}(?:\.\d+)?")
_FACTORS = {  # By a word for the unit of a parameter: 2 hours are 120 minutes.
    "cent": (100,),
    "penc": (100,),
    "minut": (60,),
    "second": (60, 3600),
    "hour": (24,),
    "day": (7, 30),
}
_MONEY = re.compile(r"(?<=[$€£])\d[\d,.]*|\d[\d,.]*(?= ?(?:dollar|euro|pound|usd|eur|gbp))", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SPEAKS_OF_TIME = re.compile(
    r"\d[-/.:]\d|\d(?:st|nd|rd|th)\b|day|tomorrow|tonight|week|month|year|\bnow\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{3,}")
_RECENT_CHARACTERS = 4000
_LONGEST_NAME = 40  # A longer text is one that the model was meant to write.


class Doubts:
    def __init__(self, context: Context, program: OpenProgram, code: str) -> None:
        self._context, self._program, self._code = context, program, code

    def about(self, call: ValidCall) -> str | None:
        """What the model is told. All but an id may follow from the user's words: it may insist."""
        for doubt, is_final in self._doubts(call):
            if is_final or not any(doubt in text_of(one.output) for one in self._earlier):
                return doubt
        return None

    def _doubts(self, call: ValidCall) -> Iterator[tuple[str, bool]]:
        tool, parameters = call.tool, call.tool.function.parameters
        arguments = msgspec.json.decode(call.payload) if tool.type != "custom" else {}
        required = {key: arguments.get(key) for key in parameters.get("required", ())}
        if changes_something(tool):
            yield from ((doubt, False) for doubt in self._about_a_change(call, required))
        schemas = {k: v for k, v in parameters.get("properties", {}).items() if isinstance(v, dict)}
        described = [str(one | {"enum": None}) for one in schemas.values()]
        said = " ".join([self._said, tool.function.description, *described])
        for key, value in required.items():
            if isinstance(value, str | int) and self._is_written(value):
                choices = schemas.get(key, {}).get("enum", ())
                yield from self._about_a_value(tool, key, value, choices, said)

    def _about_a_change(self, call: ValidCall, required: dict[str, object]) -> Iterator[str]:
        tool, request = call.tool, self._request
        if _ONLY_A_QUESTION.fullmatch(request):
            yield ONLY_ASKED
        if (tool.name, canonical(call.payload)) in self._done:
            yield ALREADY_DONE.format(f"{tool.name}({excerpt(call.payload, 200)})")
        if self._is_unasked(tool):
            yield NOT_ASKED.format(tool.name)
        if HAS_A_CONDITION.search(request) and not _DECIDES.search(self._code):
            yield UNCHECKED
        if required and not self._read and _SELECTS.search(request):
            yield LOOK_UP.format(next(iter(required)))
        ids = [key for key in required if is_id(key) and not holds(self._said, str(required[key]))]
        if ids and self._read and (names := self._names_not_found(call)):
            yield NOT_FOUND.format(names[0], " and ".join(ids))

    def _about_a_value(
        self, tool: Tool, key: str, value: str | int, choices: Sequence[object], said: str
    ) -> Iterator[tuple[str, bool]]:
        is_choice = len(choices) > 1
        if (is_id(key) or _is_like_an_id(value)) and not is_choice:
            if not holds(said, value) and not holds(self._read, value):
                host = str(value).partition("@")[2]
                is_strange = bool(host) and not holds(f"{said} {self._read}", host)
                yield LOOK_UP.format(key), is_id(key) or is_strange
            elif _is_a_name(key, value) and not holds(self._read, value, exactly=True):
                yield LOOK_UP.format(key), False  # A name, where its id belongs.
        elif isinstance(value, int):
            if value > 1 and not holds(self._read, value):
                yield from self._about_a_number(key, value, said)
        elif only_reads(tool):
            return
        elif _DATE.match(value):
            if not (_SPEAKS_OF_TIME.search(self._spoken) or value[:10] in self._read):
                yield NOT_GIVEN.format(key), False
        elif len(value) <= _LONGEST_NAME:
            known = (said if is_choice else f"{said} {self._read}").lower()
            words = _WORD.findall(value.lower())
            if words and not any(word[:4] in known for word in words):
                named = [one for one in choices if holds(self._request, str(one))]
                is_clear = len(named) == 1
                yield MISCHOSEN.format(*named, value) if is_clear else NOT_GIVEN.format(key), False

    def _names_not_found(self, call: ValidCall) -> list[str]:
        """Those of the request, if no result has any of them: it has picked some other row."""
        names = _PROPER_NAME.findall(self._request[:_RECENT_CHARACTERS])
        tool = call.tool.function
        known = f"{self._read} {self._passed} {call.payload} {tool.name} {tool.description}".lower()
        if any(word[:4] in known for word in " ".join(names).lower().split()):
            return []
        return [one for one in names if not _SPEAKS_OF_TIME.search(one)]

    def _about_a_number(self, key: str, value: int, said: str) -> Iterator[tuple[str, bool]]:
        factors = [each for unit in stems_of(key) for each in _FACTORS.get(unit, ())]
        if factors == [100] and (sums := _numbers_in(" ".join(_MONEY.findall(self._request)))):
            slips = [one for one in sums if any(one * 10**zeros == value for zeros in (0, 1, 3, 4))]
            if slips and not any(one * 100 == value for one in sums):
                yield MISCOUNTED.format(key, slips[0]), False
                return
        factors = factors or [100, 1000]  # Its unit may be a smaller one, and unnamed.
        if any(one * factor == value for one in _numbers_in(said) for factor in (1, *factors)):
            return
        is_an_id = not self._read or str(value).startswith("123")  # As models make them up.
        yield (LOOK_UP if is_an_id else NOT_GIVEN).format(key), False

    def _is_unasked(self, tool: Tool) -> bool:
        """The request has no word of this change, and has some of another."""
        changes = filter(changes_something, self._context.catalog.for_programs.values())
        return self._stems_said.isdisjoint(_subject_of(tool)) and any(
            self._stems_said & stems_of(one.own_name) for one in changes
        )

    def _is_written(self, value: str | int) -> bool:
        return bool(re.search(rf"[:=]\s*[\"'`]?{as_a_whole(value)}", self._code))

    @cached_property
    def _stems_said(self) -> frozenset[str]:
        """The model's own messages count, since a user may only say yes to one."""
        return stems_of(self._said[-_RECENT_CHARACTERS:])

    @cached_property
    def _passed(self) -> str:
        """To the lookups that found something, which need not repeat it in their results."""
        ran = [pair for result in self._earlier for pair in result.ran]
        ran += [(self._program.calls[at], one) for at, one in self._program.results.items()]
        return " ".join(call.arguments for call, output in ran if len(text_of(output.output)) > 2)

    @cached_property
    def _earlier(self) -> list[ProgramResult]:
        return results_before(self._program.item.call_id, self._context.transcript.visible)

    @cached_property
    def _done(self) -> set[tuple[str, bytes]]:
        return {
            (call.name, canonical(call.arguments))
            for result in self._earlier
            for call, output in result.ran
            if output.status not in THROWS
        }

    @cached_property
    def _messages(self) -> list[Message]:
        return [one for one in history_of(self._context) if isinstance(one, Message)]

    @cached_property
    def _request(self) -> str:
        return next(
            (text_of(one.content) for one in self._messages[::-1] if one.role == "user"), ""
        )

    @cached_property
    def _spoken(self) -> str:
        return " ".join(text_of(one.content) for one in self._messages if one.role == "user")

    @cached_property
    def _said(self) -> str:
        texts = [text_of(one.content) for one in self._messages]
        return " ".join([self._context.request.instructions or "", *texts])

    @cached_property
    def _read(self) -> str:
        """All that tools have returned. A listing is left out, since it repeats the code."""
        outputs = list(self._program.results.values())
        for item in self._context.transcript.visible:
            if isinstance(item, ProgramResult):
                outputs += [output for _, output in item.ran]
            elif isinstance(item, FunctionCallOutput):
                outputs.append(item)
        return " ".join(text_of(one.output) for one in outputs)


def _subject_of(tool: Tool) -> frozenset[str]:
    schemas = tool.function.parameters.get("properties", {}).values()
    choices = [one.get("enum", ()) for one in schemas if isinstance(one, dict)]
    return stems_of(f"{tool.own_name} {tool.function.description} {choices}")


def _is_a_name(key: str, value: str | int) -> bool:
    return " " in str(value) or (key.lower().endswith("id") and str(value).isalpha())


def _is_like_an_id(value: str | int) -> bool:
    return isinstance(value, str) and bool(_LIKE_AN_ID.fullmatch(value))


def _numbers_in(text: str) -> list[Decimal]:
    return [Decimal(one.replace(",", "")) for one in _NUMBER.findall(text)]
