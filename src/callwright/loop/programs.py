"""Starts and resumes programs: between the transcript, the checks on calls and the sandbox."""

import asyncio
import secrets
from collections import Counter
from datetime import UTC, datetime
from functools import cache, partial
from itertools import islice

from msgspec.structs import replace

from callwright.concurrency.offload import breathe, offload
from callwright.errors import InvalidRequest, TooCostly, excerpt
from callwright.loop import rehearsal
from callwright.loop.context import Context
from callwright.loop.doubts import Evidence, doubt_about
from callwright.loop.second_tries import THROWS, Inheritance, results_before
from callwright.loop.transcript.pending import OpenProgram
from callwright.protocol.days import stated_today
from callwright.protocol.encoding import encode
from callwright.protocol.ids import new_call_id
from callwright.protocol.items import (
    FunctionCall,
    FunctionCallOutput,
    Program,
    ProgramOutput,
    images_of,
    parts_of,
    text_of,
)
from callwright.protocol.scripts import Listing, Stop, is_listing, is_piece, listing_of
from callwright.sandbox.messages import Blocked, Diverged, Ended, Entry, Job, Start
from callwright.schema import results
from callwright.schema.pages import paging_parameter
from callwright.schema.shapes import shape_of
from callwright.schema.validate import Invalid
from callwright.tools.admission import ValidCall, verdicts_on_program
from callwright.tools.guesses import changes_something
from callwright.tools.names import qualified
from callwright.tools.program_guide import result_schema
from callwright.tools.tool import Tool

Round = dict[int, ValidCall]  # By the calls' places in the program.

_PURPOSE = "fingerprint"
_EDITION = 2
_OUTDATED = "Error: this program began before an update of the server, and had misread a result."
_CALLS_LISTED = 20


def new(context: Context, code: str) -> Program:
    call_id = new_call_id()
    earlier = results_before(None, context.transcript.visible) if is_piece(code) else ()
    if last := next(filter(listing_of, earlier), None):
        start = verify(context, last.program)  # With its clock and seed, a replay is exact.
    else:
        is_strict = context.route.programs == "first" or is_piece(code)
        start = Start(secrets.randbits(32), _now(context, code), _EDITION, is_strict)
    return Program(call_id, code, context.seal.close(start, _PURPOSE, call_id, code))


def _now(context: Context, code: str) -> int:
    """In milliseconds. A script's day is the one that its author was told."""
    now = datetime.now(UTC)
    if is_piece(code):
        today = stated_today(context.request.instructions, context.transcript.visible)
        now = datetime.combine(today or now.date(), now.timetz())
    return int(now.timestamp() * 1000)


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


async def advance(context: Context, program: OpenProgram) -> Round | ProgramOutput:
    """Runs a program whose calls are all answered, until it blocks again or ends."""
    try:
        return await _advance(context, program)
    except TooCostly as refusal:
        return failed(program, f"Error: {refusal.message}")


async def _advance(context: Context, program: OpenProgram) -> Round | ProgramOutput:
    item, catalog, journal = program.item, context.catalog, program.journal
    start = verify(context, item)
    inherited = Inheritance(context, item) if start.strict_fields else None
    expected = cache(partial(_expected, start, inherited if is_piece(item.code) else None))

    def entry_of(made: FunctionCall, output: FunctionCallOutput) -> Entry:
        tool = catalog.find(made.namespace, made.name)
        return _entry(made, output, tool, expected(tool))

    news = list(islice(reversed(program.calls), len(program.calls) - len(journal)))
    for number, ordinal in enumerate(reversed(news)):
        await breathe(number)
        journal[ordinal] = entry_of(program.calls[ordinal], program.results[ordinal])
    if start.edition < _EDITION and any(map(_has_joined_rows, journal.values())):
        return failed(program, _OUTDATED)
    job = Job(item.fingerprint, item.code, start, journal)
    if inherited is None:
        job.lineage = program.lineage
    else:
        replayed = {at: entry_of(*ran) for at, ran in inherited.replayed.items()}
        job.prelude, job.journal = inherited.prelude, replayed | journal
    evidence = Evidence(context, program, job.prelude + job.code)
    while True:
        halt = await context.services.sandbox.advance(job)
        if isinstance(halt, Diverged):
            return _diverged(program, start, halt.reason)
        if not isinstance(halt, Blocked):
            await asyncio.sleep(halt.sleep_ms / 1000)
            return _ended(program, start, halt)
        calls: Round = {}
        issued = [(call.name, call.argument) for call in halt.calls]
        verdicts = await offload(verdicts_on_program, issued, catalog)
        for number, (call, valid) in enumerate(zip(halt.calls, verdicts, strict=True)):
            await breathe(number)
            if isinstance(valid, Invalid):
                job.refusals[call.ordinal] = str(valid)
            elif inherited is None:
                calls[call.ordinal] = valid
            elif ran := inherited.take(call.ordinal, valid):
                job.journal[call.ordinal] = entry_of(*ran)
            elif inherited.is_replay(call.ordinal):
                return _diverged(program, start, f"its call number {call.ordinal} is missing")
            elif not (doubt := doubt_about(valid, evidence)):
                calls[call.ordinal] = valid
            elif is_piece(item.code):
                job.refusals[call.ordinal] = doubt
            else:
                return failed(program, f"Error: {valid.tool.function.name} was not called. {doubt}")
        if len(calls) < len(halt.calls):
            continue  # What is settled here comes at once, before any call of the round goes out.
        # Part of a round may be known: left over, or answered where it goes out call by call.
        if halt.has_unread_entries and not (inherited or context.writer.hides_programs):
            return _diverged(program, start, f"its call number {min(calls)} is missing")
        if not (journal or job.prelude) and (
            flaw := await rehearsal.fault_in(context, job, calls.values(), expected)
        ):
            return _flawed(program, flaw)
        await asyncio.sleep(halt.sleep_ms / 1000)
        return calls


