"""What a program takes over from those before it, so that no effect happens twice."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import takewhile

import msgspec

from callwright.loop.context import Context
from callwright.loop.transcript.pending import Visible
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.ids import split_inner_call_id
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message, Program
from callwright.protocol.model import ProgramResult
from callwright.protocol.scripts import is_piece, listing_of
from callwright.tools.admission import ValidCall
from callwright.tools.tool import Tool

Ran = tuple[FunctionCall, FunctionCallOutput]
THROWS = ("failed", "incomplete")  # For a function's output, the SDK's types have only the second.


class Inheritance:
    """A piece of a script runs the earlier ones again, on their results.

    The calls of a program or a statement that failed are left over. Each serves once: the next
    try, which is likely to make it again, and then every replay of that try.
    """

    def __init__(self, context: Context, program: Program) -> None:
        self.prelude = ""
        self.replayed: dict[int, Ran] = {}
        self.tools_seen: set[Tool | None] = set()
        self._calls_replayed = 0
        self._leftovers: defaultdict[tuple[Tool | None, bytes], deque[Ran]] = defaultdict(deque)
        earlier = list(results_before(program.call_id, context.transcript.visible))
        failures = list(takewhile(lambda one: one.status == "incomplete", earlier))
        self._recent = {call.call_id for one in failures for call, _ in one.ran}
        for result in reversed(earlier if is_piece(program.code) else failures):
            listing = listing_of(result) if is_piece(program.code) else None
            if listing and listing.kept:
                self.prelude += listing.kept
                self._calls_replayed = listing.calls
            for call, output in result.ran:
                tool = context.catalog.find(call.namespace, call.name)
                self.tools_seen.add(tool)
                _, ordinal = split_inner_call_id(call.call_id) or ("", 0)
                if listing and listing.kept and ordinal < listing.calls:
                    self.replayed[ordinal] = call, output
                elif result.status == "incomplete" and output.status not in THROWS:
                    self._leftovers[tool, canonical(call.arguments)].append((call, output))

    def __bool__(self) -> bool:
        return bool(self.replayed or self._leftovers)

    def is_replay(self, ordinal: int) -> bool:
        return ordinal < self._calls_replayed

    def take(self, ordinal: int, call: ValidCall) -> Ran | None:
        left = self._leftovers.get((call.tool, canonical(call.payload)), deque())
        for one in left:
            if self.is_replay(ordinal) or one[0].call_id in self._recent:
                left.remove(one)
                return one
        return None


def results_before(call_id: str | None, visible: list[Visible]) -> Iterator[ProgramResult]:
    """From a program, or from the end, back to the user's last words."""
    has_passed = call_id is None
    for item in reversed(visible):
        if not has_passed:
            has_passed = isinstance(item, FunctionCall) and item.call_id == call_id
        elif isinstance(item, ProgramResult):
            yield item
        elif isinstance(item, Message) and item.role == "user":
            return


def canonical(arguments: str) -> bytes:
    try:
        return msgspec.json.encode(msgspec.json.decode(arguments), order="sorted")
    except DECODE_FAULTS:
        return arguments.encode()
