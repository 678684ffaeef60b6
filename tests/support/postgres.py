"""A PostgreSQL cluster of our own, in a temporary folder."""

import asyncio
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import asyncpg

# PostgreSQL refuses to run as root.
_USER = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def programs():
    """The folder of PostgreSQL's programs, if it is installed."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(one).resolve().parent for one in found if one), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def query(url, text):
    async def run():
        connection = await asyncpg.connect(url)
        try:
            return [tuple(row) for row in await connection.fetch(text)]
        finally:
            await connection.close()

    return asyncio.run(run())


class Cluster:
    def __init__(self, folder, durable):
        self._folder = folder
        self._port = free_port()
        self._options = f"-p {self._port} -k '' -h 127.0.0.1" + " -F" * (not durable)
        self._numbers = itertools.count()
        self._run("initdb", "--auth=trust", "--username=postgres", "--no-sync", "--encoding=UTF8")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={self._options}")

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        server, name = f"postgresql://postgres@127.0.0.1:{self._port}", f"d{next(self._numbers)}"
        query(f"{server}/postgres", f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments, "--pgdata=data"]
        subprocess.run(command, cwd=self._folder, user=_USER, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def cluster(*, durable=False):
    with tempfile.TemporaryDirectory() as folder:
        if _USER:
            shutil.chown(folder, _USER)
        running = Cluster(folder, durable)
        running.start()
        try:
            yield running
        finally:
            running.crash()
