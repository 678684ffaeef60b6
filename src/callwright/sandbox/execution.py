"""One run of one program: its guest, the calls that it waits for, and the text it ends with."""

import re

import msgspec
from msgspec import Struct

from callwright.sandbox.guest import Engine, GuestFault
from callwright.sandbox.messages import Ended, Issued, Start
from callwright.sandbox.source import Unsupported, candidates

Delivery = tuple[int, str, str]  # A call's ordinal, the kind of its result, and the result.

_MAX_ERROR_CHARACTERS = 2000
_NO_RESULT = "The program printed nothing and returned nothing."
_NEVER_CALLED = (
    "Error: the program did nothing. Call the function that it defines: `return main()`."
)
_DEFINES_FUNCTION = re.compile(r"\bfunction\b|\basync\b")


class _Failure(Struct):
    message: str
    line: int | None = None


class _Report(Struct):
    calls: list[tuple[str, str]]
    printed: list[str]
    slept: float
    running: bool = False  # A timer has fired, so there are jobs to run.
    ended: bool = False
    failure: _Failure | None = None


_REPORT = msgspec.json.Decoder(_Report)


class Execution:
    def __init__(self, engine: Engine, code: str) -> None:
        self.pending: dict[int, Issued] = {}
        self.ending: Ended | None = None
        self.slept_ms = 0.0
        self.guest = engine.new_guest()
        self._settings = engine.settings
        self._code = code
        self._issued = 0
        self._printed: list[str] = []

    def start(self, start: Start) -> None:
        try:
            sources = candidates(self._code)
        except Unsupported as refusal:
            self.fail(f"SyntaxError: {refusal.advice}", refusal.line)
            return
        settings = self._settings
        setup = {
            "sources": sources,
            "seed": start.seed,
            "time": start.time_ms,
            "maxCalls": settings.calls,
            "maxOutput": settings.output_bytes,
            "maxSleep": settings.sleep_seconds * 1000,
        }
        self._run({"start": setup})

    def deliver(self, deliveries: list[Delivery]) -> None:
        for ordinal, _, _ in deliveries:
            del self.pending[ordinal]
        self._run({"deliveries": deliveries})

    def fail(self, message: str, line: int | None = None, *, exact: bool = True) -> None:
        text = message[:_MAX_ERROR_CHARACTERS]
        lines = self._code.split("\n")
        if line and 0 < line <= len(lines):
            text += f"\n  {'at' if exact else 'near'} line {line}: {lines[line - 1].strip()[:200]}"
        if self._printed:
            text += f"\nPrinted before that:\n{self._output(reserved=4 * _MAX_ERROR_CHARACTERS)}"
        self.ending = Ended(False, text)

    def _run(self, command: object) -> None:
        try:
            report = self._take(self.guest.step(msgspec.json.encode(command)))
            while report.running:
                report = self._take(self.guest.step())
        except GuestFault as fault:
            self.fail(self._explain(fault), self._last_line(), exact=False)
            return
        if report.failure:
            self.fail(report.failure.message, report.failure.line)
        elif report.ended:
            self._finish()

    def _finish(self) -> None:
        if self._printed:
            self.ending = Ended(True, self._output())
        elif not self._issued and _DEFINES_FUNCTION.search(self._code):
            self.fail(_NEVER_CALLED)
        else:
            self.ending = Ended(True, _NO_RESULT)

    def _take(self, data: bytes | bytearray) -> _Report:
        try:
            report = _REPORT.decode(data)
        except msgspec.DecodeError:  # The program has changed what the runtime is built on.
            raise GuestFault("unknown") from None
        for name, argument in report.calls:
            self.pending[self._issued] = Issued(self._issued, name, argument)
            self._issued += 1
        self._printed += report.printed
        self.slept_ms = min(report.slept, self._settings.sleep_seconds * 1000)
        return report

    def _last_line(self) -> int | None:
        """Collects what a stopped program had printed, and the line of its last function call."""
        try:
            failure = self._take(self.guest.last_words() or b"").failure
        except GuestFault:
            return None
        return failure.line if failure else None

    def _explain(self, fault: GuestFault) -> str:
        settings = self._settings
        return {
            "fuel": f"Error: the program used up its CPU time (about {settings.cpu_seconds:g} s). "
            "Look for an endless loop. To wait, await a setTimeout: only timers move the clock.",
            "stack": "RangeError: the call stack overflowed. Use a loop, not deep recursion.",
            "memory": f"Error: out of memory (the limit is {settings.memory_bytes >> 20} MiB).",
            "unknown": "Error: the program broke the JavaScript engine. Write it more simply.",
        }[fault.cause]

    def _output(self, reserved: int = 0) -> str:
        limit = self._settings.output_bytes
        limit -= min(reserved, limit // 2)
        data = "\n".join(self._printed).encode()
        if len(data) <= limit:
            return data.decode()
        note = f"\n[Output cut at {limit} bytes. Filter or sum up in the program, and print less.]"
        return data[: max(0, limit - len(note))].decode(errors="ignore") + note
