"""What a request costs in Callwright and in its peers, in front of a model that answers at once.

uv run --group benchmarks python -m benchmarks.overhead [--peer NAME] [--workload NAME]
"""

import asyncio
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import click
import uvloop
from tabulate import tabulate

from benchmarks.harness import Figure, Server, report, resident_bytes
from benchmarks.instant_model import instant_model
from benchmarks.peers import KEY, PEERS, Peer, install, running
from benchmarks.workloads import WORKLOADS, Client, Workload

CLIENTS = 16
# Callwright's CPU as a share of the peer's, at most.
TARGETS = {
    "codex-relay": {"call": 1, "turn": 1.5, "stream": 1.25, "agent": 0.5},
    "litellm": {"call": 1 / 20, "stream": 1 / 4, "agent": 1 / 20},
    "ogx": {"call": 1 / 20, "turn": 1 / 20, "stream": 1 / 4, "agent": 1 / 20},
}


@dataclass
class Sample:
    cpu_seconds: list[float] = field(default_factory=list)  # For a request, in each round.
    latencies: list[float] = field(default_factory=list)
    first_deltas: list[float] = field(default_factory=list)

    @property
    def cpu_ms(self) -> float:
        return statistics.median(self.cpu_seconds) * 1000


async def _load(
    server: Server, peer: Peer, workload: Workload, seconds: float, clients: int
) -> tuple[list[float], list[float]]:
    """Returns the latency of each request, and each time to the first delta."""
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    async with aiohttp.ClientSession(headers=headers) as session:
        client = Client(session, server.base_url, peer.model)
        latencies, deadline = [], time.perf_counter() + seconds

        async def repeat() -> None:
            while (began := time.perf_counter()) < deadline:
                await workload(client)
                latencies.append(time.perf_counter() - began)

        await asyncio.gather(*(repeat() for _ in range(clients)))
    return latencies, client.first_delta_seconds


def _measure(servers: dict[str, Server], name: str, seconds: float, rounds: int) -> dict:
    """The servers take turns, so that a change in the machine's speed touches them all."""
    workload = WORKLOADS[name]
    samples = {one: Sample() for one in servers if PEERS[one].has_state or name != "turn"}

    def load(one: str, seconds: float, clients: int) -> tuple[list[float], list[float]]:
        return uvloop.run(_load(servers[one], PEERS[one], workload, seconds, clients))

    for one in samples:
        load(one, seconds / 3, CLIENTS)
    for _ in range(rounds):
        for one, sample in samples.items():
            before = servers[one].cpu_seconds()
            count = len(load(one, seconds, CLIENTS)[0])
            sample.cpu_seconds.append((servers[one].cpu_seconds() - before) / count)
    for one, sample in samples.items():
        # With more clients than that, a latency would mostly be time in the queue.
        clients = CLIENTS if name == "stream" else 1
        sample.latencies, sample.first_deltas = load(one, seconds, clients)
    return samples


def _percentile_ms(values: list[float], share: float) -> float | None:
    return sorted(values)[int(share * (len(values) - 1))] * 1000 if values else None


def _draw(results: dict[str, dict[str, Sample]], path: Path) -> None:
    from matplotlib.figure import Figure as Chart

    chart = Chart(figsize=(10, 2.2), layout="constrained")
    for axes, (name, samples) in zip(chart.subplots(1, len(results)), results.items(), strict=True):
        colours = ["#5548e0" if one == "callwright" else "#a7a9b8" for one in samples]
        bars = axes.barh(list(samples), [one.cpu_ms for one in samples.values()], color=colours)
        axes.bar_label(bars, fmt="%.3g", padding=3)
        axes.set(title=name, xticks=[], xmargin=0.3, frame_on=False)
        axes.tick_params(left=False)
        axes.invert_yaxis()
    chart.suptitle("Milliseconds of CPU for a request (less is better)")
    chart.savefig(path, dpi=110)


@click.command()
@click.option(
    "--peer", "peers", type=click.Choice(list(TARGETS)), multiple=True, default=list(TARGETS)
)
@click.option(
    "--workload", "names", type=click.Choice(WORKLOADS), multiple=True, default=list(WORKLOADS)
)
@click.option("--seconds", default=3.0, help="Of each round.")
@click.option("--rounds", default=3)
@click.option("--chart", type=Path, help="Where to save a PNG.")
def main(peers: list[str], names: list[str], seconds: float, rounds: int, chart: Path | None):
    servers, about = {}, {}
    with instant_model() as upstream, ExitStack() as stack:
        for one in ("callwright", *peers):
            programs, version = install(PEERS[one])
            servers[one], start = stack.enter_context(running(PEERS[one], programs, upstream))
            about[one] = [one, version, start, _megabytes(servers[one])]
        results = {name: _measure(servers, name, seconds, rounds) for name in names}
        rows = [[*about[one], _megabytes(server)] for one, server in servers.items()]
    headers = ("Server", "Version", "Start (s)", "Idle (MB)", "After (MB)")
    print(tabulate(rows, headers, "github", floatfmt=".3g", disable_numparse=[1]), end="\n\n")
    rows, figures = [], []
    for name, samples in results.items():
        for one, sample in samples.items():
            latency = [_percentile_ms(sample.latencies, share) for share in (0.5, 0.99)]
            first = _percentile_ms(sample.first_deltas, 0.5)
            rows.append([name, one, sample.cpu_ms, *latency, first])
            if target := TARGETS.get(one, {}).get(name):
                ratio = samples["callwright"].cpu_ms / sample.cpu_ms
                title = f"CPU of {name}, against {one}"
                figures.append(Figure(title, f"{ratio:.3f}", f"{target:.3g}", ratio <= target))
    headers = ("Workload", "Server", "CPU (ms)", "p50 (ms)", "p99 (ms)", "First delta (ms)")
    print(tabulate(rows, headers, "github", floatfmt=".4g"), end="\n\n")
    if chart:
        _draw(results, chart)
    report(figures)


def _megabytes(server: Server) -> float:
    return resident_bytes([server.process, *server.children()]) / 1e6


if __name__ == "__main__":
    main()
