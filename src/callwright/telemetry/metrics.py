"""Prometheus metrics. Any key can read them, so no label has a name that a client chose."""

import os
from functools import cache
from typing import NamedTuple

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
    multiprocess,
)

from callwright.protocol.response import Response
from callwright.telemetry.timeline import Timeline

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Served(NamedTuple):
    """A model and its upstream, by their names in the config."""

    model: str
    upstream: str


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"callwright_{name}", meaning, labels, registry=registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(
                f"callwright_{name}_seconds", meaning, labels, buckets=_SECONDS, registry=registry
            )

        # Looking a label up takes longer than counting.
        served = Served._fields
        self._requests = cache(counter("http_requests", "HTTP requests.", "route", "status").labels)
        self._responses = cache(histogram("response", "Ended responses.", "status", *served).labels)
        self._tokens = cache(
            counter("tokens", "Tokens, over all tries.", "direction", *served).labels
        )
        self._calls = cache(counter("tool_calls", "Tool calls.", "caller", "outcome").labels)
        self._turns = cache(histogram("model_turn", "Turns, with their re-asks.", *served).labels)
        self._reasks = cache(counter("reasks", "Replies that were rejected.", *served).labels)
        self._repairs = cache(counter("repairs", "Calls that were repaired.", *served).labels)
        self.under_way = Gauge(
            "callwright_responses_in_progress",
            "Responses that are being written.",
            registry=registry,
            multiprocess_mode="livesum",
        )

    def count_request(self, route: str, status: int) -> None:
        self._requests(route, status).inc()

    def count_response(self, served: Served, response: Response, timeline: Timeline) -> None:
        self._responses(response.status, *served).observe(timeline.seconds)
        for turn in timeline.turns:
            self._turns(*served).observe(turn.seconds)
            if turn.reasks:
                self._reasks(*served).inc(len(turn.reasks))
            if turn.repairs:
                self._repairs(*served).inc(len(turn.repairs))
        for call in timeline.calls:
            self._calls("program" if call.program else "direct", call.outcome).inc()

    def count_tokens(self, served: Served, read: int, written: int) -> None:
        self._tokens("input", *served).inc(read)
        self._tokens("output", *served).inc(written)

    def exposition(self) -> bytes:
        registry = self._registry
        if SHARED_FOLDER_VARIABLE in os.environ:  # The sum over all workers.
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(registry)
