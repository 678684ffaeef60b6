"""A thin driver for QuickJS under wasmtime. Only JSON strings cross the boundary.

The runtime in `js/` is evaluated once. Every program starts from a copy of the memory that it
left, in an instance of its own, whose WASI has no files, environment or streams.
"""

import math
import struct
import time
from importlib.resources import files
from typing import Any, NamedTuple, cast

import wasmtime

from callwright.sandbox.compiled import MAX_MEMORY_BYTES, load_module
from callwright.sandbox.messages import (
    MEMORY_PER_BYTE,
    SECONDS_PER_BYTE,
    TIME_FOR_HELD_DATA,
    Settings,
)

# Fuel counts instructions, so a limit in fuel falls at the same place in every replay.
FUEL_PER_SECOND = 6_000_000_000

_SLACK_SECONDS = 2
_RUNTIME_FILES = (
    *("promises", "clock", "values", "results", "fields", "inspect", "numbers", "dates"),
    *("collation", "encoding", "urls", "forgiving", "scripts", "main"),
)
_MAILBOX_BYTES = 16 * 1024
_HEADER = struct.Struct("<5I16x")
_REPORT_PLACE = struct.Struct("<28x2I")
_PAGE_BYTES = 64 * 1024


class GuestFault(Exception):
    """A program was stopped. `cause` is fuel, stack, memory, results or unknown."""

    def __init__(self, cause: str) -> None:
        self.cause = cause


class _Handles(NamedTuple):
    """Addresses in guest memory, which are as valid in every copy of it."""

    entry: int  # The runtime's one function.
    undefined: int
    mailbox: int  # The header that `step.wat` describes, then room for a short command.


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.deadline = math.inf
        self.wasm, module = load_module(settings.cache_folder)
        linker = wasmtime.Linker(self.wasm)
        linker.define_wasi()
        for wanted in module.imports:
            if (
                wanted.module == "env"
                and wanted.name
                and isinstance(wanted.type, wasmtime.FuncType)
            ):
                # QuickJS polls `host_interrupt` as it runs. The others would load modules.
                stub = self.check_deadline if wanted.name == "host_interrupt" else lambda *_: 0
                linker.define_func("env", wanted.name, wanted.type, stub)
        self.instance_pre = linker.instantiate_pre(module)
        self.stepper = wasmtime.Module(
            self.wasm, (files("callwright.sandbox") / "step.wat").read_text()
        )
        self.stepper_imports = [str(wanted.name) for wanted in self.stepper.imports]
        self.handles, self.image = Guest(self).boot(_runtime_source())

    def start_clock(self, seconds: float) -> None:
        self.deadline = time.process_time() + seconds + _SLACK_SECONDS

    def check_deadline(self) -> int:
        """The backstop, in CPU time, for work that fuel undercounts."""
        if time.process_time() > self.deadline:
            raise GuestFault("fuel")
        return 0

    def new_guest(self) -> "Guest":
        guest = Guest(self)
        guest.restore(self.handles, self.image)
        return guest


