import asyncio

import pytest

from callwright import Result, arun, astream, run, stream, tool


async def _collected(events):
    return [event async for event in events]


def _last(events):
    assert [isinstance(one, Result) for one in events].index(True) == len(events) - 1
    return events[-1]


_STREAMS = {
    "stream": lambda *input, **options: list(stream(*input, **options)),
    "astream": lambda *input, **options: asyncio.run(_collected(astream(*input, **options))),
}
_RUNS = {
    "run": run,
    "arun": lambda *input, **options: asyncio.run(arun(*input, **options)),
    "stream": lambda *input, **options: _last(_STREAMS["stream"](*input, **options)),
    "astream": lambda *input, **options: _last(_STREAMS["astream"](*input, **options)),
}


@pytest.fixture(params=_RUNS)
def ask(request, server, model, monkeypatch):
    """Gives a run's result. Every test that takes this runs in all four ways."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    return lambda input="Hello", **options: _RUNS[request.param](input, **options)


@pytest.fixture(params=_STREAMS)
def watch(request, server, model, monkeypatch):
    """Gives all the events of a stream."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    return lambda input="Hello", **options: _STREAMS[request.param](input, **options)


@pytest.fixture
def refund():
    @tool(confirm=True, allowed_callers=["direct", "programmatic"])
    def refund(order: int):
        refund.orders.append(order)
        return "Refunded."

    refund.orders = []
    return refund
