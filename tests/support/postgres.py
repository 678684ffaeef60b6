"""A PostgreSQL cluster of our own, in a temporary folder, and a PgBouncer before it."""

import asyncio
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from support.processes import apart, eventually

# PostgreSQL refuses to run as root.
_USER = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def programs():
    """The folder of PostgreSQL's programs, if it is installed."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(one).resolve().parent for one in found if one), None)


PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
_POOLER = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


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

    return apart(asyncio.run, run())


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


@contextmanager
def pooled(url, *, tls=None):
    """The database through PgBouncer in transaction mode. `tls` is a certificate with its key."""
    port, server_port = free_port(), urlsplit(url).port

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings = _POOLER.format(port=port, server_port=server_port)
        if tls:
            Path(folder, "tls.pem").write_bytes(tls)
            settings += "client_tls_sslmode = require\n"
            settings += "client_tls_cert_file = tls.pem\nclient_tls_key_file = tls.pem\n"
        Path(folder, "users").write_text('"postgres" ""\n')
        Path(folder, "pooler.ini").write_text(settings)
        with subprocess.Popen([PGBOUNCER, "-q", "pooler.ini"], cwd=folder, user=_USER) as process:
            try:
                eventually(listens)
                yield url.replace(f":{server_port}/", f":{port}/")
            finally:
                process.kill()
