"""Embeddings are passed on, under the same keys and routes."""

import openai
import pytest
from support.http import request
from support.keys import holder

from callwright.testing import HttpError


def vectors(asked):
    data = [{"object": "embedding", "index": 0, "embedding": [0.25, -1.0]}]
    usage = {"prompt_tokens": 7, "total_tokens": 7}
    return {"object": "list", "model": asked["model"], "data": data, "usage": usage, "got": asked}


def test_the_request_goes_to_the_routed_model_and_the_reply_comes_back(start):
    listing = {"data": [{"id": "scripted", "owned_by": "vllm"}]}
    _, client = start(
        metadata={"/v1/embeddings": vectors, "/v1/models": listing},
        models={"small": {"model": "the-real-one"}},
    )
    fields = {"input": ["tea"], "dimensions": 2, "encoding_format": "float"}
    own = {"truncate_prompt_tokens": 512}

    reply = client.sdk.embeddings.create(model="small", **fields, extra_body=own)

    assert (reply.data[0].embedding, reply.usage.prompt_tokens) == ([0.25, -1.0], 7)
    assert reply.got.pop("cache_salt")
    assert reply.got == fields | own | {"model": "the-real-one"}


def test_a_keys_rights_and_limits_hold(start, store):
    _, client = start(store=store, metadata={"/v1/embeddings": vectors})
    limits = ("--requests-per-minute", "2", "--concurrent-responses", "1", "--model", "small")
    member = holder(client, store, "search", *limits).sdk.with_options(max_retries=0)

    def status_of(sdk, model="small"):
        try:
            return sdk.embeddings.with_raw_response.create(model=model, input="tea").status_code
        except openai.APIStatusError as error:
            return error.status_code

    assert (status_of(client.sdk), status_of(member, "large")) == (401, 403)
    assert [status_of(member) for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize(
    ("reply", "fields", "status", "mention"),
    [
        (HttpError(400, {"error": "Start it with --embeddings."}), {}, 400, "--embeddings"),
        (HttpError(500, {"error": "Out of memory."}), {}, 502, "memory"),
        ({"status": "ok"}, {}, 502, "no list of embeddings"),
        (vectors, {"model": None}, 400, "'model'"),
        (vectors, {"cache_salt": "another tenant's"}, 400, "'cache_salt'"),
    ],
)
def test_a_fault_says_what_is_wrong(server, monkeypatch, reply, fields, status, mention):
    monkeypatch.setitem(server.model.metadata, "/v1/embeddings", reply)

    got, body = request(f"{server.base_url}/embeddings", {"model": "m", "input": "tea"} | fields)

    assert (got, mention in body["error"]["message"]) == (status, True)
