"""Bounds on a request, and on a client that does not read."""

import gzip
import json
import socket
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.chunks import delta, finish
from support.http import request
from support.processes import eventually

from callwright.errors import InvalidRequest
from callwright.protocol import bounds
from callwright.testing import Chunks

TRICKY = st.text('[]{}",\\a\n')
JSON = st.recursive(
    TRICKY | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner)
)


def depth_of(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


@given(JSON, st.integers(1, 50))
def test_depth_is_exact_whatever_the_strings_hold(value, slice_bytes):
    text, depth = json.dumps([value]).encode(), depth_of([value])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bounds, "_SLICE_BYTES", slice_bytes)
        bounds.check_bounds(text, depth, 10**6)
        with pytest.raises(InvalidRequest):
            bounds.check_bounds(text, depth - 1, 10**6)


def body(extra):
    return b'{"model": "m", "input": "Hi", "extra": %b}' % extra


@pytest.mark.parametrize(
    ("sent", "headers", "status"),
    [
        (body(b"[" * 199 + b"]" * 199), {}, 200),
        (body(b"[" * 200 + b"]" * 200), {}, 400),
        (body(b"[" + b"0," * 5000 + b"0]"), {}, 413),
        (body(b'"%b"' % (b"[," * 5000)), {}, 200),
        (body(b'"%b"' % (b"a" * 20_000)), {}, 413),
        (gzip.compress(body(b'"%b"' % (b"a" * 10**7))), {"Content-Encoding": "gzip"}, 413),
    ],
    ids=["deep", "too deep", "too many values", "marks in text", "too large", "large unpacked"],
)
def test_bounds_on_the_body(start, sent, headers, status):
    model, client = start(limits={"request_bytes": 20_000, "json_values": 1000})
    model.always("Hi")

    assert request(f"{client.sdk.base_url}responses", sent, headers)[0] == status


@pytest.mark.skipif(sys.platform != "linux", reason="the kernel drops the connection")
def test_a_client_that_reads_nothing_holds_the_model_back_and_is_dropped(start):
    model, client = start(limits={"stalled_client_seconds": 0.5})
    model.replies(Chunks(*[delta(content="word " * 10_000)] * 2000, finish()))
    sent = b'{"model": "m", "input": "Hi", "stream": true}'

    with socket.create_connection(("127.0.0.1", client.sdk.base_url.port)) as stalled:
        head = b"POST /v1/responses HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
        stalled.sendall(head % len(sent) + sent)

        assert eventually(lambda: model.requests)[0].hung_up.wait(20)
