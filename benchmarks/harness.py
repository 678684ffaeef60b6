"""What benchmarks share: a server in its own process, a scripted model, and their meters."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
from tabulate import tabulate

from callwright.server.hosting import in_thread
from callwright.testing import ScriptedModel

Json = dict[str, Any]
SMOLLM2 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Server:
    """A running `callwright serve`. Its meters leave out the client and the model."""

    def __init__(self, pid: int, base_url: str) -> None:
        self.process = psutil.Process(pid)
        self.base_url = base_url
        self._of_thread = threading.local()

    def respond(self, **request: Any) -> Json:
        """Creates a response, over a connection that the calling thread keeps open."""
        url = urlsplit(self.base_url)
        if not hasattr(self._of_thread, "connection"):
            self._of_thread.connection = HTTPConnection(url.netloc)
        connection = self._of_thread.connection
        body = json.dumps({"model": "scripted"} | request).encode()
        connection.request(
            "POST", f"{url.path}/responses", body, {"Content-Type": "application/json"}
        )
        reply = connection.getresponse()
        response: Json = json.load(reply)
        if response.get("error"):
            raise RuntimeError(f"The server answered {reply.status}: {response['error']}")
        return response

    def children(self) -> list[psutil.Process]:
        return self.process.children(recursive=True)

    def cpu_seconds(self) -> float:
        """Of the whole process tree, with children that have ended."""
        tree = (self.process, *self.children())
        return sum(_own_cpu_seconds(one) + sum(one.cpu_times()[2:4]) for one in tree)

    def cpu_of(self, work: Callable[[], object]) -> float:
        before = self.cpu_seconds()
        work()
        return self.cpu_seconds() - before


def _own_cpu_seconds(process: psutil.Process) -> float:
    if sys.platform == "linux":  # The process's own clock. The usual count has steps of 10 ms.
        return time.clock_gettime((~process.pid << 3) | 2)
    return sum(process.cpu_times()[:2])


def resident_bytes(processes: Sequence[psutil.Process]) -> int:
    return sum(one.memory_info().rss for one in processes)


@contextmanager
def server_process(*flags: str, stderr: int | None = None) -> Iterator[Server]:
    """Serves on a free port with a new store, unless the flags name others."""
    with tempfile.TemporaryDirectory() as folder:
        defaults = ("--port", "0", "--store", str(Path(folder, "store.db")))
        command = [sys.executable, "-m", "callwright", "serve", *defaults, *flags]
        log = Path(folder, "log")
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=stderr or errors, text=True
            ) as process,
        ):
            try:
                assert process.stdout
                if not (announced := re.search(r"http://\S+", process.stdout.readline())):
                    raise RuntimeError(f"The server did not start: {log.read_text()}")
                yield Server(process.pid, announced[0])
            finally:
                process.terminate()
                process.wait()


@contextmanager
def scripted_process(
    *flags: str, stderr: int | None = None
) -> Iterator[tuple[Server, ScriptedModel]]:
    """A server process in front of a scripted model, which runs in this process."""
    model = ScriptedModel()
    with (
        in_thread(model.serving()) as url,
        server_process("--upstream", url, *flags, stderr=stderr) as server,
    ):
        yield server, model


@dataclass
class Figure:
    name: str
    measured: str
    target: str
    holds: bool


def hardware() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{os.cpu_count()} cores of {processor}, {system}"


def report(figures: Sequence[Figure]) -> None:
    """Prints a Markdown table, and exits with status 1 if a target is missed."""
    rows = [(one.name, one.measured, one.target, "yes" if one.holds else "NO") for one in figures]
    print(tabulate(rows, ("Figure", "Measured", "Target", "Holds"), tablefmt="github"))
    print(f"\n{hardware()}")
    sys.exit(0 if all(one.holds for one in figures) else 1)
