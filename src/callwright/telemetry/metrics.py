"""Prometheus metrics. Any key can read them, so no label names a tenant, a model or a tool."""

import os
from functools import cache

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
        self._requests = cache(counter("http_requests", "HTTP requests.", "route", "status").labels)
        self._responses = cache(histogram("response", "Ended responses.", "status").labels)
        self._tokens = cache(counter("tokens", "Tokens, over all tries.", "direction").labels)
        self._calls = cache(counter("tool_calls", "Tool calls.", "caller", "outcome").labels)
        self._turns = histogram("model_turn", "Model turns, with their re-asks.")
        self._reasks = counter("reasks", "Replies of a model that were rejected.")
        self._repairs = counter("repairs", "Calls whose arguments were repaired.")
        self.under_way = Gauge(
            "callwright_responses_in_progress",
            "Responses that are being written.",
            registry=registry,
            multiprocess_mode="livesum",
        )

    def count_request(self, route: str, status: int) -> None:
        self._requests(route, status).inc()

    def count_response(self, response: Response, timeline: Timeline) -> None:
        self._responses(response.status).observe(timeline.seconds)
        for turn in timeline.turns:
            self._turns.observe(turn.seconds)
            self._tokens("input").inc(turn.input_tokens)
            self._tokens("output").inc(turn.output_tokens)
            if turn.reasks:
                self._reasks.inc(len(turn.reasks))
            if turn.repairs:
                self._repairs.inc(len(turn.repairs))
        for call in timeline.calls:
            self._calls("program" if call.program else "direct", call.outcome).inc()

    def count_embedded(self, tokens: int) -> None:
        self._tokens("input").inc(tokens)

    def exposition(self) -> bytes:
        registry = self._registry
        if SHARED_FOLDER_VARIABLE in os.environ:  # The sum over all workers.
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(registry)
