"""The transcript: all that the loop needs in order to go on.

It makes no difference whether the items came from the store, from the client or from the response
now being written.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from callwright.concurrency.offload import expect
from callwright.errors import InvalidRequest, excerpt
from callwright.loop.transcript.functions import (
    as_call,
    as_output,
    denial,
    marked_if_failed,
    mcp_output,
)
from callwright.protocol.ids import TURN_GOES_ON, split_inner_call_id
from callwright.protocol.items import (
    AdditionalTools,
    Compaction,
    ConfigurationUpdate,
    CustomToolCallOutput,
    FunctionCall,
    FunctionCallOutput,
    InputImage,
    Item,
    McpApprovalRequest,
    McpApprovalResponse,
    McpCall,
    McpListTools,
    Message,
    Program,
    ProgramCaller,
    ProgramOutput,
    Reasoning,
    ToolSearchCall,
    ToolSearchOutput,
    images_of,
    parts_of,
)
from callwright.protocol.model import ProgramResult
from callwright.sandbox.messages import Entry

Visible = Message | Reasoning | Compaction | FunctionCall | FunctionCallOutput
_Said = Message | Reasoning
ToolNews = McpListTools | ToolSearchOutput | AdditionalTools

_IMAGES_SHOWN = 16  # Of those that one program's calls returned.
SECONDS_PER_ITEM = 5e-6  # To read a history.


@dataclass(slots=True)
class OpenProgram:
    """A program without an output yet. Its calls and their results are its journal."""

    item: Program
    calls: dict[int, FunctionCall] = field(default_factory=dict)
    results: dict[int, FunctionCallOutput] = field(default_factory=dict)
    stray_call: str | None = None  # One without a place. It matters only if the program must go on.
    # The same as the sandbox takes it, as far as it has been asked for. It only ever grows.
    journal: dict[int, Entry] = field(default_factory=dict)
    lineage: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def is_waiting(self) -> bool:
        return len(self.results) < len(self.calls)

    @property
    def images(self) -> list[InputImage]:
        return [one for _, said in sorted(self.results.items()) for one in images_of(said.output)]


@dataclass(slots=True)
class Approval:
    request: McpApprovalRequest
    call_id: str
    granted: bool | None = None
    reason: str | None = None


class Transcript:
    def __init__(self, items: Sequence[Item]) -> None:
        expect(len(items) * SECONDS_PER_ITEM)
        self.visible: list[Visible] = []  # What the model knows of: no inner calls of programs.
        self.tool_news: list[ToolNews] = []  # The items that add tools.
        self.unanswered: dict[str, FunctionCall] = {}
        self.open_programs: dict[str, OpenProgram] = {}
        self.open_approvals: dict[str | None, Approval] = {}  # Neither denied nor run.
        self.new_denials: list[Approval] = []  # Nothing has been written since.
        self.effort: str | None = None  # If an item has changed it.
        # Sums over the client's history, each after the number of items that it covers.
        self.marks: dict[str, tuple[int, int]] = {}  # For `dropped.py`, by program.
        self.weighed = 0, 0  # For `paused.py`.
        self._custom_outputs: dict[str, FunctionCallOutput] = {}
        self._early_outputs: dict[str, FunctionCallOutput] = {}  # Of inner calls yet to come.
        self._turn_goes_on = False
        self._decisions: dict[str, bool] = {}
        self._program_ids: set[str] = set()
        self._item_ids: set[str] = set()
        self.extend(items)

    def extend(self, items: Sequence[Item]) -> None:
        """Reads the history of a request, which must leave nothing for the client to answer."""
        for item in items:
            self.add(item)
        self._require_answers()

    def add(self, item: Item) -> None:
        if isinstance(item, McpApprovalResponse):
            self._decide(item)
        else:
            self._read(item)
        if isinstance(item, McpCall) or (isinstance(item, ToolSearchCall) and not item.call_id):
            self._turn_goes_on = (item.id or "").endswith(TURN_GOES_ON)
        elif self._turn_goes_on:
            is_found = isinstance(item, ToolSearchOutput) and not item.call_id
            self._turn_goes_on = is_found or as_call(item) is not None

    def _read(self, item: Item) -> None:
        if item.id:
            if item.id in self._item_ids:
                raise _invalid(f"Duplicate item found with id {excerpt(item.id)}.")
            self._item_ids.add(item.id)
        if isinstance(item, _Said):
            self.visible.append(item)
            if self.new_denials and (isinstance(item, Reasoning) or item.role == "assistant"):
                self.new_denials.clear()
            return
        search_id = f"search_{len(self.tool_news)}"
        if isinstance(item, Compaction):
            if self.unanswered or self.open_programs:
                raise _invalid("A compaction item stands between a call and its output.")
            self.visible.append(item)
        elif isinstance(item, ConfigurationUpdate):
            self.effort = item.reasoning.get("effort") or self.effort
        elif call := as_call(item, search_id):
            self.new_denials.clear()
            self._add_calling_item(item, call)
        elif output := as_output(item, search_id):
            if isinstance(item, ProgramOutput):
                self._close_program(output)
            elif isinstance(item, CustomToolCallOutput):
                self._answer_or_add(output)
            elif output.call_id != search_id or search_id in self.unanswered:
                self._answer(output)  # A hosted output without a search only loads its tools.
        if isinstance(item, ToolNews):
            self.tool_news.append(item)

    def _require_answers(self) -> None:
        for call_id in self._early_outputs:
            raise _no_call(call_id)
        for program_id, program in self.open_programs.items():
            if program.stray_call:
                raise _invalid(f"Program {program_id} did not make the call {program.stray_call}.")
        for request_id, approval in self.open_approvals.items():
            if approval.granted is None:
                raise _invalid(f"No approval response found for the MCP request {request_id}.")
        granted = {approval.call_id for approval in self.open_approvals.values()}
        for call_id in self.unanswered:
            if call_id not in granted:
                raise _invalid(f"No tool output found for function call {call_id}.")

    def _add_calling_item(self, item: Item, call: FunctionCall) -> None:
        if isinstance(item, Program):
            if item.call_id in self._program_ids:
                raise _invalid(f"Duplicate program found with call_id {item.call_id}.")
            self._program_ids.add(item.call_id)
            self.open_programs[item.call_id] = OpenProgram(item)
            self._show(call)
        elif isinstance(item, McpCall):
            request_id = item.approval_request_id
            approval = self.open_approvals.pop(request_id, None) if request_id else None
            if approval is None:
                self._ask(call)
            self._answer(mcp_output(item, approval.call_id if approval else call.call_id))
        else:
            self._ask(call)
            if isinstance(item, McpApprovalRequest):
                self.open_approvals[item.id] = Approval(item, call.call_id)

    def _close_program(self, output: FunctionCallOutput) -> None:
        if not (program := self.open_programs.pop(output.call_id, None)):
            raise _invalid(f"No program found for program output with call_id {output.call_id}.")
        shown = output.output
        if images := program.images:  # Only the model can look at them.
            shown = [*parts_of(shown), *images[-_IMAGES_SHOWN:]]
        answered = sorted(program.results.keys() & program.calls.keys())
        ran = [(program.calls[at], program.results[at]) for at in answered]
        result = ProgramResult(
            shown, call_id=output.call_id, status=output.status, program=program.item, ran=ran
        )
        at = len(self.visible)
        while _is_note(self.visible[at - 1]):  # Those that came while it ran follow its result.
            at -= 1
        self.visible.insert(at, result)

    def _decide(self, decision: McpApprovalResponse) -> None:
        request_id = decision.approval_request_id
        if request_id in self._decisions:
            if self._decisions[request_id] != decision.approve:
                raise _invalid(f"The MCP request {request_id} is both approved and denied.")
            return
        approval = self.open_approvals.get(request_id)
        if approval is None:
            raise _invalid(f"No MCP approval request found with id {excerpt(request_id)}.")
        self._decisions[request_id] = approval.granted = decision.approve
        approval.reason = decision.reason
        if not decision.approve:
            self.new_denials.append(self.open_approvals.pop(request_id))
            self._answer(denial(decision, approval.call_id))

    def _ask(self, call: FunctionCall) -> None:
        if call.call_id in self.unanswered:
            raise _invalid(f"Duplicate function call found with call_id {call.call_id}.")
        self.unanswered[call.call_id] = call
        program_id, ordinal = self._origin(call)
        if program_id is None:
            self._show(call)
        elif program := self.open_programs.get(program_id):
            if ordinal is None or ordinal in program.calls:
                program.stray_call = call.call_id
            else:
                program.calls[ordinal] = call
        if output := self._early_outputs.pop(call.call_id, None):
            self._answer(output)

    def _show(self, call: FunctionCall) -> None:
        """The calls of one turn stand together, before all of their results."""
        at = len(self.visible)
        while self._turn_goes_on and at and isinstance(self.visible[at - 1], FunctionCallOutput):
            at -= 1
        self.visible.insert(at, call)

    def _answer(self, output: FunctionCallOutput) -> None:
        call = self.unanswered.pop(output.call_id, None)
        if call is None:
            is_inner = self._place(output.call_id) is not None
            if is_inner and self._early_outputs.setdefault(output.call_id, output) is output:
                return
            raise _no_call(output.call_id)
        program_id, ordinal = self._origin(call)
        if program_id is None:
            self.visible.append(marked_if_failed(output))
        elif (program := self.open_programs.get(program_id)) and ordinal is not None:
            program.results[ordinal] = output

    def _answer_or_add(self, output: FunctionCallOutput) -> None:
        """A custom tool may report several times, as the scripts of Codex CLI do."""
        earlier = self._custom_outputs.get(output.call_id)
        if earlier and output.call_id not in self.unanswered:
            earlier.output = parts_of(earlier.output) + parts_of(output.output)
            return
        self._answer(output)
        if self.visible and self.visible[-1] is output:  # A program's journal never changes.
            self._custom_outputs[output.call_id] = output

    def _origin(self, call: FunctionCall) -> tuple[str | None, int | None]:
        """The program that made a call, and the call's place in it. `caller` may have been lost."""
        if place := self._place(call.call_id):
            return place
        if not isinstance(call.caller, ProgramCaller):
            return None, None
        if call.caller.caller_id not in self._program_ids:
            raise _invalid(
                f"The call {call.call_id} comes from the program {call.caller.caller_id}, which "
                "does not precede it. Send every output item back, the program included."
            )
        return call.caller.caller_id, None

    def _place(self, call_id: str) -> tuple[str, int] | None:
        place = split_inner_call_id(call_id) if self._program_ids else None
        return place if place and place[0] in self._program_ids else None


def _is_note(item: Visible) -> bool:
    return isinstance(item, Message) and item.role in ("system", "developer")


def _no_call(call_id: str) -> InvalidRequest:
    return _invalid(f"No unanswered tool call found for the output with call_id {call_id}.")


def _invalid(message: str) -> InvalidRequest:
    return InvalidRequest(message, param="input")
