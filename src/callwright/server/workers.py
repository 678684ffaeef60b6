"""Several processes on one socket. One that dies is replaced, and none outlives their parent."""

import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from prometheus_client.multiprocess import mark_process_dead

from callwright.config.settings import Config
from callwright.errors import SetupError
from callwright.server.app import serving
from callwright.server.hosting import run_until_stopped
from callwright.server.listening import base_url, listen
from callwright.telemetry.logs import log_as_json
from callwright.telemetry.metrics import SHARED_FOLDER_VARIABLE

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


def run_workers(config: Config, on_ready: Callable[[str], None]) -> None:
    workers: list[BaseProcess] = []
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as metrics, suppress(KeyboardInterrupt):
        os.environ[SHARED_FOLDER_VARIABLE] = metrics
        try:
            with listen(config) as listener:
                _fill(workers, config, listener)
                on_ready(base_url(config, listener))
                while True:
                    _replace_dead(workers, config, listener)
        finally:
            for worker in workers:
                worker.terminate()
            for worker in workers:
                worker.join()


def _replace_dead(workers: list[BaseProcess], config: Config, listener: socket.socket) -> None:
    wait([worker.sentinel for worker in workers], _RETRY_SECONDS)
    for dead in [worker for worker in workers if not worker.is_alive()]:
        log.error("Worker %s ended with status %s.", dead.pid, dead.exitcode)
        mark_process_dead(dead.pid)  # type: ignore[no-untyped-call]
        workers.remove(dead)
    try:
        _fill(workers, config, listener)
    except SetupError as fault:
        log.error("A new worker could not start: %s", fault)
        time.sleep(_RETRY_SECONDS)


def _fill(workers: list[BaseProcess], config: Config, listener: socket.socket) -> None:
    """Starts those that are missing, and waits until they serve."""
    spawning, reports = multiprocessing.get_context("spawn"), []
    while len(workers) < config.workers:
        report, reporter = spawning.Pipe(duplex=False)
        worker = spawning.Process(target=_work, args=(config, listener, reporter))
        worker.start()
        reporter.close()
        workers.append(worker)
        reports.append(report)
    for report in reports:
        try:
            if fault := report.recv():
                raise SetupError(fault)
        except EOFError:
            raise SetupError("A worker ended while it was starting.") from None


def _work(config: Config, listener: socket.socket, reporter: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Until it serves, the parent acts on Ctrl-C.
    log_as_json(config.log_level)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        run_until_stopped(serving(config, listener), lambda _: reporter.send(None))
    except SetupError as fault:
        with suppress(BrokenPipeError):  # Another worker has reported it first.
            reporter.send(str(fault))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
