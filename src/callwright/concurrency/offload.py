"""Keeps work whose cost a client or a model controls from holding up the event loop.

Such work calls `expect` before each costly step, with an estimate. It begins where it is, so small
work pays nothing. Once it expects more than a slice of time, it is stopped and begun again:

    offload     in a thread. That does for Python, which takes turns with the loop.
    isolated    in a process. Native code neither takes turns nor can be stopped in a thread.

So the work must be safe to repeat up to its last `expect`. In either place it has a budget of CPU
time, past which it raises `TooCostly`. Outside `offload`, work just runs, without a bound.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from callwright.concurrency import processes
from callwright.concurrency.gate import Gate
from callwright.errors import TooCostly

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

UNKNOWN = math.inf  # The estimate for a step whose input does not show its cost.

_SLICE_SECONDS = 0.01
_BUDGET_SECONDS = 10
_AWAKE_SECONDS, _NAP_SECONDS = 0.003, 0.0001
_STEPS_IN_A_BREATH = 100
_THREADS, _SPARE_THREADS = 4, 8

_threads = ThreadPoolExecutor(_THREADS + _SPARE_THREADS, "callwright-offload")
_gates: WeakKeyDictionary[asyncio.AbstractEventLoop, Gate] = WeakKeyDictionary()


class _Stop(BaseException):
    """Unwinds the work, past any handler of its own faults."""


class _Job:
    """Work in a thread."""

    def __init__(self) -> None:
        self.deadline = self._next_nap = 0.0  # By the thread's CPU clock.
        self.is_abandoned = False

    def run(self, work: Callable[[], T]) -> T:
        _here.job, now = self, time.thread_time()
        self.deadline, self._next_nap = now + _BUDGET_SECONDS, now + _AWAKE_SECONDS
        try:
            return work()
        finally:
            _here.job = None

    def check(self) -> None:
        now = time.thread_time()
        if self.is_abandoned or now > self.deadline:
            raise TooCostly(f"it takes more than {_BUDGET_SECONDS} s of CPU time")
        # Code that frees the interpreter for an instant, as `regex` does, is never made to yield.
        if now > self._next_nap:
            self._next_nap = now + _AWAKE_SECONDS
            time.sleep(_NAP_SECONDS)


class _Place(threading.local):
    allowance = math.inf  # What the work may still expect before it must move.
    job: _Job | None = None


_here = _Place()


def expect(seconds: float = 0) -> None:
    """Announces a step. With no estimate it moves nothing, and only checks the budget."""
    if seconds > _here.allowance:
        raise _Stop
    if _here.allowance < math.inf:
        _here.allowance -= seconds
    if job := _here.job:
        job.check()


async def offload(
    work: Callable[[*Arguments], T], *arguments: *Arguments, seconds: float | None = None
) -> T:
    """For work that cannot be repeated, give `seconds`: that estimate alone then places it."""
    if seconds is None:
        try:
            return _within_a_slice(work, *arguments)
        except _Stop:
            pass
    elif seconds <= _SLICE_SECONDS:
        return work(*arguments)
    return await _in_a_thread(partial(work, *arguments))


def isolated(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """The work, its arguments and its outcome must be fit for `pickle`."""
    if not (job := _here.job):
        return work(*arguments)
    try:
        return _within_a_slice(work, *arguments)
    except _Stop:
        pass
    outcome = processes.run(partial(work, *arguments))
    job.deadline -= outcome.seconds
    if outcome.fault:
        raise outcome.fault
    return outcome.value


async def breathe(step: int) -> None:
    """For a long run of small steps that must stay on the loop."""
    if step and not step % _STEPS_IN_A_BREATH:
        await asyncio.sleep(0)


def _within_a_slice(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    before, _here.allowance = _here.allowance, _SLICE_SECONDS
    try:
        return work(*arguments)
    finally:
        _here.allowance = before


async def _in_a_thread(work: Callable[[], T]) -> T:
    loop, job = asyncio.get_running_loop(), _Job()
    if loop not in _gates:
        _gates[loop] = Gate(
            "large requests", running=_THREADS, spare=_SPARE_THREADS, waiting=4096, wait_seconds=60
        )
    async with _gates[loop].place():
        done = loop.run_in_executor(_threads, copy_context().run, job.run, work)
        try:
            await asyncio.wait([done])
        except asyncio.CancelledError:
            job.is_abandoned = True  # It keeps its place until it has noticed.
            await asyncio.gather(done, return_exceptions=True)
            raise
        return done.result()
