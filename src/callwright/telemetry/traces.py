"""OpenTelemetry spans in the GenAI conventions, made from a response's timeline at its end."""

import os
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from callwright.protocol.response import Response
from callwright.telemetry.logs import request_trace
from callwright.telemetry.timeline import Span, Timeline

Attributes = dict[str, Any]


class Traces:
    def __init__(self, endpoint: str | None) -> None:
        """Without an endpoint, the exporter follows the standard `OTEL_*` variables."""
        url = endpoint and endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        service = {"service.name": os.environ.get("OTEL_SERVICE_NAME", "callwright")}
        self._provider = TracerProvider(resource=Resource.create(service))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url)))
        self._tracer = self._provider.get_tracer("callwright")

    def export(self, tenant: str, requested: str, response: Response, timeline: Timeline) -> None:
        asker = request_trace.get()
        parent = TraceContextTextMapPropagator().extract(
            {"traceparent": asker.traceparent} if asker and asker.traceparent else {}
        )
        model = {
            "gen_ai.provider.name": "callwright",
            "gen_ai.request.model": requested,
            "gen_ai.response.model": response.model,
        }
        whole = model | {
            "gen_ai.response.id": response.id,
            "gen_ai.conversation.id": response.conversation and response.conversation.id,
            "error.type": response.error and response.error["code"],
            "callwright.tenant": tenant,
            "callwright.request_id": asker and asker.request_id,
        }
        root = self._span("invoke_agent", "", SpanKind.SERVER, timeline, parent, whole)
        for turn in timeline.turns:
            fields: Attributes = model | {
                "gen_ai.usage.input_tokens": turn.input_tokens,
                "gen_ai.usage.output_tokens": turn.output_tokens,
                "callwright.reasks": len(turn.reasks),
            }
            self._span("chat", requested, SpanKind.CLIENT, turn, root, fields)
        for call in timeline.calls:
            fields = {
                "gen_ai.tool.name": call.tool,
                "gen_ai.tool.call.id": call.call_id,
                "gen_ai.tool.type": "extension" if call.server else "function",
                "error.type": call.outcome if call.outcome in ("error", "unknown") else None,
                "callwright.outcome": call.outcome,
            }
            self._span("execute_tool", call.tool, SpanKind.INTERNAL, call, root, fields)

    def close(self) -> None:
        self._provider.shutdown()

    def _span(
        self,
        operation: str,
        subject: str,
        kind: SpanKind,
        timing: Span,
        parent: Context,
        fields: Attributes,
    ) -> Context:
        known = {name: value for name, value in fields.items() if value is not None}
        span = self._tracer.start_span(
            f"{operation} {subject}".strip(),
            parent,
            kind,
            attributes=known | {"gen_ai.operation.name": operation},
            start_time=int(timing.started_at * 1e9),
        )
        if "error.type" in known:
            span.set_status(StatusCode.ERROR)
        span.end(int((timing.started_at + timing.seconds) * 1e9))
        return trace.set_span_in_context(span)
