"""A conversation's items, and what they leave pending.

Everything the loop needs in order to resume is read from here, so it makes no difference whether
the items came from the store, from the client or from the response now being written.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from callwright.errors import InvalidRequest
from callwright.protocol.ids import split_inner_call_id
from callwright.protocol.items import (
    Content,
    Item,
    Program,
    ProgramCaller,
    ProgramOutput,
    ToolCall,
    ToolOutput,
)


@dataclass(slots=True)
class OpenProgram:
    """A program without an output yet. Its calls and their results are its journal."""

    item: Program
    calls: dict[int, ToolCall] = field(default_factory=dict)
    results: dict[int, Content] = field(default_factory=dict)

    @property
    def is_waiting(self) -> bool:
        return len(self.results) < len(self.calls)


class Transcript:
    def __init__(self, items: Iterable[Item]) -> None:
        """Reads the history of a request, which must leave no call unanswered."""
        self.visible: list[Item] = []  # All but the inner calls of programs and their results.
        self.unanswered: dict[str, ToolCall] = {}
        self.open_programs: dict[str, OpenProgram] = {}
        self._program_ids: set[str] = set()
        self._item_ids: set[str] = set()
        for item in items:
            self.add(item)
        for call_id in self.unanswered:
            raise _invalid(f"No tool output found for function call {call_id}.")

    def add(self, item: Item) -> None:
        if item.id:
            if item.id in self._item_ids:
                raise _invalid(f"Duplicate item found with id {item.id}.")
            self._item_ids.add(item.id)
        if isinstance(item, ToolCall):
            if not self._add_call(item):
                return
        elif isinstance(item, ToolOutput):
            if not self._add_output(item):
                return
        elif isinstance(item, Program):
            if item.call_id in self._program_ids:
                raise _invalid(f"Duplicate program found with call_id {item.call_id}.")
            self._program_ids.add(item.call_id)
            self.open_programs[item.call_id] = OpenProgram(item)
        elif isinstance(item, ProgramOutput) and not self.open_programs.pop(item.call_id, None):
            raise _invalid(f"No program found for program output with call_id {item.call_id}.")
        self.visible.append(item)

    def _add_call(self, call: ToolCall) -> bool:
        """Notes a call, and says whether the model made it."""
        if call.call_id in self.unanswered:
            raise _invalid(f"Duplicate function call found with call_id {call.call_id}.")
        self.unanswered[call.call_id] = call
        program_id, ordinal = self._origin(call)
        if program_id is None:
            return True
        if program := self.open_programs.get(program_id):
            if ordinal is None or ordinal in program.calls:
                raise _invalid(f"Program {program_id} did not make the call {call.call_id}.")
            program.calls[ordinal] = call
        return False

    def _add_output(self, output: ToolOutput) -> bool:
        """Notes an output, and says whether it is for the model."""
        call = self.unanswered.pop(output.call_id, None)
        if call is None:
            raise _invalid(
                f"No unanswered tool call found for the output with call_id {output.call_id}."
            )
        program_id, ordinal = self._origin(call)
        if program_id is None:
            return True
        if (program := self.open_programs.get(program_id)) and ordinal is not None:
            program.results[ordinal] = output.output
        return False

    def _origin(self, call: ToolCall) -> tuple[str | None, int | None]:
        """The program that made a call, and the call's place in it. `caller` may have been lost."""
        if self._program_ids:
            place = split_inner_call_id(call.call_id)
            if place and place[0] in self._program_ids:
                return place
        if not isinstance(call.caller, ProgramCaller):
            return None, None
        if call.caller.caller_id not in self._program_ids:
            raise _invalid(
                f"The call {call.call_id} comes from the program {call.caller.caller_id}, which "
                "does not precede it. Send every output item back, the program included."
            )
        return call.caller.caller_id, None


def _invalid(message: str) -> InvalidRequest:
    return InvalidRequest(message, param="input")
