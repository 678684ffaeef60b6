"""A reader who stops holds up nothing, and no line is lost without a word."""

import json
import os
import socket
import subprocess

import pytest
from support.processes import serve
from support.tools import LAMP, TOOLS

from callwright.errors import SetupError
from callwright.testing import call


def test_standard_error_that_nobody_reads_stops_neither_requests_nor_the_end(upstream, tmp_path):
    model, url = upstream
    model.always([call("set_lamp", **LAMP)] * 300)
    flags = ("--upstream", url, "--store", tmp_path / "store.db", "--log-level", "info")

    with serve(*flags, stderr=subprocess.PIPE, env={"TMPDIR": str(tmp_path)}) as served:
        made = [one.call_id for _ in range(3) for one in served.client.ask(tools=TOOLS).made]
        served.process.terminate()
        assert served.process.wait() == 0
        written = served.process.stderr.read()

    (rest,) = tmp_path.glob("callwright-unwritten-*.jsonl")
    lines = [json.loads(line) for line in (written + rest.read_text()).splitlines()]
    assert [line["call_id"] for line in lines if "call_id" in line] == made
    assert sum(line.get("message") == "request" for line in lines) == 3


def test_lines_past_the_backlog_are_counted_in_their_place(start, tmp_path):
    os.mkfifo(pipe := tmp_path / "audit")
    model, client = start(audit={"file": str(pipe), "content": True})
    model.replies([call("save_note", text="x" * 2**20)] * 20, call("set_lamp", **LAMP))
    client.ask(tools=TOOLS)

    with os.fdopen(os.open(pipe, os.O_RDWR)) as reader:
        lines = [json.loads(reader.readline()) for _ in range(17)]
        client.ask(tools=TOOLS)
        later = json.loads(reader.readline())

    assert [line["event"] for line in lines] == ["tool_call"] * 16 + ["lines_lost"]
    assert (lines[-1]["lines"], later["tool"]) == (4, "set_lamp")


def test_an_audit_file_that_cannot_be_opened_stops_the_start(start, tmp_path, monkeypatch):
    """Under systemd, `/dev/stdout` is such a socket."""
    monkeypatch.chdir(tmp_path)  # The path of a socket must be short.
    with socket.socket(socket.AF_UNIX) as journal:
        journal.bind("audit")

        with pytest.raises(SetupError, match="Cannot write the audit file"):
            start(audit={"file": str(tmp_path / "audit")})