def _ended(program: OpenProgram, start: Start, halt: Ended) -> ProgramOutput:
    if is_piece(program.item.code) and is_listing(halt.text):
        return ProgramOutput(
            program.item.call_id, halt.text, "completed" if halt.ok else "incomplete"
        )
    if halt.ok and start.strict_fields and '"NaN"' in halt.text:
        return failed(program, f"Error: it computed with what is no number: {halt.text}")
    if halt.ok:
        return ProgramOutput(program.item.call_id, halt.text, "completed")
    return failed(program, halt.text)


def _flawed(program: OpenProgram, flaw: str) -> ProgramOutput:
    if not is_piece(program.item.code):
        return failed(program, flaw)
    fault, _, place = flaw.rpartition("\n")
    listing = Listing(0, "", Stop(place.partition(": ")[2], fault, ""))
    return ProgramOutput(program.item.call_id, str(listing), "incomplete")


def failed(program: OpenProgram, text: str) -> ProgramOutput:
    return ProgramOutput(program.item.call_id, f"{text}\n{_calls_run(program)}", "incomplete")


def _entry(
    call: FunctionCall, output: FunctionCallOutput, tool: Tool | None, expected: results.Expected
) -> Entry:
    name = qualified(*tool.key) if tool else qualified(call.namespace, call.name)
    argument = tool.as_passed(call.arguments) if tool else call.arguments
    result = results.joined([text_of([part]) for part in parts_of(output.output)])
    if output.status in THROWS:
        return Entry(name, argument, result, is_error=True)
    if images_of(output.output):
        if tool and tool.is_hosted:
            problem = f"{name} ran and returned an image, which a program cannot read. {result}"
            return Entry(name, argument, problem.strip(), is_error=True)
        message = f"The output of {call.call_id} has an image, which a program cannot read."
        raise InvalidRequest(message, param="input")
    return Entry(name, argument, result, expected=expected)


def _expected(start: Start, script: Inheritance | None, tool: Tool | None) -> results.Expected:
    """What the program's author was told of the tool."""
    if tool is None:
        return results.Expected()
    schema = result_schema(tool)
    is_wrapped = schema is not tool.output_schema
    shape = encode(shape_of(schema)) if schema and start.strict_fields else ""
    expected = results.Expected(results.types_of(schema), is_wrapped, tool.runner == "mcp", shape)
    if script is None:
        return expected
    paging = "" if changes_something(tool) else paging_parameter(tool.function.parameters)
    return replace(expected, is_known=tool in script.tools_seen, paging_parameter=paging)


def _has_joined_rows(entry: Entry) -> bool:
    """The first edition recorded an MCP server's list as one text, which no replay can mend."""
    return entry.expected.is_from_mcp and "}\n{" in entry.result


def _calls_run(program: OpenProgram) -> str:
    """So that a second try does not repeat what has had its effect."""
    if not program.calls:
        return "No tool call had run."
    ordinals = sorted(program.calls)
    lines = []
    for ordinal in ordinals[-_CALLS_LISTED:]:
        call, output = program.calls[ordinal], program.results[ordinal]
        note = f" threw: {excerpt(text_of(output.output), 200)}" * (output.status in THROWS)
        lines.append(f"- {_name(call)}({excerpt(call.arguments, 200)}){note}")
    if earlier := Counter(_name(program.calls[one]) for one in ordinals[:-_CALLS_LISTED]):
        counts = ", ".join(f"{count} to {name}" for name, count in earlier.items())
        lines.insert(0, f"- earlier calls: {counts}")
    heading = "These calls had already run; do not repeat any that has an effect:"
    return "\n".join([heading, *lines])


def _name(call: FunctionCall) -> str:
    return call.name if call.namespace == call.name else qualified(call.namespace, call.name)


def _diverged(program: OpenProgram, start: Start, reason: str) -> ProgramOutput:
    """The client is to blame, unless the program made its calls under other rules."""
    if start.edition < _EDITION:
        return failed(program, _OUTDATED)
    if is_piece(program.item.code):  # It may have changed what its earlier statements mean.
        return failed(program, f"Error: the script no longer runs as it did: {reason}.")
    message = (
        f"The items of program {program.item.call_id} do not match what it does: {reason}. "
        "Send its calls and their outputs back unchanged, with the same tools."
    )
    raise InvalidRequest(message, param="input", code="program_replay_mismatch")
