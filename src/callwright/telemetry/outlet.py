"""Writes lines without ever waiting for their reader.

A file on a disk takes a line at once. Anything else, such as a pipe, may have a reader who has
stopped, so a thread writes there. What does not fit in its backlog is counted, and a line in its
place says so. What is left when the process ends goes to a file in the temporary folder.
"""

import asyncio
import atexit
import errno
import os
import select
import stat
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import msgspec

_BACKLOG_BYTES = 16 * 2**20
_GATHER_SECONDS = 0.02  # Waking a thread for each line would cost more than the line.
_PATIENCE_SECONDS = 1
_POLL_SECONDS = 0.001


class Outlet:
    def __init__(self, path: str | None) -> None:
        """Without a path, it is standard error."""
        self._path = path
        self._lock = threading.Lock()
        self._backlog: deque[bytes] = deque()  # The first is being written.
        self._size = self._lost = self._accepted = self._written = 0
        self._last_progress = 0.0
        self._has_lines, self._hurry = threading.Event(), threading.Event()
        self._is_direct = self._is_on_a_disk()
        if not self._is_direct:
            threading.Thread(target=self._drain, name="callwright-outlet", daemon=True).start()
            atexit.register(self._spill)

    def require_writable(self) -> None:
        """Raises `OSError` for a place that the thread would try in vain, unseen."""
        if not (self._path and Path(self._path).is_fifo()):  # Opening one waits for its reader.
            self._put(b"")
        elif not os.access(self._path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))

    def write(self, line: bytes) -> None:
        """Raises `OSError` if a disk refuses it."""
        if self._is_direct:
            self._put(line)
            return
        with self._lock:
            if self._lost or self._size > _BACKLOG_BYTES:
                self._lost += 1
            else:
                self._accept(line)

    async def flush(self) -> None:
        """Waits for the lines so far, unless their reader has stopped."""
        wanted, began = self._accepted, time.monotonic()
        while self._is_worth_waiting(wanted, began):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    def _is_worth_waiting(self, wanted: int, began: float) -> bool:
        if self._written >= wanted:
            return False
        self._hurry.set()
        return time.monotonic() < min(began, self._last_progress) + _PATIENCE_SECONDS

    def _accept(self, line: bytes) -> None:
        if not self._backlog:
            self._last_progress = time.monotonic()
            self._has_lines.set()
        self._backlog.append(line)
        self._size += len(line)
        self._accepted += 1

    def _drain(self) -> None:
        while self._has_lines.wait():
            self._hurry.wait(_GATHER_SECONDS)
            self._hurry.clear()
            while self._has_lines.is_set():
                try:
                    self._put(self._backlog[0])
                except OSError:  # A named pipe may get a new reader.
                    time.sleep(_PATIENCE_SECONDS)
                else:
                    self._note_written()

    def _note_written(self) -> None:
        with self._lock:
            self._size -= len(self._backlog.popleft())
            self._written += 1
            self._last_progress = time.monotonic()
            if self._lost and self._size < _BACKLOG_BYTES // 2:
                self._accept(_notice(self._lost))
                self._lost = 0
            if not self._backlog:
                self._has_lines.clear()

    def _spill(self) -> None:
        wanted, began = self._accepted, time.monotonic()
        while self._is_worth_waiting(wanted, began):
            time.sleep(_POLL_SECONDS)
        with self._lock, suppress(OSError):
            if left := [*self._backlog, *([_notice(self._lost)] if self._lost else [])]:
                descriptor, _ = tempfile.mkstemp(".jsonl", "callwright-unwritten-")
                with os.fdopen(descriptor, "wb") as file:
                    file.writelines(left)

    def _is_on_a_disk(self) -> bool:
        try:
            found = Path(self._path).stat() if self._path else os.fstat(sys.stderr.fileno())
        except OSError:
            return True  # It is yet to be made, or the first write will say what is wrong.
        return stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)

    def _put(self, line: bytes) -> None:
        if not self._path:
            _write_all(sys.stderr.fileno(), line)
            return
        # Opened each time, so that it can be rotated and shared by several workers.
        descriptor = os.open(self._path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
        try:
            _write_all(descriptor, line)
        finally:
            os.close(descriptor)


@cache
def standard_error() -> Outlet:
    """One for the log and the audit trail, so that their lines keep their order."""
    return Outlet(None)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # Whoever made the pipe has chosen that.
            select.select([], [descriptor], [])


def _notice(lost: int) -> bytes:
    message = f"{lost} lines were lost here, because they were not read in time."
    fields = {"time": datetime.now(UTC), "level": "error", "message": message}
    return msgspec.json.encode(fields | {"event": "lines_lost", "lines": lost}) + b"\n"
