"""Turns a response, with all that led up to it, into steps. It does no I/O.

A program or an approval spans several responses, and a result arrives a response after its call.
The steps tell it as one story, with each result beside its call.
"""

from collections import defaultdict, deque
from math import inf

from callwright.loop.transcript.functions import as_call, as_output, denial, mcp_output
from callwright.protocol import items
from callwright.protocol.ids import output_place_in, split_inner_call_id
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Item
from callwright.server.inspector import steps
from callwright.server.inspector.steps import Step, shown
from callwright.store.recent import Stored, Timed
from callwright.telemetry.timeline import TurnRecord
from callwright.tools.names import BUILT_IN, qualified


def summary_of(response: Timed) -> steps.Summary:
    timeline = response.timeline
    outcomes = {call.outcome for call in timeline.calls}
    return steps.Summary(
        id=response.id,
        status=response.status,
        question=timeline.question,
        follows=timeline.follows,
        started_at=timeline.started_at,
        seconds=timeline.seconds,
        tokens=sum(turn.input_tokens + turn.output_tokens for turn in timeline.turns),
        calls=sum(call.approval in ("not_required", "requested") for call in timeline.calls),
        corrections=sum(len(turn.reasks) + len(turn.repairs) for turn in timeline.turns),
        waits_for="approval"
        if "awaiting_approval" in outcomes
        else ("results" if "sent_to_client" in outcomes else None),
    )


def trace_of(response_id: str, history: list[Item], stored: list[Stored]) -> list[Step]:
    """`history` ends with the response's output. `stored` has the responses that wrote it."""
    responses = {one.id: one for one in stored}
    story = _Story(stored)
    for item in history:
        place = output_place_in(item.id or "")
        if place and place[0] in responses:
            story.reach(responses[place[0]], place[1])
        else:
            story.end_response()
        story.add(item)
    for last in (one for one in stored if one.id == response_id):
        story.reach(last, inf)
    story.end_response()
    return story.steps


class _Story:
    def __init__(self, stored: list[Stored]) -> None:
        self.steps: list[Step] = []
        self._response: Stored | None = None
        self._begun: set[str] = set()
        self._instructions: str | None = None
        self._turns: deque[TurnRecord] = deque()
        self._calls: dict[str, steps.Call] = {}  # By call id, and by approval request id.
        self._made: dict[str, list[steps.Call]] = {}  # By the id of the program that made them.
        self._seconds: defaultdict[str | None, float] = defaultdict(float)
        for timeline in (one.timeline for one in stored):
            self._seconds.update((call.item, call.seconds) for call in timeline.calls)
            for program_id, seconds in timeline.program_seconds.items():
                self._seconds[program_id] += seconds

    def reach(self, response: Stored, index: float) -> None:
        """Catches up with the item at this index of a response's output."""
        if response.id not in self._begun:
            self.end_response()
            self._begun.add(response.id)
            self._response, self._turns = response, deque(response.timeline.turns)
            self.steps.append(steps.Response(summary_of(response), response.envelope.model))
            instructions = response.envelope.instructions
            if instructions and instructions != self._instructions:
                self.steps.append(steps.Said("instructions", shown(instructions)))
            self._instructions = instructions
        while self._turns and self._turns[0].first_item <= index:
            turn = self._turns.popleft()
            tokens = turn.input_tokens, turn.output_tokens
            self.steps.append(steps.Turn(turn.seconds, *tokens, turn.reasks, turn.repairs))

    def end_response(self) -> None:
        response, self._response = self._response, None
        if response is None:
            return
        self.reach(response, inf)
        error, cut = response.envelope.error, response.envelope.incomplete_details
        if error or cut:
            cause = (error or {}).get("message") or (cut.reason if cut else "")
            self.steps.append(steps.Note(response.status.capitalize(), shown(cause), failed=True))

    def add(self, item: Item) -> None:
        match item:
            case items.Program():
                self._made[item.call_id] = []
                seconds = self._seconds[item.call_id]
                self.steps.append(steps.Program(item.call_id, shown(item.code), seconds))
            case items.ProgramOutput():
                made = self._made.get(item.call_id, [])
                read = sum(call.result.bytes for call in made if call.result)
                failed = item.status != "completed"
                self.steps.append(steps.Result(shown(item.result), failed, len(made), read))
            case items.McpApprovalResponse() if item.approval_request_id in self._calls:
                step = self._calls[item.approval_request_id]
                step.approval = "approved" if item.approve else "denied"
                if not item.approve:
                    self._answer(denial(item, item.approval_request_id))
            case _ if call := as_call(item):
                self._add_call(item, call)
            case _ if output := as_output(item):
                self._answer(output)
            case _:
                self.steps += _plain(item)

    def _add_call(self, item: Item, call: FunctionCall) -> None:
        approved = item.approval_request_id if isinstance(item, items.McpCall) else None
        step = self._calls.get(approved or "") or self._new_call(call)
        self._calls[call.call_id] = step
        if isinstance(item, items.McpRequest):
            step.name, step.server = item.name, item.server_label
        if isinstance(item, items.McpApprovalRequest):
            step.approval, self._calls[item.id or ""] = "requested", step
        elif isinstance(item, items.McpCall):
            self._answer(mcp_output(item, call.call_id))
            step.seconds = self._seconds.get(item.id or "")

    def _new_call(self, call: FunctionCall) -> steps.Call:
        is_bare = call.namespace in (BUILT_IN, call.name)
        name = call.name if is_bare else qualified(call.namespace, call.name)
        self.steps.append(step := steps.Call(name, shown(call.arguments)))
        place = split_inner_call_id(call.call_id)
        if place and place[0] in self._made:
            step.program = place[0]
            self._made[step.program].append(step)
        return step

    def _answer(self, output: FunctionCallOutput) -> None:
        if step := self._calls.get(output.call_id):
            step.result = shown(output.output)
            step.failed = output.status in ("failed", "incomplete")


def _plain(item: Item) -> list[Step]:
    match item:
        case items.Message():
            refuses = any(isinstance(part, items.Refusal) for part in item.content)
            return [steps.Said("refusal" if refuses else item.role, shown(item.content))]
        case items.Reasoning():
            thought = "\n".join(part.text for part in item.content or item.summary)
            return [steps.Said("reasoning", shown(thought))] if thought else []
        case items.McpListTools():
            names = item.error or ", ".join(tool.name for tool in item.tools)
            return [steps.Note(f"Tools of {item.server_label}", shown(names), bool(item.error))]
        case items.Compaction():
            return [steps.Note("History compacted")]
        case items.AdditionalTools():
            return [steps.Note("Tools added", shown(bytes(item.tools).decode()))]
    return []
