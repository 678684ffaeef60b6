"""Metrics, logs and traces."""

import json
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import openai
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from support.processes import serve
from support.tools import LAMP, TOOLS

from callwright.testing import HttpError, call

TRACE = "0af7651916cd43dd8448eb211c80319c"


def metrics_of(client):
    """Each sample by its name and, in the order of their names, the values of its labels."""
    with urllib.request.urlopen(str(client.sdk.base_url).replace("v1/", "metrics")) as reply:
        families = text_string_to_metric_families(reply.read().decode())
    return {
        (
            one.name.removeprefix("callwright_"),
            *dict(sorted(one.labels.items())).values(),
        ): one.value
        for family in families
        for one in family.samples
    }


def test_metrics_count_what_happened(start):
    model, client = start()
    model.replies(call("set_lamp", room="den"), call("set_lamp", room="den", level="4"), "A sum.")
    client.ask(tools=TOOLS, model="a-name-of-the-clients")
    client.sdk.responses.compact(model="m", input="Hi")
    with pytest.raises(openai.NotFoundError):
        client.sdk.responses.retrieve("resp_missing")

    found = metrics_of(client)

    assert found.items() >= {
        (("http_requests_total", "POST /responses", "200"), 1),
        (("http_requests_total", "GET /responses/{id}", "404"), 1),
        (("response_seconds_count", "other", "completed", "default"), 1),
        (("responses_in_progress",), 0),
        (("tokens_total", "input", "other", "default"), 30),
        (("reasks_total", "other", "default"), 1),
        (("repairs_total", "other", "default"), 1),
        (("tool_calls_total", "direct", "sent_to_client"), 1),
    }
    assert "a-name-of-the-clients" not in str(found)


@pytest.mark.parametrize("named", ["s-1", "large"])
def test_metrics_name_the_configured_model_and_upstream_that_answered(start, upstream, named):
    spare, url = upstream
    models = {"large": {"fallbacks": ["small"]}, "small": {"upstream": "spare", "model": named}}
    model, client = start(models=models, upstreams={"spare": {"url": url}})
    model.replies("Hi")
    model.always(HttpError(429, {"error": "Busy."}, {"Retry-After": "60"}))
    spare.always("Hi")

    for _ in range(3):
        client.ask(model="large")

    assert metrics_of(client).items() >= {
        (("tokens_total", "output", "large", "default"), 5),
        (("tokens_total", "output", "small", "spare"), 10),
        (("model_turn_seconds_count", "small", "spare"), 2),
    }


def test_each_log_line_is_json_with_its_requests_id_and_no_content(upstream, tmp_path):
    model, url = upstream
    model.replies(call("save_note", text="a-secret"), HttpError(400, {"error": "a-secret"}))
    flags = ("--upstream", url, "--store", tmp_path / "store.db", "--log-level", "info")
    with serve(*flags, stderr=subprocess.PIPE) as served:
        create = served.client.sdk.responses.create
        first = create(model="a\nb", input="a-secret", tools=TOOLS)
        with pytest.raises(openai.BadRequestError) as refused:
            create(model="m", input="a-secret", stream=True, extra_headers={"X-Request-ID": "mine"})
        served.process.terminate()
        log = served.process.stderr.read()

    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["request_id"] for line in lines] == [first._request_id] * 3 + ["mine"] * 2
    assert refused.value.request_id == "mine"
    assert (lines[1]["response"], lines[1]["model"]) == (first.id, "a\nb")
    assert [line["status"] for line in lines[1:]] == ["completed", 200, "failed", 400]
    assert "a-secret" not in log


@pytest.fixture
def collector():
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                spans.extend(resource.scope_spans[0].spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


def test_spans_join_the_callers_trace(upstream, collector, tmp_path):
    (model, url), (endpoint, spans) = upstream, collector
    model.replies(call("set_lamp", **LAMP))
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}

    with serve("--upstream", url, "--store", tmp_path / "store.db", env=variables) as served:
        parent = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
        served.client.ask(tools=TOOLS, extra_headers=parent)

    root, chat, tool = spans
    assert [span.name for span in spans] == [
        "invoke_agent",
        "chat scripted",
        "execute_tool set_lamp",
    ]
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    assert chat.parent_span_id == tool.parent_span_id == root.span_id
    attributes = {one.key: one.value for one in chat.attributes}
    assert attributes["gen_ai.usage.input_tokens"].int_value == 10
    assert '"den"' not in str(spans)
