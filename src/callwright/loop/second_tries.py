"""Guards for a model that is led to programs: no effect twice, and no value that it made up."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

import msgspec

from callwright.loop.context import Context
from callwright.loop.transcript.pending import OpenProgram, Visible
from callwright.loop.turn.building import history_of
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message, text_of
from callwright.protocol.model import ProgramResult
from callwright.tools.admission import ValidCall
from callwright.tools.sources import is_id
from callwright.tools.tool import Tool

Ran = tuple[FunctionCall, FunctionCallOutput]


class Leftovers:
    """What the failed programs before this one had already done. It is not done again."""

    def __init__(self, context: Context, program: OpenProgram) -> None:
        self._ran: defaultdict[tuple[Tool | None, bytes], deque[Ran]] = defaultdict(deque)
        for failed in reversed(list(_failures_before(program, context.transcript.visible))):
            for call, output in failed.ran:
                if output.status not in ("failed", "incomplete"):
                    tool = context.catalog.find(call.namespace, call.name)
                    self._ran[tool, _canonical(call.arguments)].append((call, output))

    def __bool__(self) -> bool:
        return bool(self._ran)

    def take(self, call: ValidCall) -> Ran | None:
        """Each serves once, so that a program which polls gets on."""
        earlier = self._ran.get((call.tool, _canonical(call.payload)))
        return earlier.popleft() if earlier else None


def made_up_value(context: Context, program: OpenProgram, call: ValidCall) -> str | None:
    """What to tell the model of a value that stands in its code, and in nothing that it was given.

    A number or a choice may follow from the user's words, so the model may insist on one.
    """
    parameters = call.tool.function.parameters
    arguments = msgspec.json.decode(call.payload) if call.tool.type != "custom" else {}
    for key in parameters.get("required", ()):
        value, schema = arguments.get(key), parameters.get("properties", {}).get(key)
        is_choice = isinstance(schema, dict) and len(schema.get("enum", ())) > 1
        is_amount = type(value) is int and value > 1
        if type(value) not in (str, int) or not (is_id(key) or is_choice or is_amount):
            continue
        word = re.compile(rf"(?<![^\W_]){re.escape(str(value))}(?![^\W_])", re.IGNORECASE)
        is_written = re.search(rf"[:=]\s*[\"'`]?{word.pattern}", program.item.code)
        if not is_written or any(map(word.search, _given(context, program, call.tool))):
            continue
        fault = f"Error: you made up {key} {value!r}, so {call.tool.function.name} was not called."
        if is_id(key):
            source = context.catalog.sources.of(key) or "another tool"
            return f"{fault} First get the real {key} from {source}."
        earlier = _failures_before(program, context.transcript.visible)
        if not any(text_of(one.output).startswith(fault) for one in earlier):
            return f"{fault} Get the {key} from another tool if one tells it, or else ask the user."
    return None


def _failures_before(program: OpenProgram, visible: list[Visible]) -> Iterator[ProgramResult]:
    """Back to the user's last words, or to a program that worked."""
    has_passed = False
    for item in reversed(visible):
        if not has_passed:
            has_passed = isinstance(item, FunctionCall) and item.call_id == program.item.call_id
        elif isinstance(item, ProgramResult) and item.status == "incomplete":
            yield item
        elif isinstance(item, ProgramResult) or (isinstance(item, Message) and item.role == "user"):
            return


def _given(context: Context, program: OpenProgram, tool: Tool) -> Iterator[str]:
    yield f"{context.request.instructions} {tool.function.description}"
    described = tool.function.parameters.get("properties", {}).values()
    yield from (str(one | {"enum": None}) for one in described if isinstance(one, dict))
    yield from (text_of(output.output) for output in program.results.values())
    for item in history_of(context):
        if isinstance(item, ProgramResult):
            yield from (text_of(output.output) for _, output in item.ran)
        if isinstance(item, Message):
            yield text_of(item.content)
        elif isinstance(item, FunctionCallOutput) and item.status != "incomplete":
            yield text_of(item.output)


def _canonical(arguments: str) -> bytes:
    try:
        return msgspec.json.encode(msgspec.json.decode(arguments), order="sorted")
    except DECODE_FAULTS:
        return arguments.encode()
