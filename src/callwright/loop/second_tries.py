"""What a program takes over from those before it, so that no effect happens twice."""

from collections import defaultdict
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
from callwright.tools.guesses import only_reads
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
        self._leftovers: defaultdict[tuple[Tool | None, bytes], list[Ran]] = defaultdict(list)
        self._fresh: set[str] = set()  # The calls since a program last worked.
        self._fresh_until: dict[int, set[str]] = {}  # The same for each piece, by its last call.
        earlier = results_before(program.call_id, context.transcript.visible)
        if not is_piece(program.code):
            earlier = list(takewhile(lambda one: one.status == "incomplete", earlier))
        for result in reversed(earlier):
            listing = listing_of(result) if is_piece(program.code) else None
            calls_kept = listing.calls if listing and listing.kept else 0
            self.prelude += listing.kept if listing else ""
            self._fresh_until.setdefault(calls_kept, self._fresh)
            has_failed = result.status == "incomplete"
            self._fresh = (
                self._fresh | {call.call_id for call, _ in result.ran} if has_failed else set()
            )
            for call, output in result.ran:
                tool = context.catalog.find(call.namespace, call.name)
                self.tools_seen.add(tool)
                _, ordinal = split_inner_call_id(call.call_id) or ("", 0)
                if ordinal < calls_kept:
                    self.replayed[ordinal] = call, output
                elif has_failed and output.status not in THROWS:
                    self._leftovers[tool, canonical(call.arguments)].append((call, output))

    def __bool__(self) -> bool:
        return bool(self.replayed or self._leftovers)

    def is_replay(self, ordinal: int) -> bool:
        return ordinal < max(self._fresh_until, default=0)

    def take(self, ordinal: int, call: ValidCall) -> Ran | None:
        """What a lookup gave goes stale. A change is never made again."""
        pieces = (fresh for end, fresh in self._fresh_until.items() if ordinal < end)
        fresh = next(pieces, self._fresh)
        left = self._leftovers.get((call.tool, canonical(call.payload)), [])
        for one in left:
            if one[0].call_id in fresh or not only_reads(call.tool):
                left.remove(one)
                return one
        return None


def results_before(call_id: str | None, visible: list[Visible]) -> list[ProgramResult]:
    """Of the programs begun since the user last spoke and before this one, the latest first."""
    results: dict[str, ProgramResult] = {}
    found, has_passed = [], call_id is None
    for item in reversed(visible):
        if not has_passed:
            has_passed = isinstance(item, FunctionCall) and item.call_id == call_id
        elif isinstance(item, ProgramResult):
            results[item.call_id] = item
        elif isinstance(item, FunctionCall) and item.call_id in results:
            found.append(results[item.call_id])
        elif isinstance(item, Message) and item.role == "user":
            break
    return found


def canonical(arguments: str) -> bytes:
    try:
        return msgspec.json.encode(msgspec.json.decode(arguments), order="sorted")
    except DECODE_FAULTS:
        return arguments.encode()
