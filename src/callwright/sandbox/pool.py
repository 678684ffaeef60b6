"""The worker processes. They start on first use, and one that dies or stalls is replaced."""

import asyncio
import os
import sys
from contextlib import suppress

import msgspec
from cachetools import LRUCache

from callwright.concurrency.gate import Gate
from callwright.config.folders import cache_folder
from callwright.config.settings import Limits
from callwright.errors import ApiError
from callwright.sandbox.messages import HEADER_BYTES, Ended, Halt, Job, Settings, frame

# Enough that a few runaways leave a worker free, even on two cores.
_MAX_WORKERS = 4
_MAX_WAIT_SECONDS = 30
_START_SECONDS = 60
_GRACE_SECONDS = 3.5
_NEEDED_TO_START_PYTHON = ("PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT")
_HALT = msgspec.msgpack.Decoder[Halt](Halt)
_WORKER_LOST = (asyncio.IncompleteReadError, ConnectionError, RuntimeError, msgspec.DecodeError)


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

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()


class Sandbox:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._gate = Gate(
            "programs",
            running=_MAX_WORKERS,
            waiting=limits.waiting_programs,
            wait_seconds=_MAX_WAIT_SECONDS,
        )
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._homes: LRUCache[str, _Worker] = LRUCache(4096)  # Where each program may be warm.

    async def advance(self, job: Job) -> Halt:
        async with self._gate:
            # Advancing has no effect of its own, so it is safe to try again. That takes a new
            # worker, since whatever ended the first may have ended the idle ones too.
            for idle in (self._take_idle(job.key), None):
                worker = idle or await self._spawn()
                try:
                    seconds = self._limits.program_cpu_seconds + _GRACE_SECONDS
                    halt = _HALT.decode(await worker.exchange(job, seconds))
                except BaseException as fault:  # Cancellation too: its answer would be unread.
                    await self._discard(worker)
                    if isinstance(fault, TimeoutError):
                        return Ended(False, "Error: the program ran for too long, and was stopped.")
                    if not isinstance(fault, _WORKER_LOST):
                        raise
                else:
                    self._idle.append(worker)
                    self._homes[job.key] = worker
                    return halt
        return Ended(False, "Error: the sandbox stopped twice while it ran this program.")

    async def close(self) -> None:
        for worker in list(self._workers):
            await self._discard(worker)

    def _take_idle(self, key: str) -> _Worker | None:
        self._workers -= {worker for worker in self._idle if not worker.is_alive}
        self._idle = [worker for worker in self._idle if worker.is_alive]
        home = self._homes.get(key)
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
            calls=limits.program_calls,
            output_bytes=limits.program_output_bytes,
            sleep_seconds=limits.program_sleep_seconds,
            warm_bytes=limits.paused_programs_bytes // _MAX_WORKERS,
        )
