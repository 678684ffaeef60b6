"""Runs a function in another process, which the system ends if it overruns its budget.

The processes start on first use, and end with their parent. This module is also their program.
"""

import atexit
import faulthandler
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, Full, LifoQueue
from typing import Generic, TypeVar

from callwright.errors import ApiError, TooCostly

T = TypeVar("T")

_BUDGET_SECONDS = 2
_SECONDS_PER_BYTE = 0.5e-6  # Reading a large input is fair work.
_MEMORY_BYTES = 2 * 2**30
_LONG_SECONDS = 0.25  # After more work, a process may hold memory that only its end gives back.
_MAX_IDLE = 4
_LOST = (EOFError, OSError, pickle.UnpicklingError)


@dataclass
class Outcome(Generic[T]):
    value: T
    fault: Exception | None
    seconds: float


class _Process:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        pipe = subprocess.PIPE
        # A crash would write plain text into the log.
        self._popen = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        try:
            self._receive()
        except _LOST as fault:
            self.end()
            raise ApiError("A process for large work could not start.") from fault

    @property
    def is_alive(self) -> bool:
        return self._popen.poll() is None

    def ask(self, work: bytes, seconds: float) -> object:
        assert self._popen.stdin
        pickle.dump((work, seconds), self._popen.stdin)
        self._popen.stdin.flush()
        return self._receive()

    def end(self) -> None:
        with suppress(OSError), self._popen:
            self._popen.kill()

    def _receive(self) -> object:
        assert self._popen.stdout
        return pickle.load(self._popen.stdout)


_idle: LifoQueue[_Process] = LifoQueue(_MAX_IDLE)


def run(work: Callable[[], T]) -> Outcome[T]:
    """Blocks the calling thread."""
    pickled = pickle.dumps(work)
    seconds = _BUDGET_SECONDS + len(pickled) * _SECONDS_PER_BYTE
    process = _take_idle() or _Process()
    try:
        outcome = process.ask(pickled, seconds)
    except _LOST:
        process.end()
        problem = f"it takes more than {seconds:.0f} s of CPU time, or too much memory"
        raise TooCostly(problem) from None
    assert isinstance(outcome, Outcome)
    with suppress(Full):
        if outcome.seconds < _LONG_SECONDS:
            _idle.put_nowait(process)
            return outcome
    process.end()
    return outcome


def _take_idle() -> _Process | None:
    with suppress(Empty):
        while not (process := _idle.get_nowait()).is_alive:
            process.end()
        return process
    return None


@atexit.register
def _end_idle() -> None:
    while process := _take_idle():
        process.end()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server decides when this ends.
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # It has inherited a lower limit.
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    with suppress(EOFError):
        _send("ready")
        while True:
            _send(_outcome(*pickle.load(sys.stdin.buffer)))


def _outcome(pickled: bytes, seconds: float) -> Outcome[object]:
    work = pickle.loads(pickled)  # Its imports are not its fault.
    began, value, fault = time.process_time(), None, None
    _end_after(seconds)
    try:
        value = work()
    except MemoryError:
        sys.exit(1)
    except Exception as raised:
        fault = raised
    _end_after(0)
    return Outcome(value, fault, time.process_time() - began)


def _end_after(seconds: float) -> None:
    """Without the interpreter's help, which native code would not let run. 0 calls it off."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _send(message: object) -> None:
    sys.stdout.buffer.write(pickle.dumps(message))
    sys.stdout.buffer.flush()
