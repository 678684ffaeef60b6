"""The sandbox with its real workers, but without a server around it."""

import asyncio
import json
import uuid
from dataclasses import dataclass

import psutil

from callwright.config.settings import Limits
from callwright.sandbox.messages import Blocked, Entry, Job, Start
from callwright.sandbox.pool import Sandbox

START = Start(seed=7, time_ms=1_700_000_000_000)


def answer(call):
    """`tools.fail` throws its `message`. Every other tool returns its argument."""
    if call.name == "fail":
        return Entry(call.name, call.argument, json.loads(call.argument)["message"], is_error=True)
    return Entry(call.name, call.argument, call.argument)


def new_job(code, journal=(), start=START):
    """A job that no worker has seen, so it runs cold."""
    return Job(uuid.uuid4().hex, code, start, dict(journal))


@dataclass
class Run:
    ok: bool
    text: str
    rounds: list

    @property
    def calls(self):
        return [[call.name, call.argument] for calls in self.rounds for call in calls]


class BlockingSandbox:
    def __init__(self, **limits):
        self._runner = asyncio.Runner()
        self._sandbox = Sandbox(Limits(**limits))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._runner.run(self._sandbox.close())
        self._runner.close()

    def advance(self, job):
        return self._runner.run(self._sandbox.advance(job))

    def run(self, code):
        job, rounds = new_job(code), []
        while isinstance(step := self.advance(job), Blocked):
            rounds.append(step.calls)
            job.journal |= {call.ordinal: answer(call) for call in step.calls}
        return Run(step.ok, step.text, rounds)


def workers_of(pid):
    children = psutil.Process(pid).children()
    return [one for one in children if is_running(one) and "sandbox" in " ".join(one.cmdline())]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
