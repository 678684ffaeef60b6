"""`advance(code, journal)`: the next round of a program, or its end.

The answer depends only on the job. A paused execution is kept warm merely to save the replay: it
is used only if it has read nothing but what this job's journal holds, and by one job at a time.
"""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from callwright.sandbox.execution import Execution
from callwright.sandbox.guest import Engine
from callwright.sandbox.messages import (
    Blocked,
    Diverged,
    Entry,
    Forgotten,
    Halt,
    Issued,
    Outline,
    Settings,
)

_MAX_REFUSALS = 200  # Each costs a trip to the server, which fuel does not count.
_LARGE_KEPT_SECONDS = 60


class _Mismatch(Exception):
    pass


@dataclass(slots=True)
class _Progress:
    key: str
    execution: Execution
    read: dict[int, int] = field(default_factory=dict)  # The hashes of entries.
    refused: set[int] = field(default_factory=set)
    refusals: int = 0
    slept_before_ms: float = 0
    lineage: str = ""  # Of its last job.
    hashes: dict[int, int] = field(default_factory=dict)  # Of that job's whole journal.

    @property
    def size(self) -> int:
        return self.execution.guest.size

    def leads_to(self, job: Outline) -> bool:
        if job.known:
            is_same_past = (self.lineage, len(self.hashes)) == (job.lineage, job.known)
        else:
            is_same_past = self.read.items() <= job.hashes.items()
        return is_same_past and self.refused.isdisjoint(job.hashes)

    def close(self) -> None:
        self.execution.guest.close()


class _WarmCache(LRUCache[str, _Progress]):
    """Bounded by bytes. The last program that is too large for it is also kept, for a while:
    one that collects pages would otherwise read them all again for each further page.
    """

    def __init__(self, max_bytes: int) -> None:
        super().__init__(max_bytes, getsizeof=lambda progress: progress.size)
        self._large: _Progress | None = None
        self._large_until = 0.0

    def take(self, key: str) -> _Progress | None:
        if self._large and self._large.key == key:
            taken, self._large = self._large, None
            return taken
        return self.pop(key, None)

    def keep(self, progress: _Progress) -> None:
        if progress.size <= self.maxsize:
            self[progress.key] = progress
            return
        if self._large:
            self._large.close()
        self._large, self._large_until = progress, time.monotonic() + _LARGE_KEPT_SECONDS

    def drop_stale(self) -> None:
        if self._large and time.monotonic() > self._large_until:
            self._large.close()
            self._large = None

    def popitem(self) -> tuple[str, _Progress]:
        key, progress = super().popitem()
        progress.close()
        return key, progress


class Replayer:
    def __init__(
        self, engine: Engine, settings: Settings, fetch: Callable[[int], dict[int, Entry]]
    ) -> None:
        self._engine = engine
        self._fetch = fetch
        self._warm = _WarmCache(settings.warm_bytes)
        self._warm_lock = threading.Lock()

    def advance(self, job: Outline) -> Halt | Forgotten:
        self._engine.start_clock(self._engine.settings.cpu_seconds)
        with self._warm_lock:
            progress = self._warm.take(job.key)
        if progress and not progress.leads_to(job):
            progress.close()  # It has gone down another branch.
            progress = None
        if job.known:
            if progress is None:
                return Forgotten()
            progress.hashes |= job.hashes
            job.hashes = progress.hashes
        elif progress is None:
            progress = _Progress(job.key, Execution(self._engine, job.code, job.prelude))
            progress.execution.start(job.start)
        progress.lineage, progress.hashes = job.lineage, job.hashes
        try:
            halt = self._follow(job, progress)
        except _Mismatch as mismatch:
            halt = Diverged(str(mismatch))
        if isinstance(halt, Blocked):
            with self._warm_lock:
                self._warm.keep(progress)
        else:
            progress.close()
        return halt

    def drop_stale(self) -> None:
        """May be called from another thread."""
        with self._warm_lock:
            self._warm.drop_stale()

    def _follow(self, job: Outline, progress: _Progress) -> Halt:
        execution = progress.execution
        while not execution.ending:
            pending = execution.pending
            if refused := [ordinal for ordinal in pending if ordinal in job.refusals]:
                progress.refusals += 1
                progress.refused.update(refused)
                if progress.refusals > _MAX_REFUSALS:
                    execution.fail(f"Error: too many invalid calls. {job.refusals[refused[0]]}")
                else:
                    execution.refuse({one: job.refusals[one] for one in refused})
                continue
            if unknown := [call for call in pending.values() if call.ordinal not in job.hashes]:
                has_unread = len(progress.read) < len(job.hashes)
                return Blocked(unknown, has_unread, execution.slept_ms - progress.slept_before_ms)
            progress.read |= {ordinal: job.hashes[ordinal] for ordinal in pending}
            progress.slept_before_ms = execution.slept_ms
            execution.deliver(self._results(job, list(pending.values())))
        if len(progress.read) < len(job.hashes) and execution.ending.ok:
            raise _Mismatch("it ends without making all of the calls that are recorded")
        return replace(execution.ending, sleep_ms=execution.slept_ms - progress.slept_before_ms)

    def _results(self, job: Outline, calls: list[Issued]) -> Iterator[tuple[int, Entry]]:
        for call in calls:
            if call.ordinal not in job.entries:
                job.entries = self._fetch(call.ordinal)
            entry = job.entries[call.ordinal]
            if not _is_same(call, entry):
                raise _Mismatch(f"its call number {call.ordinal} is not the one that is recorded")
            yield call.ordinal, entry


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
