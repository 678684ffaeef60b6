"""Tells the log, the metrics and the traces what has happened."""

import logging
import os
from typing import TYPE_CHECKING

from callwright.protocol.response import Response
from callwright.telemetry.metrics import Metrics, Served
from callwright.telemetry.timeline import Timeline

if TYPE_CHECKING:
    from callwright.telemetry.traces import Traces

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # In an application, it would print the bare word "response".

_EXPORTER_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class Observer:
    def __init__(self, otlp_endpoint: str | None) -> None:
        self.metrics = Metrics()
        self._traces: Traces | None = None
        if otlp_endpoint or any(map(os.environ.get, _EXPORTER_VARIABLES)):
            from callwright.telemetry import traces

            self._traces = traces.Traces(otlp_endpoint)

    def request_ended(self, route: str, status: int, tenant: str | None, seconds: float) -> None:
        self.metrics.count_request(route, status)
        if log.isEnabledFor(level := logging.WARNING if status >= 500 else logging.INFO):
            fields = {
                "route": route,
                "status": status,
                "tenant": tenant,
                "seconds": round(seconds, 4),
            }
            log.log(level, "request", extra={"fields": fields})

    def response_began(self) -> None:
        self.metrics.under_way.inc()

    def response_ended(
        self,
        tenant: str,
        requested_model: str,
        served: Served,
        response: Response,
        timeline: Timeline,
    ) -> None:
        self.metrics.under_way.dec()
        self.metrics.count_response(served, response, timeline)
        if self._traces:
            self._traces.export(tenant, requested_model, response, timeline)
        if log.isEnabledFor(level := logging.WARNING if response.error else logging.INFO):
            fields = {
                "response": response.id,
                "status": response.status,
                # Not the message, which may quote what the model wrote.
                "error": response.error and response.error["code"],
                "tenant": tenant,
                "model": response.model,
                "usage": response.usage,
            }
            log.log(level, "response", extra={"fields": fields})

    def close(self) -> None:
        if self._traces:
            self._traces.close()
