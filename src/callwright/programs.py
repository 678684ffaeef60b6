"""Starts and resumes programs: between the transcript, the dispatcher and the sandbox."""

import asyncio
import secrets
import time
from collections import Counter
from dataclasses import dataclass

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.ids import new_call_id
from callwright.protocol.items import (
    CustomToolCall,
    FunctionCall,
    Program,
    ProgramOutput,
    text_of,
)
from callwright.protocol.tools import JsonSchema
from callwright.sandbox.messages import Blocked, Diverged, Entry, Job, Start
from callwright.sandbox.pool import Sandbox
from callwright.schema.repair import encode
from callwright.schema.validate import Invalid
from callwright.seal import Seal
from callwright.tools.catalog import Catalog
from callwright.tools.dispatch import ValidCall, admit_from_program
from callwright.tools.names import qualified
from callwright.transcript import OpenProgram

Round = dict[int, ValidCall]  # By the calls' places in the program.

_PURPOSE = "fingerprint"
_CALLS_LISTED = 20


@dataclass(slots=True)
class Programs:
    sandbox: Sandbox
    seal: Seal

    def new(self, code: str) -> Program:
        call_id = new_call_id()
        start = Start(seed=secrets.randbits(32), time_ms=time.time_ns() // 1_000_000)
        return Program(call_id, code, self.seal.close(start, _PURPOSE, call_id, code))

    def verify(self, program: Program) -> Start:
        start = self.seal.open(program.fingerprint, Start, _PURPOSE, program.call_id, program.code)
        if start is None:
            raise InvalidRequest(
                f"The fingerprint of program {program.call_id} does not match. Send a paused "
                "program back unchanged, to a server with the store that it started on.",
                param="input",
                code="invalid_program_fingerprint",
            )
        return start

    async def advance(self, program: OpenProgram, catalog: Catalog) -> Round | ProgramOutput:
        """Runs a program whose calls are all answered, until it blocks again or ends."""
        item = program.item
        job = Job(item.fingerprint, item.code, self.verify(item), _journal(program, catalog))
        while True:
            step = await self.sandbox.advance(job)
            if isinstance(step, Diverged):
                raise _diverged(item, step.reason)
            if not isinstance(step, Blocked):
                await asyncio.sleep(step.sleep_ms / 1000)
                if step.ok:
                    return ProgramOutput(item.call_id, step.text, "completed")
                return ProgramOutput(item.call_id, step.text + _calls_run(job), "incomplete")
            calls: Round = {}
            for call in step.calls:
                try:
                    calls[call.ordinal] = admit_from_program(call.name, call.argument, catalog)
                except Invalid as fault:
                    job.refusals[call.ordinal] = str(fault)
            if len(calls) < len(step.calls):
                continue  # A refusal throws at once, before any call of the round goes out.
            if step.has_unread_entries:
                raise _diverged(item, f"its call number {min(calls)} is missing")
            await asyncio.sleep(step.sleep_ms / 1000)
            return calls


def _journal(program: OpenProgram, catalog: Catalog) -> dict[int, Entry]:
    journal = {}
    for ordinal, call in program.calls.items():
        assert isinstance(call, FunctionCall | CustomToolCall)
        name = qualified(call.namespace, call.name)
        argument = call.arguments if isinstance(call, FunctionCall) else encode(call.input)
        result = text_of(program.results[ordinal])
        tool = catalog.for_programs.get(name)
        is_json = _is_json(result, tool.output_schema if tool else None)
        journal[ordinal] = Entry(name, argument, result, "json" if is_json else "text")
    return journal


def _is_json(result: str, schema: JsonSchema | None) -> bool:
    """Whether to try parsing. `42` stays text, as an id would, unless the schema says otherwise."""
    first = result.lstrip()[:1]
    if first in ("{", "["):
        return True
    return bool(schema) and (first == '"' or '"string"' not in encode(schema))


def _calls_run(job: Job) -> str:
    """So that a second try does not repeat what has had its effect."""
    if not job.journal:
        return "\nNo tool call had run."
    entries = [job.journal[ordinal] for ordinal in sorted(job.journal)]
    lines = [f"- {one.name}({excerpt(one.argument, 200)})" for one in entries[-_CALLS_LISTED:]]
    if earlier := Counter(one.name for one in entries[:-_CALLS_LISTED]):
        counts = ", ".join(f"{count} to {name}" for name, count in earlier.items())
        lines.insert(0, f"- earlier calls: {counts}")
    return "\nThese calls had already run; do not repeat any that has an effect:\n" + "\n".join(
        lines
    )


def _diverged(program: Program, reason: str) -> InvalidRequest:
    message = (
        f"The items of program {program.call_id} do not match what it does: {reason}. "
        "Send its calls and their outputs back unchanged, with the same tools."
    )
    return InvalidRequest(message, param="input", code="program_replay_mismatch")
