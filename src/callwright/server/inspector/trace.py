"""Turns a question's responses, with all that led up to them, into steps. It does no I/O.

A program or an approval spans several responses, and a result arrives a response after its call.
The steps tell it as one story, with each result beside its call.
"""

import re
from collections import defaultdict, deque
from itertools import zip_longest

from callwright.loop.transcript.functions import as_call, as_output, denial, mcp_output
from callwright.protocol import items
from callwright.protocol.ids import split_inner_call_id
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Item
from callwright.server.inspector import steps
from callwright.server.inspector.authors import authors_of, written_by
from callwright.server.inspector.steps import Step, shown
from callwright.store.entry import Entry
from callwright.store.questions import Question
from callwright.store.summaries import status_of
from callwright.telemetry.timeline import TurnRecord
from callwright.tools.names import BUILT_IN, qualified

# As the sandbox names it: for a program by its number, and for a piece of a script by its text.
_FAILED_LINE = re.compile(r"^  (?:at|near) line (\d{1,9}): |^// Stopped at: (.+)", re.MULTILINE)


def trace_of(
    question: Question, history: list[Item], own: list[Entry], others: list[Entry]
) -> steps.Trace:
    """`own` has the question's responses, and `others` the stored ones that wrote before them."""
    story, untold, last = _Story(others + own), deque(own), own[-1]
    for item, author in zip(history, authors_of(history, others + own), strict=True):
        if author is None:
            story.add(item)
            continue
        while untold and untold[0].response.id <= author.response.id:
            entry = untold.popleft()
            story.tell(entry, is_aside=entry is not author)
        story.tell(author)
    for entry in untold:
        story.tell(entry, is_aside=entry is not last)
    start = _start_of(story.steps, story.starts[own[0].response.id])
    earlier, told = story.steps[:start], story.steps[start:]
    return steps.Trace(
        question, last.response.model, _labels(own), last.is_recording, earlier, told
    )


def _start_of(told: list[Step], first_response: int) -> int:
    """The place of the user's words before a question's first response, if they are stored."""
    for at in reversed(range(first_response)):
        match told[at]:
            case steps.Said(role="user"):
                return at
            case steps.Said(role="assistant") | steps.Response():
                return first_response
    return 0


def _labels(own: list[Entry]) -> dict[str, str]:
    labels = {}
    for response in (entry.response for entry in own):
        if user := response.user or response.safety_identifier:
            labels["user"] = user
        labels |= {f"metadata.{key}": value for key, value in response.metadata.items()}
    return labels


class _Story:
    def __init__(self, stored: list[Entry]) -> None:
        self.steps: list[Step] = []
        self.starts: dict[str, int] = {}  # The first step of each response that has been told.
        self._instructions: str | None = None
        self._calls: dict[str, steps.Call] = {}  # By call id, and by approval request id.
        self._programs: dict[str, steps.Program] = {}
        self._made: dict[str, list[steps.Call]] = {}  # By the id of the program that made them.
        self._kept = {item.id for entry in stored for item in entry.timeline.hidden}
        self._seconds: defaultdict[str | None, float] = defaultdict(float)
        for timeline in (one.timeline for one in stored):
            self._seconds.update((call.item, call.seconds) for call in timeline.calls)
            for program_id, seconds in timeline.program_seconds.items():
                self._seconds[program_id] += seconds

    def tell(self, entry: Entry, *, is_aside: bool = False) -> None:
        """All of a response, once, and as it was stored: a client may have dropped some of it."""
        response, timeline = entry.response, entry.timeline
        if response.id in self.starts:
            return
        self.starts[response.id] = len(self.steps)
        head = response.id, status_of(entry), timeline.started_at, timeline.seconds
        self.steps.append(steps.Response(*head, is_aside and bool(response.output)))
        if response.instructions and response.instructions != self._instructions:
            self.steps.append(steps.Said("instructions", shown(response.instructions)))
            self._instructions = response.instructions
        turns = deque(timeline.turns)
        for place, item in written_by(entry):
            while turns and turns[0].first_item <= place:
                self.steps.append(_turn(turns.popleft()))
            self.add(item)
        self.steps += [*map(_turn, turns), *_cause(entry)]

    def add(self, item: Item) -> None:
        match item:
            case items.Program():
                self._made[item.call_id] = []
                head = item.call_id, shown(item.code), self._seconds[item.call_id]
                self._programs[item.call_id] = steps.Program(*head, item.id in self._kept)
                self.steps.append(self._programs[item.call_id])
            case items.ProgramOutput():
                made = self._made.get(item.call_id, [])
                read = sum(call.result.bytes for call in made if call.result)
                failed = item.status != "completed"
                self.steps.append(steps.Result(shown(item.result), failed, len(made), read))
                if failed and (program := self._programs.get(item.call_id)):
                    program.failed_line = _failed_line(program.code.text, item.result)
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


def _turn(turn: TurnRecord) -> steps.Turn:
    rejected = list(zip_longest(turn.reasks, turn.rejected))  # Older stores lack what was sent.
    return steps.Turn(turn.seconds, turn.input_tokens, turn.output_tokens, rejected, turn.repairs)


def _cause(entry: Entry) -> list[Step]:
    error, cut = entry.response.error, entry.response.incomplete_details
    if not (error or cut):
        return []
    status = entry.timeline.http_status
    title = f"HTTP error {status}" if status else entry.response.status.capitalize()
    cause = (error or {}).get("message") or (cut.reason if cut else "")
    return [steps.Note(title, shown(cause), failed=True)]


def _failed_line(code: str, result: str) -> int | None:
    if not (named := _FAILED_LINE.search(result)):
        return None
    if named[1]:
        return int(named[1])
    lines = enumerate(code.split("\n"), 1)
    return next((number for number, line in lines if named[2].partition(" … ")[0] in line), None)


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
