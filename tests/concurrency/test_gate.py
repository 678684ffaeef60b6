"""Tenants share a bounded resource fairly."""

import asyncio

import pytest

from callwright.concurrency.gate import Gate, current_tenant
from callwright.errors import Overloaded


class Visits:
    """A visit such as `a1` is one of the tenant `a`, and lasts until it is ended."""

    def __init__(self, **bounds):
        self.gate = Gate("visits", **{"waiting": 10, "wait_seconds": 60} | bounds)
        self.entered, self.tasks = [], {}

    async def begin(self, *names):
        self.tasks |= {name: asyncio.create_task(self._visit(name)) for name in names}
        await self._settle()

    async def end(self, *names):
        for name in names:
            self.tasks[name].cancel()
        await self._settle()

    async def _visit(self, name):
        current_tenant.set(name[0])
        async with self.gate.place():
            self.entered.append(name)
            await asyncio.Event().wait()

    async def _settle(self):
        for _ in range(10):
            await asyncio.sleep(0)


def test_tenants_that_wait_take_turns():
    async def scene():
        visits = Visits(running=1)
        await visits.begin("a1", "a2", "a3", "a4", "b1", "b2")
        for _ in range(5):
            await visits.end(visits.entered[-1])
        return visits.entered

    assert asyncio.run(scene()) == ["a1", "a2", "b1", "a3", "b2", "a4"]


def test_a_spare_place_is_only_for_a_tenant_that_has_none():
    async def scene():
        visits = Visits(running=2, spare=2)
        await visits.begin("a1", "a2", "a3", "b1", "b2", "c1", "d1")
        assert visits.entered == ["a1", "a2", "b1", "c1"]
        await visits.end("a1")
        assert visits.entered[4:] == ["d1"]

    asyncio.run(scene())


def test_whoever_gives_up_keeps_no_place():
    async def scene():
        visits = Visits(running=1)
        await visits.begin("a1", "a2", "b1", "c1")
        await visits.end("a2")
        await visits.end("a1", "b1")  # The second is called in as it leaves.
        return visits.entered

    assert asyncio.run(scene()) == ["a1", "c1"]


def test_a_wait_that_is_too_long_is_refused():
    async def scene():
        visits = Visits(running=1, wait_seconds=0.01)
        await visits.begin("a1", "b1")
        await visits.tasks["b1"]

    with pytest.raises(Overloaded, match="Too many visits"):
        asyncio.run(scene())
