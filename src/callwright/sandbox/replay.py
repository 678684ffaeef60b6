"""`advance(code, journal)`: the next round of a program, or its end.

The answer depends only on the job. A paused execution is kept warm merely to save the replay: it
is used only if it has read nothing but what this job's journal holds, and by one job at a time.
"""

import time
from dataclasses import dataclass, field

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from callwright.sandbox.execution import Delivery, Execution
from callwright.sandbox.guest import Engine
from callwright.sandbox.messages import Blocked, Diverged, Entry, Halt, Issued, Job, Settings

_MAX_REFUSALS = 200  # Each costs a trip to the server, which fuel does not count.
_SLACK_SECONDS = 2


@dataclass(slots=True)
class _Progress:
    execution: Execution
    read: dict[int, Entry] = field(default_factory=dict)
    read_bytes: int = 0
    refused: set[int] = field(default_factory=set)
    refusals: int = 0
    slept_before_ms: float = 0

    @property
    def size(self) -> int:
        return self.execution.guest.size + self.read_bytes

    def leads_to(self, job: Job) -> bool:
        return self.read.items() <= job.journal.items() and self.refused.isdisjoint(job.journal)


class _WarmCache(LRUCache[str, _Progress]):
    def popitem(self) -> tuple[str, _Progress]:
        key, progress = super().popitem()
        progress.execution.guest.close()
        return key, progress


class Replayer:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings
        self.warm = _WarmCache(settings.warm_bytes, getsizeof=lambda progress: progress.size)

    def advance(self, job: Job) -> Halt:
        self._engine.deadline = time.process_time() + self._settings.cpu_seconds + _SLACK_SECONDS
        progress = self.warm.pop(job.key, None)
        if progress and not progress.leads_to(job):
            progress.execution.guest.close()  # It has gone down another branch.
            progress = None
        if progress is None:
            progress = _Progress(Execution(self._engine, job.code))
            progress.execution.start(job.start)
        halt = _follow(job, progress)
        if isinstance(halt, Blocked) and progress.size <= self.warm.maxsize:
            self.warm[job.key] = progress
        else:
            progress.execution.guest.close()
        return halt


def _follow(job: Job, progress: _Progress) -> Halt:
    execution = progress.execution
    while not execution.ending:
        pending = execution.pending
        if refused := [ordinal for ordinal in pending if ordinal in job.refusals]:
            progress.refusals += 1
            progress.refused.update(refused)
            if progress.refusals > _MAX_REFUSALS:
                execution.fail(f"Error: too many invalid calls. {job.refusals[refused[0]]}")
            else:
                execution.deliver([(one, "error", job.refusals[one]) for one in refused])
            continue
        if unknown := [call for call in pending.values() if call.ordinal not in job.journal]:
            has_unread = len(progress.read) < len(job.journal)
            return Blocked(unknown, has_unread, execution.slept_ms - progress.slept_before_ms)
        deliveries: list[Delivery] = []
        for ordinal, call in pending.items():
            progress.read[ordinal] = entry = job.journal[ordinal]
            if not _is_same(call, entry):
                return Diverged(f"its call number {ordinal} is not the one that is recorded")
            progress.read_bytes += len(entry.argument) + len(entry.result)
            deliveries.append((ordinal, entry.kind, entry.result))
        progress.slept_before_ms = execution.slept_ms
        execution.deliver(deliveries)
    if len(progress.read) < len(job.journal) and execution.ending.ok:
        return Diverged("it ends without making all of the calls that are recorded")
    return replace(execution.ending, sleep_ms=execution.slept_ms - progress.slept_before_ms)


def _is_same(call: Issued, entry: Entry) -> bool:
    """Clients may parse the arguments and write them again in their own way."""
    if call.name != entry.name:
        return False
    try:
        return call.argument == entry.argument or bool(
            msgspec.json.decode(call.argument) == msgspec.json.decode(entry.argument)
        )
    except (msgspec.DecodeError, RecursionError):
        return False
