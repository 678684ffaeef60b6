"""The command line, as a user runs it."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from openai import OpenAI

from support.client import Client
from support.wire import checking_http_client

CALLWRIGHT = [sys.executable, "-m", "callwright"]
# A shell starts a background job with SIGINT ignored, and the job's children inherit that.
INTERRUPTIBLE = [
    sys.executable,
    "-c",
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "import callwright.__main__",
]


@dataclass
class Served:
    process: subprocess.Popen
    base_url: str
    client: Client

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def serve(*flags, env=None, stderr=None, api_key="unused"):
    command = [*CALLWRIGHT, "serve", "--port", "0", *map(str, flags)]
    environment = os.environ | (env or {})
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment
    ) as process:
        try:
            base_url = re.search(r"http://\S+", process.stdout.readline())[0]
            options = {"max_retries": 0, "http_client": checking_http_client()}
            with OpenAI(base_url=base_url, api_key=api_key, **options) as sdk:
                yield Served(process, base_url, Client(sdk))
        finally:
            process.terminate()


def run(*arguments, env=None):
    command = [*CALLWRIGHT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))


def apart(work, *arguments):
    """For work that runs an event loop, since Playwright keeps one running in this thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def eventually(condition, seconds=20):
    """Waits for what another thread or process will bring about, and returns it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
