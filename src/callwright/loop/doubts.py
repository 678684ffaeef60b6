"""Holds back the calls of a model that is led to programs, if the user cannot have meant them."""

import re
from collections.abc import Iterator
from functools import cached_property

import msgspec

from callwright.errors import excerpt
from callwright.loop.context import Context
from callwright.loop.second_tries import THROWS, canonical, results_before
from callwright.loop.transcript.pending import OpenProgram
from callwright.loop.turn.building import history_of
from callwright.protocol.items import FunctionCallOutput, Message, text_of
from callwright.protocol.model import ProgramResult
from callwright.protocol.scripts import ALREADY_DONE, LOOK_UP, NOT_GIVEN, ONLY_ASKED
from callwright.tools.admission import ValidCall
from callwright.tools.guesses import changes_something, is_id, only_reads

_ONLY_A_QUESTION = re.compile(
    r"\s*(?:who|what|when|where|which|how (?:many|much|long))\b(?! about| if)[^.?!\n]*\?\s*",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{3,}")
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
        arguments = msgspec.json.decode(call.payload) if tool.type != "custom" else {}
        schemas = parameters.get("properties", {})
        described = [str(one | {"enum": None}) for one in schemas.values() if isinstance(one, dict)]
        said = " ".join([self._said, tool.function.description, *described])
        for key in parameters.get("required", ()):
            value, schema = arguments.get(key), schemas.get(key)
            if not isinstance(value, str | int) or not self._is_written(value):
                continue
            is_choice = isinstance(schema, dict) and len(schema.get("enum", ())) > 1
            if is_id(key) and not is_choice:
                if not _holds(said, value) and not _holds(self._read, value):
                    yield LOOK_UP.format(key), True
                elif " " in str(value) and not _holds(self._read, value):
                    yield LOOK_UP.format(key), False  # A name, where its id belongs.
            elif isinstance(value, int):
                if value > 1 and not _holds(said, value) and not _holds(self._read, value):
                    yield (NOT_GIVEN if self._read else LOOK_UP).format(key), False
            elif not only_reads(tool) and len(value) <= _LONGEST_NAME:
                known = (said if is_choice else f"{said} {self._read}").lower()
                words = _WORD.findall(value.lower())
                if words and not any(word[:5] in known for word in words):
                    yield NOT_GIVEN.format(key), False

    def _is_written(self, value: str | int) -> bool:
        return bool(re.search(rf"[:=]\s*[\"'`]?{_whole(value)}", self._code))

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


def _whole(value: str | int) -> str:
    return rf"(?<![^\W_]){re.escape(str(value))}(?![^\W_])"


def _holds(text: str, value: str | int) -> bool:
    return bool(re.search(_whole(value), text, re.IGNORECASE))
