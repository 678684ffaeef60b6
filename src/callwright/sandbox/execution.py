"""One run of one program: its guest, the calls that it waits for, and the text it ends with."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from callwright.errors import excerpt
from callwright.protocol.model import NO_RESULT
from callwright.protocol.scripts import is_piece
from callwright.sandbox.guest import Engine, GuestFault
from callwright.sandbox.messages import Ended, Entry, Issued, Start
from callwright.sandbox.script import Script
from callwright.sandbox.source import Unsupported, candidates
from callwright.schema.results import Reading, read

_COMMAND_BYTES = 64 * 1024  # A larger round goes in in pieces, so that it is never held twice.
_MAX_ERROR_CHARACTERS = 2000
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
    step: list[str] | None = None  # A statement of a script has ended, with this value.
    failure: _Failure | None = None


_REPORT = msgspec.json.Decoder(_Report)


def _reading(entry: Entry) -> Reading:
    return Reading("error", entry.result) if entry.is_error else read(entry.result, entry.expected)


def _mib(size: int) -> str:
    return f"{size / 2**20:.4g} MiB"


class Execution:
    def __init__(self, engine: Engine, code: str, prelude: str) -> None:
        self.pending: dict[int, Issued] = {}
        self.ending: Ended | None = None
        self.slept_ms = 0.0
        self.guest = engine.new_guest()
        self._settings = engine.settings
        self._code = code
        self._prelude = prelude
        self._script: Script | None = None
        self._issued = 0
        self._read_bytes = 0
        self._printed: list[str] = []

    def start(self, start: Start) -> None:
        if is_piece(self._code):
            self._script = Script(self._prelude, self._code)
            if self._script.is_empty:
                self.fail("Error: there is no statement to run.")
                return
        try:
            code = self._script.code if self._script else self._code
            sources = candidates(code, is_script=bool(self._script))
        except Unsupported as refusal:
            self.fail(f"SyntaxError: {refusal.advice}", refusal.line)
            return
        settings = self._settings
        setup = {
            "sources": sources,
            "seed": start.seed,
            "time": start.time_ms,
            "strictFields": start.strict_fields,
            "maxCalls": settings.calls,
            "maxOutput": settings.output_bytes,
            "maxSleep": settings.sleep_seconds * 1000,
        }
        with self._faults_explained():
            self._run({"start": setup})

    def deliver(self, results: Iterable[tuple[int, Entry]]) -> None:
        """Settles the calls of a round. The program goes on only when all are settled."""
        script, unsent_bytes = self._script, 0
        unsent: list[tuple[int, Reading, str, str | None]] = []
        if script:
            results = list(results)
            next_pages = {at: script.take(entry) for at, entry in results}
            if any(script.must_show(entry) for _, entry in results):
                self.fail("")
                return
        with self._faults_explained():
            for ordinal, entry in results:
                del self.pending[ordinal]
                size = len(entry.result.encode())
                self._read_bytes += size
                if self._read_bytes > self._settings.results_bytes:
                    raise GuestFault("results")
                self.guest.allow_for(size)
                following = next_pages[ordinal] if script else None
                unsent.append((ordinal, _reading(entry), entry.expected.shape, following))
                if (unsent_bytes := unsent_bytes + size) > _COMMAND_BYTES:
                    command = {"deliveries": unsent, "more": True}
                    self.guest.step(msgspec.json.encode(command), run_jobs=False)
                    unsent, unsent_bytes = [], 0
            self.guest.drop_spare_time()
            self._run({"deliveries": unsent})

    def refuse(self, refusals: dict[int, str]) -> None:
        """A script ends at once, since its author is about to go on in any case."""
        if self._script:
            self.fail(next(iter(refusals.values())))
        else:
            self.deliver((at, Entry("", "", why, is_error=True)) for at, why in refusals.items())

    def fail(self, message: str, line: int | None = None, *, exact: bool = True) -> None:
        text = message[:_MAX_ERROR_CHARACTERS]
        if self._script:
            self.ending = Ended(False, str(self._script.stopped(text, self._printed)))
            return
        lines = self._code.split("\n")
        if line and 0 < line <= len(lines):
            text += f"\n  {'at' if exact else 'near'} line {line}: {lines[line - 1].strip()[:200]}"
        if self._printed:
            text += f"\nPrinted before that:\n{self._output(reserved=4 * _MAX_ERROR_CHARACTERS)}"
        self.ending = Ended(False, text)

    @contextmanager
    def _faults_explained(self) -> Iterator[None]:
        try:
            yield
        except GuestFault as fault:
            self.fail(self._explain(fault.cause), self._last_line(), exact=False)

    def _run(self, command: object) -> None:
        report = self._take(self.guest.step(msgspec.json.encode(command)))
        while report.running or (report.step is not None and not report.failure):
            if report.running:
                report = self._take(self.guest.step())
                continue
            if not self._script:
                raise GuestFault("unknown")
            if report.step and report.step[0] == "NaN":
                self.fail("NaN: it computed with what is no number, such as a heading.")
                return
            printed, self._printed = [self._output()] if self._printed else [], []
            limit = self._settings.output_bytes
            if not self._script.step([excerpt(one, limit) for one in report.step or ()], printed):
                self.ending = Ended(True, str(self._script.ended()))
                return
            report = self._take(self.guest.step(msgspec.json.encode({"proceed": limit})))
        if failure := report.failure:
            is_memory = self._is_out_of_memory(failure.message)
            self.fail(self._explain("memory") if is_memory else failure.message, failure.line)
        elif report.ended:
            self._finish()

    def _is_out_of_memory(self, message: str) -> bool:
        """With no memory left for an error, the engine throws null."""
        is_full = self.guest.size > self.guest.memory_limit // 2
        return message == "InternalError: out of memory" or (is_full and message == "Uncaught null")

    def _finish(self) -> None:
        if self._script:  # A statement has returned, and would end every later piece too.
            self.fail("")
        elif self._printed:
            self.ending = Ended(True, self._output())
        elif not self._issued and _DEFINES_FUNCTION.search(self._code):
            self.fail(_NEVER_CALLED)
        else:
            self.ending = Ended(True, NO_RESULT)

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

    def _explain(self, cause: str) -> str:
        settings, seconds = self._settings, self.guest.most_seconds
        slow = (
            f"Reading {_mib(self._read_bytes)} of results was not counted. Look for a loop that "
            "never ends, or one that goes through all rows for each row: use a Map."
            if self._read_bytes > _COMMAND_BYTES
            else "Look for an endless loop. To wait, await a setTimeout: "
            "only timers move the clock."
        )
        return {
            "fuel": f"Error: the program used up its CPU time (about {seconds:g} s). {slow}",
            "stack": "RangeError: the call stack overflowed. Use a loop, not deep recursion.",
            "memory": f"Error: out of memory (the limit is {_mib(self.guest.memory_limit)}). "
            "Keep less data at a time.",
            "results": f"Error: a program may read {_mib(settings.results_bytes)} of results in "
            "all. Ask the tools for less.",
            "unknown": "Error: the program broke the JavaScript engine. Write it more simply.",
        }[cause]

    def _output(self, reserved: int = 0) -> str:
        limit = self._settings.output_bytes
        limit -= min(reserved, limit // 2)
        data = "\n".join(self._printed).encode()
        if len(data) <= limit:
            return data.decode()
        note = f"\n[Output cut at {limit} bytes. Filter or sum up in the program, and print less.]"
        return data[: max(0, limit - len(note))].decode(errors="ignore") + note
