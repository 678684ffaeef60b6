"""Holds back the calls of a model that is led to programs, if the user cannot have meant them."""

import re
from collections.abc import Iterator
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
    MISCOUNTED,
    NOT_ASKED,
    NOT_GIVEN,
    ONLY_ASKED,
    UNCHECKED,
)
from callwright.protocol.words import HAS_A_CONDITION, is_id, stems_of
from callwright.tools.admission import ValidCall
from callwright.tools.guesses import changes_something, only_reads
from callwright.tools.tool import Tool

_ONLY_A_QUESTION = re.compile(
    r"\s*(?:who|what|when|where|which|how (?:many|much|long))\b(?! about| if)[^.?!\n]*\?\s*",
    re.IGNORECASE,
)
_DECIDES = re.compile(r"\b(?:if|filter|switch)\b|\?|&&")
_LIKE_AN_ID = re.compile(r"(?=.*\d)(?:[A-Za-z][\w-]{3,40}|[\da-f]{7,40}|\d+\.\d+\.\d+)")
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
        if changes_something(tool):
            if _ONLY_A_QUESTION.fullmatch(self._request):
                yield ONLY_ASKED, False
            if (tool.name, canonical(call.payload)) in self._done:
                yield ALREADY_DONE.format(f"{tool.name}({excerpt(call.payload, 200)})"), False
            if self._is_unasked(tool):
                yield NOT_ASKED.format(tool.name), False
            if HAS_A_CONDITION.search(self._request) and not _DECIDES.search(self._code):
                yield UNCHECKED, False
        arguments = msgspec.json.decode(call.payload) if tool.type != "custom" else {}
        schemas = parameters.get("properties", {})
        described = [str(one | {"enum": None}) for one in schemas.values() if isinstance(one, dict)]
        said = " ".join([self._said, tool.function.description, *described])
        for key in parameters.get("required", ()):
            value, schema = arguments.get(key), schemas.get(key)
            if not isinstance(value, str | int) or not self._is_written(value):
                continue
            is_choice = isinstance(schema, dict) and len(schema.get("enum", ())) > 1
            if (is_id(key) or _is_like_an_id(value)) and not is_choice:
                if not _holds(said, value) and not _holds(self._read, value):
                    yield LOOK_UP.format(key), is_id(key)
                elif _is_a_name(key, value) and not _holds(self._read, value, exactly=True):
                    yield LOOK_UP.format(key), False  # A name, where its id belongs.
            elif isinstance(value, int):
                if value > 1 and not _holds(self._read, value):
                    yield from self._about_a_number(key, value, said)
            elif _DATE.match(value):
                is_given = _SPEAKS_OF_TIME.search(self._spoken) or value[:10] in self._read
                if not (is_given or only_reads(tool)):
                    yield NOT_GIVEN.format(key), False
            elif not only_reads(tool) and len(value) <= _LONGEST_NAME:
                known = (said if is_choice else f"{said} {self._read}").lower()
                words = _WORD.findall(value.lower())
                if words and not any(word[:4] in known for word in words):
                    yield NOT_GIVEN.format(key), False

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
        return bool(self._changes_named) and tool not in self._changes_named

    def _is_written(self, value: str | int) -> bool:
        return bool(re.search(rf"[:=]\s*[\"'`]?{_whole(value)}", self._code))

    @cached_property
    def _changes_named(self) -> list[Tool]:
        """The model's own messages count, since a user may only say yes to one."""
        request = stems_of(self._said[-_RECENT_CHARACTERS:])
        changes = filter(changes_something, self._context.catalog.for_programs.values())
        return [one for one in changes if request & _subject_of(one)]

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


def _whole(value: str | int) -> str:
    return rf"(?<![^\W_]){re.escape(str(value))}(?![^\W_])"


def _holds(text: str, value: str | int, *, exactly: bool = False) -> bool:
    return bool(re.search(_whole(value), text, 0 if exactly else re.IGNORECASE))
