"""Starts and resumes programs: between the transcript, the checks on calls and the sandbox."""

import asyncio
import secrets
import time
from collections import Counter
from itertools import islice

from callwright.errors import InvalidRequest, excerpt
from callwright.loop.context import Context
from callwright.loop.transcript.pending import OpenProgram
from callwright.protocol.encoding import encode
from callwright.protocol.ids import new_call_id
from callwright.protocol.items import (
    FunctionCall,
    FunctionCallOutput,
    Program,
    ProgramOutput,
    images_of,
    text_of,
)
from callwright.protocol.tools import JsonSchema
from callwright.sandbox.messages import Blocked, Diverged, Entry, Job, Start
from callwright.schema.validate import Invalid
from callwright.tools.admission import ValidCall, admit_from_program
from callwright.tools.catalog import Catalog
from callwright.tools.names import qualified

Round = dict[int, ValidCall]  # By the calls' places in the program.

_PURPOSE = "fingerprint"
_CALLS_LISTED = 20
_THROWS = ("failed", "incomplete")  # For a function's output, the SDK's types have only the second.


def new(context: Context, code: str) -> Program:
    call_id = new_call_id()
    start = Start(seed=secrets.randbits(32), time_ms=time.time_ns() // 1_000_000)
    return Program(call_id, code, context.seal.close(start, _PURPOSE, call_id, code))


def verify(context: Context, program: Program) -> Start:
    start = context.seal.open(program.fingerprint, Start, _PURPOSE, program.call_id, program.code)
    if start is None:
        raise InvalidRequest(
            f"The fingerprint of program {program.call_id} does not match. Send a paused "
            "program back unchanged, to a server with the store that it started on.",
            param="input",
            code="invalid_program_fingerprint",
        )
    return start


async def advance(
    context: Context, program: OpenProgram, journal: dict[int, Entry]
) -> Round | ProgramOutput:
    """Runs a program whose calls are all answered, until it blocks again or ends.

    `journal` is kept from one round to the next, so that only new results are read into it.
    """
    item, catalog = program.item, context.catalog
    for ordinal, made in islice(program.calls.items(), len(journal), None):
        journal[ordinal] = _entry(made, program.results[ordinal], catalog)
    job = Job(item.fingerprint, item.code, verify(context, item), journal)
    while True:
        halt = await context.services.sandbox.advance(job)
        if isinstance(halt, Diverged):
            raise _diverged(item, halt.reason)
        if not isinstance(halt, Blocked):
            await asyncio.sleep(halt.sleep_ms / 1000)
            if halt.ok:
                return ProgramOutput(item.call_id, halt.text, "completed")
            return failed(program, halt.text)
        calls: Round = {}
        for call in halt.calls:
            try:
                calls[call.ordinal] = admit_from_program(call.name, call.argument, catalog)
            except Invalid as fault:
                job.refusals[call.ordinal] = str(fault)
        if len(calls) < len(halt.calls):
            continue  # A refusal throws at once, before any call of the round goes out.
        if halt.has_unread_entries:
            raise _diverged(item, f"its call number {min(calls)} is missing")
        await asyncio.sleep(halt.sleep_ms / 1000)
        return calls


def failed(program: OpenProgram, text: str) -> ProgramOutput:
    return ProgramOutput(program.item.call_id, f"{text}\n{_calls_run(program)}", "incomplete")


def _entry(call: FunctionCall, output: FunctionCallOutput, catalog: Catalog) -> Entry:
    tool = catalog.find(call.namespace, call.name)
    name = qualified(*tool.key) if tool else qualified(call.namespace, call.name)
    argument = tool.as_passed(call.arguments) if tool else call.arguments
    result = text_of(output.output)
    if output.status in _THROWS:
        return Entry(name, argument, result, "error")
    if images_of(output.output):
        if tool and tool.is_hosted:
            problem = f"{name} ran and returned an image, which a program cannot read. {result}"
            return Entry(name, argument, problem.strip(), "error")
        message = f"The output of {call.call_id} has an image, which a program cannot read."
        raise InvalidRequest(message, param="input")
    is_json = _is_json(result, tool.output_schema if tool else None)
    return Entry(name, argument, result, "json" if is_json else "text")


def _is_json(result: str, schema: JsonSchema | None) -> bool:
    """Whether to try parsing. `42` stays text, as an id would, unless the schema says otherwise."""
    first = result.lstrip()[:1]
    if first in ("{", "["):
        return True
    return bool(schema) and (first == '"' or '"string"' not in encode(schema))


def _calls_run(program: OpenProgram) -> str:
    """So that a second try does not repeat what has had its effect."""
    if not program.calls:
        return "No tool call had run."
    ordinals = sorted(program.calls)
    lines = []
    for ordinal in ordinals[-_CALLS_LISTED:]:
        call, output = program.calls[ordinal], program.results[ordinal]
        note = f" threw: {excerpt(text_of(output.output), 200)}" * (output.status in _THROWS)
        lines.append(f"- {_name(call)}({excerpt(call.arguments, 200)}){note}")
    if earlier := Counter(_name(program.calls[one]) for one in ordinals[:-_CALLS_LISTED]):
        counts = ", ".join(f"{count} to {name}" for name, count in earlier.items())
        lines.insert(0, f"- earlier calls: {counts}")
    heading = "These calls had already run; do not repeat any that has an effect:"
    return "\n".join([heading, *lines])


def _name(call: FunctionCall) -> str:
    return call.name if call.namespace == call.name else qualified(call.namespace, call.name)


def _diverged(program: Program, reason: str) -> InvalidRequest:
    message = (
        f"The items of program {program.call_id} do not match what it does: {reason}. "
        "Send its calls and their outputs back unchanged, with the same tools."
    )
    return InvalidRequest(message, param="input", code="program_replay_mismatch")
