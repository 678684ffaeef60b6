"""Runs a new program on made-up results, to find a fault of shape before any call has an effect.

A made-up value may rightly make a program throw, or send it down a branch that no real one would.
So only a fault of shape counts, only if it ends the program, and only before the first branch.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from callwright.concurrency.offload import offload
from callwright.errors import ApiError
from callwright.loop.context import Context
from callwright.protocol.encoding import encode
from callwright.protocol.scripts import SHOWS
from callwright.sandbox.messages import Blocked, Ended, Entry, Issued, Job
from callwright.schema.results import Expected, types_of
from callwright.schema.samples import sample_of
from callwright.schema.validate import Invalid
from callwright.tools.admission import ValidCall, admit_from_program
from callwright.tools.program_guide import result_schema
from callwright.tools.tool import Tool

_MAX_ROUNDS = 8
_MAX_CALLS = 100

_FAULT = re.compile(r"(?P<message>.*?)\n  at line (?P<line>\d+): [^\n]*", re.DOTALL)
# As `sandbox/js/fields.js` words it.
_LACK = re.compile(r"TypeError: .*? (?:has no field '([A-Za-z_]\w*|0)'|is not a list)\. It is: ")
_BRANCH = re.compile(r"\b(?:if|while|switch)\b[^)]{0,999}\)|\bcatch\b|&&|\|\||\?")
_NAMED_FUNCTION = re.compile(r"\bfunction\b|=\s*+(?:async\s*+)?(?:\([^()]*+\)|\w++)\s*+=>")


async def fault_in(
    context: Context,
    job: Job,
    first_round: Iterable[ValidCall],
    expected: Callable[[Tool], Expected],
) -> str | None:
    if any(call.tool.output_schema for call in first_round):
        with suppress(ApiError):  # A busy sandbox is no fault of the program.
            return await _Rehearsal(context, job, expected).fault()
    return None


@dataclass
class _Rehearsal:
    context: Context
    real: Job
    expected: Callable[[Tool], Expected]
    misfits: set[str] = field(default_factory=set)  # The refusals that are about shape.

    async def fault(self) -> str | None:
        code, is_strict = self.real.code, self.real.start.strict_fields
        if not (fault := await self._run(is_strict=is_strict)):
            return None
        line = fault["line"]
        start = sum(len(one) + 1 for one in code.split("\n")[: int(line) - 1])
        if any(misfit in fault["message"] for misfit in self.misfits):
            return fault[0] if _is_reached(code, start, r"\}\s*+\).*") else None
        if not is_strict:
            # Here a missing field is harmless, unless the program fails of it.
            fault = await self._run(is_strict=True, only_closed=True)
        if not (fault and fault["line"] == line and (lack := _LACK.match(fault["message"]))):
            return None
        written = rf"\b{lack[1]}\b" if lack[1] else ""
        if not re.search(written, fault[0].rpartition("\n")[2].partition(": ")[2]):
            return None  # A made-up value served as the key.
        until = f".*{written}" if is_strict else ".*"
        text = fault[0].replace(". It is: ", ". Its shape is: ", 1)
        return text if _is_reached(code, start, until) else None

    async def _run(self, *, is_strict: bool, only_closed: bool = False) -> re.Match[str] | None:
        real = self.real
        start = replace(real.start, strict_fields=is_strict)
        key = f"rehearsal {is_strict} {real.key}"
        job = Job(
            key, real.code.removesuffix(SHOWS), start, dict(real.journal), dict(real.refusals)
        )
        for _ in range(_MAX_ROUNDS):
            halt = await self.context.services.sandbox.advance(job)
            if not isinstance(halt, Blocked):
                return _FAULT.match(halt.text) if isinstance(halt, Ended) and not halt.ok else None
            if len(job.journal) + len(halt.calls) > _MAX_CALLS:
                break
            for call in halt.calls:
                if refusal := await offload(self._refusal, call):
                    job.refusals[call.ordinal] = refusal
                else:
                    job.journal[call.ordinal] = self._entry(call, only_closed)
        return None

    def _refusal(self, call: Issued) -> str | None:
        """Other faults of the arguments may come of made-up values, so the run goes on."""
        try:
            admit_from_program(call.name, call.argument, self.context.catalog)
        except Invalid as fault:
            tool = self.context.catalog.for_programs.get(call.name)
            given = _fields(call.argument)
            if tool is None or any(_is_misfit(tool, *one) for one in given.items()):
                self.misfits.add(str(fault))
                return str(fault)
            if not given.keys() >= set(tool.schema.source.get("required", [])):
                return str(fault)  # It counts if a missing field is the cause.
        return None

    def _entry(self, call: Issued, only_closed: bool) -> Entry:
        tool = self.context.catalog.for_programs[call.name]
        value = sample_of(result_schema(tool), only_closed=only_closed)
        expected = Expected() if value is None else self.expected(tool)
        result = encode({"result": value} if expected.is_wrapped else value)
        return Entry(call.name, call.argument, result, expected=expected)


def _fields(argument: str) -> dict[str, msgspec.Raw]:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(argument, type=dict[str, msgspec.Raw])
    return {}


def _is_misfit(tool: Tool, name: str, value: msgspec.Raw) -> bool:
    """Such as an object where its id belongs."""
    kind = {b"{": "object", b"[": "array"}.get(bytes(value)[:1])
    wanted = tool.schema.source.get("properties", {}).get(name)
    return bool(kind) and isinstance(wanted, dict) and kind not in types_of(wanted)


def _is_reached(code: str, start: int, until: str) -> bool:
    """Whether no branch comes before the end of `until`. A function may be called from anywhere."""
    end = None if _NAMED_FUNCTION.search(code) else re.compile(until).search(code, start)
    return not _BRANCH.search(code[: end.end()] if end else code)
