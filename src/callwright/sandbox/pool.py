"""The worker processes. They start on first use, and one that dies or stalls is replaced."""

import asyncio
import os
import sys
from contextlib import suppress
from itertools import count, islice
from typing import NamedTuple

import msgspec
from cachetools import LRUCache

from callwright.concurrency.gate import Gate
from callwright.config.folders import cache_folder
from callwright.config.settings import Limits
from callwright.errors import ApiError
from callwright.sandbox.messages import (
    HEADER_BYTES,
    SECONDS_PER_BYTE,
    TIME_FOR_HELD_DATA,
    Blocked,
    Ended,
    Entry,
    Forgotten,
    Halt,
    Job,
    Outline,
    Settings,
    Wanted,
    frame,
)

_WORKERS = 4
_SPARE_WORKERS = 8  # Each for a tenant that finds the others busy with programs not its own.
_MAX_WAIT_SECONDS = 30
_START_SECONDS = 60
_GRACE_SECONDS = 3.5
_NEEDED_TO_START_PYTHON = ("PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT")
_BATCH_BYTES = 1024 * 1024
_REPLY = msgspec.msgpack.Decoder[Halt | Wanted | Forgotten](Halt | Wanted | Forgotten)
_TOO_LONG = "Error: the program ran for too long by the clock. The server may be overloaded."
_WORKER_LOST = (asyncio.IncompleteReadError, ConnectionError, RuntimeError, msgspec.DecodeError)


class _Home(NamedTuple):
    """Where a program may be warm, and what it knows there."""

    worker: "_Worker | None" = None
    awaited: int = 0  # The first call that it waits for.
    lineage: str = ""
    known: int = 0


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    async def exchange(self, message: object, seconds: float) -> bytes:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        async with asyncio.timeout(seconds):
            stdin.write(frame(message))
            return await stdout.readexactly(int.from_bytes(await stdout.readexactly(HEADER_BYTES)))

    async def advance(self, job: Job, home: _Home, seconds: float) -> Halt:
        known = home.known if job.lineage and job.lineage == home.lineage else 0
        news = islice(reversed(job.journal.items()), len(job.journal) - known)
        hashes = {ordinal: hash(entry) for ordinal, entry in news}
        entries, size = _batch(job.journal, home.awaited)
        message: object = Outline(
            job.key,
            job.code,
            job.start,
            hashes,
            entries,
            job.refusals,
            job.prelude,
            job.lineage,
            known,
        )
        while True:
            data = await self.exchange(message, seconds + size * SECONDS_PER_BYTE)
            reply: Halt | Wanted | Forgotten = _REPLY.decode(data)
            if isinstance(reply, Forgotten):
                return await self.advance(job, _Home(), seconds)
            if not isinstance(reply, Wanted):
                return reply
            message, size = _batch(job.journal, reply.ordinal)

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()


def _batch(journal: dict[int, Entry], first: int) -> tuple[dict[int, Entry], int]:
    """Some entries from `first` on, and their size."""
    batch, size = {}, 0
    for ordinal in count(first):
        if ordinal not in journal or size > _BATCH_BYTES:
            break
        batch[ordinal] = entry = journal[ordinal]
        size += len(entry.argument) + len(entry.result)
    return batch, size


class Sandbox:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._gate = Gate(
            "programs",
            running=_WORKERS,
            spare=_SPARE_WORKERS,
            waiting=limits.waiting_programs,
            wait_seconds=_MAX_WAIT_SECONDS,
        )
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._homes: LRUCache[str, _Home] = LRUCache(4096)

    async def advance(self, job: Job) -> Halt:
        seconds = self._limits.program_cpu_seconds * (TIME_FOR_HELD_DATA if job.journal else 1)
        seconds += _GRACE_SECONDS
        async with self._gate.place():
            home = self._homes.get(job.key, _Home())
            # Advancing has no effect of its own, so it is safe to try again. That takes a new
            # worker, since whatever ended the first may have ended the idle ones too.
            for idle in (self._take_idle(home.worker), None):
                worker = idle or await self._spawn()
                try:
                    halt = await worker.advance(
                        job, home if worker is home.worker else _Home(), seconds
                    )
                except BaseException as fault:  # Cancellation too: its answer would be unread.
                    await self._discard(worker)
                    if isinstance(fault, TimeoutError):
                        return Ended(False, _TOO_LONG)
                    if not isinstance(fault, _WORKER_LOST):
                        raise
                else:
                    self._idle.append(worker)
                    if isinstance(halt, Blocked):
                        self._homes[job.key] = _Home(
                            worker, halt.calls[0].ordinal, job.lineage, len(job.journal)
                        )
                    else:
                        self._homes.pop(job.key, None)
                    if len(self._idle) > _WORKERS:
                        await self._discard(self._idle.pop(0))
                    return halt
        return Ended(False, "Error: the sandbox stopped twice while it ran this program.")

    async def close(self) -> None:
        for worker in list(self._workers):
            await self._discard(worker)

    def _take_idle(self, home: _Worker | None) -> _Worker | None:
        self._workers -= {worker for worker in self._idle if not worker.is_alive}
        self._idle = [worker for worker in self._idle if worker.is_alive]
        if home in self._idle:
            self._idle.remove(home)
            return home
        return self._idle.pop() if self._idle else None

    async def _spawn(self) -> _Worker:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "callwright.sandbox.worker"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={name: os.environ[name] for name in _NEEDED_TO_START_PYTHON if name in os.environ},
        )
        self._workers.add(worker := _Worker(process))
        try:
            await worker.exchange(self._settings(), _START_SECONDS)
        except BaseException as fault:
            await self._discard(worker)
            if isinstance(fault, Exception):
                raise ApiError("The sandbox could not start. The server's log says why.") from fault
            raise
        return worker

    async def _discard(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        await worker.kill()

    def _settings(self) -> Settings:
        limits = self._limits
        try:
            folder = str(cache_folder())
        except OSError:  # As in a container with no home. Each worker then compiles for itself.
            folder = ""
        return Settings(
            cache_folder=folder,
            cpu_seconds=limits.program_cpu_seconds,
            memory_bytes=limits.program_memory_bytes,
            results_bytes=limits.program_results_bytes,
            calls=limits.program_calls,
            output_bytes=limits.program_output_bytes,
            sleep_seconds=limits.program_sleep_seconds,
            warm_bytes=limits.paused_programs_bytes // _WORKERS,
        )
