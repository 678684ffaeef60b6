"""Log probabilities follow their text, and a prompt can be counted."""

import asyncio
from contextlib import aclosing

import pytest
from support.chunks import delta, whole_stream
from support.tools import LAMP_TAG, SET_LAMP

from callwright.config.settings import UpstreamConfig
from callwright.errors import UpstreamError
from callwright.protocol.items import Message
from callwright.protocol.model import Function, Sampling, Text, Turn
from callwright.testing import HttpError, Reply
from callwright.upstreams.chat.upstream import ChatUpstream
from callwright.upstreams.interface import Budget, count_tokens


def using(url, act, top_logprobs=None, **settings):
    turn = Turn(
        model="m",
        history=[Message("user", "Hi")],
        functions=[Function("set_lamp", "", SET_LAMP["parameters"])],
        sampling=Sampling(top_logprobs=top_logprobs),
    )

    async def run():
        chat = ChatUpstream(UpstreamConfig(**settings), url, None)
        try:
            return await act(chat, turn)
        finally:
            await chat.close()

    return asyncio.run(run())


async def logprobs(chat, turn):
    async with aclosing(chat.generate(turn, Budget())) as batches:
        deltas = [one async for batch in batches for one in batch]
    return [each for one in deltas if isinstance(one, Text) for each in one.logprobs]


def scored(*tokens):
    others = [{"token": "x", "logprob": None}, {"token": "y", "logprob": -3}]
    content = [{"token": one, "logprob": -0.5, "top_logprobs": others} for one in tokens]
    chunk = delta(content="".join(tokens))
    chunk["choices"][0]["logprobs"] = {"content": content}
    return chunk


@pytest.mark.parametrize("at_once", [False, True])
def test_only_the_tokens_of_the_shown_text_are_reported(upstream, at_once):
    model, url = upstream
    tokens = ["<think>", "On", "</think>", "On", " [", "é. ", LAMP_TAG[:9], LAMP_TAG[9:], " Bye"]
    chunks = [scored(*tokens)] if at_once else map(scored, tokens)
    model.replies(whole_stream(*(step for one in chunks for step in (one, 0.002))))

    assert [one.token for one in using(url, logprobs, 0)] == ["On", " [", "é. ", " Bye"]


@pytest.mark.parametrize(("wanted", "others"), [(0, []), (1, [("x", -9999, [120])])])
def test_a_token_has_its_bytes_and_the_alternatives_asked_for(upstream, wanted, others):
    model, url = upstream
    model.replies(whole_stream(scored("é")))

    (one,) = using(url, logprobs, wanted)

    assert (one.logprob, one.bytes) == (-0.5, [195, 169])
    assert [(top.token, top.logprob, top.bytes) for top in one.top_logprobs] == others


def test_an_upstream_that_refuses_log_probabilities_is_asked_without(upstream):
    model, url = upstream
    model.replies(HttpError(400, {"error": "logprobs is not supported with tools + stream"}), "Hi")

    assert using(url, logprobs, 2) == []
    assert ["logprobs" in asked.body for asked in model.requests] == [True, False]


@pytest.mark.parametrize("native_tools", [True, False])
@pytest.mark.parametrize(
    ("profile", "metadata"),
    [
        ("vllm", {"/tokenize": {"count": 3}}),
        ("llamacpp", {"/apply-template": {"prompt": "Hi"}, "/tokenize": {"tokens": [1, 2, 3]}}),
    ],
)
def test_a_tokenizer_counts_without_generating(upstream, profile, metadata, native_tools):
    model, url = upstream
    model.metadata |= metadata
    settings = {"profile": profile, "overrides": {"native_tools": native_tools}}

    assert (using(url, count_tokens, **settings), model.requests) == (3, [])


@pytest.mark.parametrize("profile", ["generic", "vllm"])
def test_without_a_tokenizer_one_token_is_generated(upstream, profile):
    model, url = upstream
    model.replies(Reply("A", usage=(42, 1), finish_reason="length"))

    assert using(url, count_tokens, profile=profile) == 42
    assert model.requests[0].body["max_tokens"] == 1


def test_a_count_is_never_made_up(upstream):
    model, url = upstream
    model.replies(whole_stream(delta(content="A")))

    with pytest.raises(UpstreamError, match="how many tokens"):
        using(url, count_tokens)