class Guest:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._store = store = wasmtime.Store(engine.wasm)
        self.memory_limit = engine.settings.memory_bytes
        store.set_limits(memory_size=self.memory_limit)
        store.set_fuel(int(engine.settings.cpu_seconds * FUEL_PER_SECOND))
        store.set_wasi(wasmtime.WasiConfig())
        self._exports = engine.instance_pre.instantiate(store).exports(store)
        self._memory = cast(wasmtime.Memory, self._exports["memory"])
        self._stack_pointer = cast(wasmtime.Global, self._exports["__stack_pointer"])
        self._stack_top: int = self._stack_pointer.value(store)  # All state lies above it.
        imports = [self._exports[name] for name in engine.stepper_imports]
        stepper = wasmtime.Instance(store, engine.stepper, imports)
        self._step = cast(wasmtime.Func, stepper.exports(store)["step"])
        self._handles = _Handles(0, 0, 0)

    @property
    def size(self) -> int:
        return self._memory.data_len(self._store)

    @property
    def most_seconds(self) -> float:
        settings = self._engine.settings
        holds_data = self.size > settings.memory_bytes
        return settings.cpu_seconds * (TIME_FOR_HELD_DATA if holds_data else 1)

    def boot(self, source: bytes) -> tuple[_Handles, bytearray]:
        self._store.set_fuel(FUEL_PER_SECOND)
        mailbox = self._call("qjs_alloc", _MAILBOX_BYTES)
        address = self._place(source)
        if self._call("eval_code", address, len(source), mailbox):
            raise RuntimeError("The sandbox's runtime did not load.")
        self._call("qjs_free", address, len(source))
        entry = int.from_bytes(self._memory.read(self._store, mailbox, mailbox + 4), "little")
        handles = _Handles(entry, self._call("new_undefined"), mailbox)
        return handles, self._memory.read(self._store, self._stack_top, self.size)

    def restore(self, handles: _Handles, image: bytearray) -> None:
        self._memory.grow(self._store, (self._stack_top + len(image) - self.size) // _PAGE_BYTES)
        self._memory.write(self._store, image, self._stack_top)
        self._handles = handles

    def allow_for(self, result_bytes: int) -> None:
        """Gives back time for results that are about to be read, and makes room for them."""
        seconds = result_bytes * SECONDS_PER_BYTE
        self._engine.deadline += seconds
        self._store.set_fuel(self._store.get_fuel() + int(seconds * FUEL_PER_SECOND))
        room = result_bytes * MEMORY_PER_BYTE
        self.memory_limit = min(self.memory_limit + room, MAX_MEMORY_BYTES)
        self._store.set_limits(memory_size=self.memory_limit)

    def drop_spare_time(self) -> None:
        """Time cannot be saved up, or an endless loop would last longer the more it has read."""
        fuel = min(self._store.get_fuel(), int(self.most_seconds * FUEL_PER_SECOND))
        self._store.set_fuel(fuel)
        self._engine.start_clock(fuel / FUEL_PER_SECOND)

    def step(self, command: bytes = b"", *, run_jobs: bool = True) -> bytearray:
        """Gives the runtime a command, runs every job that follows, and returns its report."""
        self._engine.check_deadline()
        try:
            return self._exchange(command, run_jobs=run_jobs)
        except wasmtime.Trap as trap:
            raise self._fault(trap) from None

    def last_words(self) -> bytearray | None:
        """The report of a guest that a fault has stopped, if it can still give one."""
        self._engine.deadline = math.inf
        self._store.set_fuel(FUEL_PER_SECOND // 10)
        if self._is_stack_full():
            self._stack_pointer.set_value(self._store, self._stack_top // 2)
        try:
            return self._exchange(b'{"halt":true}', run_jobs=False)
        except (wasmtime.Trap, GuestFault):
            return None

    def close(self) -> None:
        self._store.close()

    def _exchange(self, command: bytes, *, run_jobs: bool) -> bytearray:
        store, (entry, undefined, mailbox) = self._store, self._handles
        fits = len(command) <= _MAILBOX_BYTES - _HEADER.size
        address = mailbox + _HEADER.size if fits else self._place(command)
        header = _HEADER.pack(entry, undefined, address, len(command), run_jobs)
        self._memory.write(store, header + command if fits else header, mailbox)
        self._step(store, mailbox)
        start, length = _REPORT_PLACE.unpack(
            self._memory.read(store, mailbox, mailbox + _HEADER.size)
        )
        report = self._memory.read(store, start, start + length)
        if not fits:
            self._call("qjs_free", address, len(command))
        return report

    def _place(self, data: bytes) -> int:
        address: int = self._call("qjs_alloc", len(data))
        if not address:
            raise GuestFault("memory")
        self._memory.write(self._store, data, address)
        return address

    def _fault(self, trap: wasmtime.Trap) -> GuestFault:
        if not self._store.get_fuel():
            return GuestFault("fuel")
        if self._is_stack_full() or "stack exhausted" in trap.message:
            return GuestFault("stack")
        return GuestFault("memory" if self.size > self.memory_limit // 4 else "unknown")

    def _is_stack_full(self) -> bool:
        return bool(self._stack_pointer.value(self._store) < self._stack_top // 8)

    def _call(self, export: str, *arguments: int) -> Any:
        return cast(wasmtime.Func, self._exports[export])(self._store, *arguments)


def _runtime_source() -> bytes:
    """The files share one scope, which no program can see into. The last returns the entry."""
    folder = files("callwright.sandbox") / "js"
    sources = [(folder / f"{name}.js").read_bytes() for name in _RUNTIME_FILES]
    return b'(() => {"use strict";\n' + b"\n".join(sources) + b"\nreturn entry;})()"
