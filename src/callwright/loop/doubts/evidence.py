"""What was said, read and done before a call. Each part is gathered when it is first needed."""

import re
from functools import cached_property

from callwright.loop.context import Context
from callwright.loop.second_tries import THROWS, canonical, results_before
from callwright.loop.transcript.pending import OpenProgram
from callwright.loop.turn.building import history_of
from callwright.protocol.items import FunctionCallOutput, Message, text_of
from callwright.protocol.model import ProgramResult
from callwright.protocol.words import as_a_whole, stems_of
from callwright.tools.admission import ValidCall
from callwright.tools.guesses import changes_something

_RECENT_CHARACTERS = 4000


class Evidence:
    def __init__(self, context: Context, program: OpenProgram, code: str) -> None:
        self._context, self._program, self.code = context, program, code

    def is_written(self, value: str | int) -> bool:
        """Whether it stands in the code, and so was not computed."""
        return bool(re.search(rf"[:=]\s*[\"'`]?{as_a_whole(value)}", self.code))

    def was_told(self, doubt: str) -> bool:
        return any(doubt in text_of(one.output) for one in self._earlier)

    def was_done(self, call: ValidCall) -> bool:
        return (call.tool.name, canonical(call.payload)) in self._done

    @cached_property
    def request(self) -> str:
        return next(
            (text_of(one.content) for one in self._messages[::-1] if one.role == "user"), ""
        )

    @cached_property
    def said_by_user(self) -> str:
        return " ".join(text_of(one.content) for one in self._messages if one.role == "user")

    @cached_property
    def said(self) -> str:
        """The model's own messages count, since a user may only say yes to one."""
        texts = [text_of(one.content) for one in self._messages]
        return " ".join([self._context.request.instructions or "", *texts])

    @cached_property
    def recent_stems(self) -> frozenset[str]:
        return stems_of(self.said[-_RECENT_CHARACTERS:])

    @cached_property
    def names_a_change(self) -> bool:
        changes = filter(changes_something, self._context.catalog.for_programs.values())
        return any(self.recent_stems & stems_of(one.own_name) for one in changes)

    @cached_property
    def read(self) -> str:
        """All that tools have returned. A listing is left out, since it repeats the code."""
        outputs = list(self._program.results.values())
        for item in self._context.transcript.visible:
            if isinstance(item, ProgramResult):
                outputs += [output for _, output in item.ran]
            elif isinstance(item, FunctionCallOutput):
                outputs.append(item)
        return " ".join(text_of(one.output) for one in outputs)

    @cached_property
    def looked_up(self) -> str:
        """The arguments of the calls that found something, whose results need not repeat them."""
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
