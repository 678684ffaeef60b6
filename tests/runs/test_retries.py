"""A retry goes on from what the first try did. No MCP call runs twice."""

import asyncio
import json
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from unittest.mock import patch

import openai
import pytest
from support.client import Client
from support.keys import keys
from support.processes import eventually, run, serve
from support.shop import decision, mcp, trusted
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, for_programs, user

from callwright.protocol.ids import response_id_in
from callwright.testing import Chunks, HttpError, call, program, reasoning

SHIP = call("mcp__shop__ship", order=7)
SHIPPED = [("ship", {"order": 7})]
TWO_ORDERS = program("""
    const first = await tools.mcp__shop__ship({order: 7});
    return [first, await tools.mcp__shop__ship({order: 8})].join();
""")
STALL = Chunks(60.0)
DOWN = HttpError(500, {"error": {"message": "down"}}, {"Retry-After": "0"})
RETRY = {"x-stainless-retry-count": "1"}
KEY = {"Idempotency-Key": "order-7"}


def shipping(asked):
    """A model that ships whenever it has no result yet."""
    return f"It is {asked.last_message}." if asked.messages[-1]["role"] == "tool" else SHIP


@contextmanager
def sent(client, headers=None, **fields):
    """A request whose client hangs up at the end of the block."""
    url, body = client.sdk.base_url, {"model": "scripted", "input": "Hello"} | fields
    with closing(HTTPConnection(url.host, url.port)) as connection:
        body["stream"] = client.stream
        connection.request("POST", f"{url.path}responses", json.dumps(body), headers or {})
        yield


def hang_up_on_the_answer(model, client, first_reply, headers=None, **fields):
    goal = len(model.requests) + len(first_reply) + 1
    model.replies(*first_reply, STALL)
    with sent(client, headers, **fields):
        eventually(lambda: len(model.requests) == goal)


@contextmanager
def results_held(shop, after=0):
    """The shop makes its calls, but answers only the first few until the block ends."""
    is_open = threading.Event()

    async def intercept(inner, scope, receive, send):
        async def held(message):
            while len(shop.calls) > after and not is_open.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            await send(message)

        await inner(scope, receive, held)

    shop.intercept = intercept
    try:
        yield
    finally:
        is_open.set()


def kinds_in(client, conversation):
    return [one.type for one in client.sdk.conversations.items.list(conversation, order="asc")]


@pytest.fixture
def own(request):
    """Tests share a server, and must not be retries of each other."""
    return {"metadata": {"test": request.node.name[-500:]}}


@pytest.fixture
def key(request):
    return {"Idempotency-Key": request.node.name}


@pytest.mark.each_database
@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("by", ["count", "key"])
def test_a_retry_goes_on_after_the_call(model, client, shop, own, key, stored, by):
    fields = own | {"tools": [trusted(shop.url)], "store": stored}
    first, again = ({}, RETRY) if by == "count" else (key, key)
    hang_up_on_the_answer(model, client, [[reasoning("Easy."), "At once.", SHIP]], first, **fields)
    hang_up_on_the_answer(model, client, [], again, **fields)
    model.always(shipping)

    answer, repeated = (client.ask(extra_headers=again, **fields) for _ in range(2))

    assert answer.kinds == ["mcp_list_tools", "reasoning", "message", "mcp_call", "message"]
    assert (answer.text, shop.calls) == ("At once.It is shipped.", SHIPPED)
    assert (repeated.id, repeated.items, repeated.usage) == (answer.id, answer.items, answer.usage)
    assert "".join(repeated.deltas()) == answer.text * client.stream
    assert (len(model.requests), answer.usage.output_tokens) == (4, 10)
    if stored:
        assert client.sdk.responses.retrieve(answer.id).output == answer.output


def test_the_sdk_retries_after_its_time_out(model, plain, shop, own):
    model.replies(SHIP, STALL)
    model.always(shipping)
    impatient = Client(plain.sdk.with_options(timeout=2, max_retries=5))

    assert impatient.ask(tools=[trusted(shop.url)], **own).text == "It is shipped."
    assert shop.calls == SHIPPED


@pytest.mark.each_database
@pytest.mark.parametrize("stored", [True, False])
def test_a_call_outlasts_a_client_that_hangs_up(model, client, shop, own, stored):
    tools = [PROGRAMS, for_programs(trusted(shop.url))]
    fields = own | {"tools": tools, "store": stored}
    model.replies(TWO_ORDERS)
    model.always(shipping)

    with ThreadPoolExecutor() as pool, results_held(shop):
        with sent(client, **fields):
            eventually(lambda: shop.calls)
        retry = pool.submit(client.ask, extra_headers=RETRY, **fields)
        client.sdk.models.list()

    assert retry.result().text == "It is shipped,shipped."
    assert [given["order"] for _, given in shop.calls] == [7, 8]


@pytest.mark.each_database
def test_a_call_that_ends_late_brings_back_no_deleted_item(model, plain, shop, own):
    model.replies(["At once.", SHIP])
    chat, sdk = plain.sdk.conversations.create().id, plain.sdk

    def deleted(item):
        with suppress(openai.BadRequestError):  # The response is still being written.
            return sdk.conversations.items.delete(item.id, conversation_id=chat)

    with results_held(shop):
        with sent(plain, tools=[trusted(shop.url)], conversation=chat, **own):
            eventually(lambda: shop.calls)
        words = sdk.conversations.items.list(chat).data[1]
        eventually(lambda: deleted(words))

    response_id = response_id_in(words.id)
    eventually(lambda: sdk.responses.retrieve(response_id).output[-1].output == "shipped")
    assert (words.content[0].text, sdk.responses.retrieve(response_id).output_text) == (
        "At once.",
        "",
    )


@pytest.mark.each_database
def test_tries_at_once_on_two_replicas_get_one_response(start, store, shop):
    replicas = [start(store=store, allow_mcp=["127.0.0.1"]) for _ in range(2)]

    def ask(replica):
        replica[0].always(shipping)
        return replica[1].ask(tools=[trusted(shop.url)], store=False, extra_headers=KEY)

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(ask, replicas * 3))

    assert {(one.id, one.text) for one in answers} == {(answers[0].id, "It is shipped.")}
    assert shop.calls == SHIPPED


def test_identical_requests_are_no_retries_of_each_other(model, plain, shop, own):
    fields = own | {"tools": [trusted(shop.url)]}
    model.always(shipping)
    first, second = plain.ask(**fields), plain.ask(**fields)
    model.replies(*[DOWN] * 6)
    while len(model.requests) < 10:
        with pytest.raises(openai.InternalServerError):
            plain.ask(**fields)

    third = plain.ask(extra_headers=RETRY, **fields)

    assert (len({first.id, second.id, third.id}), len(shop.calls)) == (3, 3)


def test_each_of_two_identical_requests_has_its_own_retry(model, plain, shop, own):
    fields = own | {"tools": [trusted(shop.url)]}
    model.replies(SHIP, STALL, SHIP, STALL)
    model.always(shipping)
    with sent(plain, **fields):
        eventually(lambda: len(model.requests) == 2)
        with sent(plain, **fields):
            eventually(lambda: len(model.requests) == 4)

    ids = {plain.ask(extra_headers=RETRY, **fields).id for _ in range(2)}

    assert (len(ids), len(shop.calls)) == (2, 2)


def test_a_retry_after_a_429_continues_no_older_request(start, store, shop):
    limited, other = (
        keys(store, "create", name, "--tenant", "t", *flags).strip()
        for name, flags in [("a", ["--requests-per-minute", "1"]), ("b", [])]
    )
    model, anonymous = start(store=store, allow_mcp=["127.0.0.1"])
    model.always(shipping)
    client, tools = Client(anonymous.sdk.with_options(api_key=limited)), [trusted(shop.url)]
    client.ask(tools=tools)
    with pytest.raises(openai.RateLimitError):
        client.ask(tools=tools)

    Client(anonymous.sdk.with_options(api_key=other)).ask(tools=tools, extra_headers=RETRY)

    assert len(shop.calls) == 2


def test_tenants_share_no_key(start, store, shop):
    secrets = [keys(store, "create", name).strip() for name in ("a", "b")]
    model, anonymous = start(store=store, allow_mcp=["127.0.0.1"])
    model.always(shipping)

    for secret in secrets:
        client = Client(anonymous.sdk.with_options(api_key=secret))
        client.ask(tools=[trusted(shop.url)], extra_headers=KEY)

    assert len(shop.calls) == 2


@pytest.mark.parametrize("change", [{"input": "Other"}, {"temperature": 0}, {"store": False}])
def test_a_key_is_for_one_body(model, plain, shop, key, change):
    fields = {"tools": [trusted(shop.url)], "extra_headers": key}
    model.always(shipping)
    with pytest.raises(openai.BadRequestError, match="not found"):
        plain.ask(previous_response_id="resp_0", **fields)  # A refusal does not use it up.
    first = plain.ask(**fields)

    with pytest.raises(openai.BadRequestError, match="used with another body"):
        plain.ask(**fields, **change)

    assert (plain.ask(**fields).id, shop.calls) == (first.id, SHIPPED)


def test_a_retry_goes_on_from_a_failed_response(model, plain, shop, key):
    fields = {"tools": [trusted(shop.url)], "extra_headers": key, "max_tool_calls": 1}
    model.replies(SHIP)
    model.always(DOWN)
    assert plain.ask(tool_choice="required", **fields).status == "failed"
    model.always(shipping)

    assert plain.ask(tool_choice="required", **fields).text == "It is shipped."
    assert (shop.calls, model.requests[-1].tools) == (SHIPPED, {})


def test_a_retry_does_not_store_what_was_deleted(model, plain, shop, key):
    model.always(shipping)
    first = plain.ask(tools=[trusted(shop.url)], extra_headers=key)
    plain.sdk.responses.delete(first.id)

    plain.ask(tools=[trusted(shop.url)], extra_headers=key)

    with pytest.raises(openai.NotFoundError):
        plain.sdk.responses.retrieve(first.id)
    assert shop.calls == SHIPPED


def test_a_background_stream_begins_anew_after_a_failure(model, streaming, shop, key):
    fields = {"tools": [trusted(shop.url)], "background": True, "extra_headers": key}
    model.replies(["At once.", SHIP])
    model.always(DOWN)
    first = streaming.ask(**fields)
    model.always(shipping)

    second = streaming.ask(**fields)

    assert (first.status, second.id, second.text) == ("failed", first.id, "At once.It is shipped.")
    assert shop.calls == SHIPPED


def test_a_retry_gets_the_rest_of_a_round(model, client, shop, own):
    search = [SAVE_NOTE | {"defer_loading": True}, {"type": "tool_search"}]
    fields = own | {"tools": [trusted(shop.url), mcp(shop.url, "depot"), SET_LAMP, *search]}
    rest = call("search_tools", query="note"), call("mcp__depot__ship", order=8)
    model.replies([SHIP, *rest, call("set_lamp", **LAMP)])
    with results_held(shop), sent(client, **fields):
        eventually(lambda: shop.calls)

    answer = client.ask(extra_headers=RETRY, **fields)

    searched = ["tool_search_call", "tool_search_output"]
    assert answer.kinds[2:] == ["mcp_call", *searched, "mcp_approval_request", "function_call"]
    assert (answer.output[2].output, shop.calls, len(model.requests)) == ("shipped", SHIPPED, 1)


@pytest.mark.parametrize("change", [{}, {"instructions": "Be brief."}, {"store": True}])
def test_a_used_approval_goes_on(model, client, shop, own, change):
    rules = {"never": {"tool_names": ["find"]}}
    tools = [PROGRAMS, for_programs(mcp(shop.url, require_approval=rules))]
    code = "return await tools.mcp__shop__ship({order: 7}) + await tools.mcp__shop__find({sku: ''})"
    model.replies(program(code))
    first = client.ask(tools=tools, store=False)
    history = [user("Hello"), *first.items, decision(first.output[-1])]
    fields = own | {"input": history, "tools": tools, "store": False}
    hang_up_on_the_answer(model, client, [], **fields)
    model.always(shipping)

    answer = client.ask(**fields | change)

    assert answer.text == 'It is shipped{"rows":[7]}.'
    assert [name for name, _ in shop.calls] == ["ship", "find"]


@pytest.mark.each_database
@pytest.mark.parametrize("during", ["call", "answer"])
def test_a_conversation_gets_each_item_once(model, client, shop, during):
    conversation = client.sdk.conversations.create().id
    fields = {"tools": [trusted(shop.url)], "conversation": conversation}
    if during == "answer":
        hang_up_on_the_answer(model, client, [SHIP], **fields)
    else:
        model.replies(SHIP)
        with results_held(shop), sent(client, **fields):
            eventually(lambda: shop.calls)
    model.always(shipping)

    texts = [client.ask(extra_headers=RETRY, **fields).text for _ in range(2)]

    assert (texts, shop.calls) == (["It is shipped."] * 2, SHIPPED)
    assert kinds_in(client, conversation) == ["message", "mcp_list_tools", "mcp_call", "message"]
    assert [one["role"] for one in model.requests[-1].messages] == ["user", "assistant", "tool"]


@pytest.mark.each_database
def test_a_conversation_gets_a_result_that_came_after_its_client_left(model, streaming, shop):
    conversation = streaming.sdk.conversations.create().id
    model.replies(SHIP)
    with results_held(shop):
        fields = {"tools": [trusted(shop.url)], "conversation": conversation}
        with streaming.sdk.responses.create(model="m", input="Go", stream=True, **fields) as events:
            response_id = next(events).response.id
            eventually(lambda: shop.calls)
        eventually(lambda: streaming.sdk.conversations.items.list(conversation).data[0].error)

    eventually(lambda: streaming.sdk.conversations.items.list(conversation).data[0].output)
    assert streaming.sdk.responses.retrieve(response_id).output[-1].output == "shipped"


@pytest.mark.each_database
@pytest.mark.parametrize("stream", [False, True])
def test_a_retry_finds_its_background_response(model, plain, shop, key, stream):
    fields = {"tools": [trusted(shop.url)], "background": True, "extra_headers": key}
    model.always(shipping)

    def create():
        reply = plain.sdk.responses.create(model="m", input="Go", stream=stream, **fields)
        if not stream:
            return reply.id
        with reply:
            return next(reply).response.id

    with results_held(shop):
        first, second = create(), create()
    eventually(lambda: plain.sdk.responses.retrieve(first).status == "completed")

    assert (second, create(), shop.calls) == (first, first, SHIPPED)


@pytest.mark.each_database
def test_after_a_kill(upstream, store, shop, tmp_path):
    """Four responses at once, since a dead server's leases take a while to run out."""
    (model, url), config, trail = upstream, tmp_path / "config.toml", tmp_path / "audit.jsonl"
    config.write_text(f"[audit]\nfile = {json.dumps(str(trail))}")
    flags = ("--upstream", url, "--store", store, "--allow-mcp", "127.0.0.1", "--config", config)
    with serve(*flags) as dying, serve(*flags) as other, ExitStack() as stack:
        talks = [other.client.sdk.conversations.create().id for _ in range(2)]
        left, retried = ({"tools": [trusted(shop.url)], "conversation": one} for one in talks)
        waiting = {"tools": [trusted(shop.url)], "background": True}
        for fields, headers in [(left, {}), (retried, {}), (waiting, KEY)]:
            goal = len(model.requests) + 2
            model.replies(SHIP, STALL)
            stack.enter_context(sent(dying.client, headers, **fields))
            eventually(lambda goal=goal: len(model.requests) == goal)
        model.replies(call("mcp__shop__wait", seconds=60))
        asked = dying.client.ask(tools=[mcp(shop.url)], store=False)
        history = [user("Hello"), *asked.items, decision(asked.output[-1])]
        approved = {"input": history, "tools": [mcp(shop.url)], "store": False}
        stack.enter_context(sent(dying.client, **approved))
        eventually(lambda: len(shop.calls) == 4)
        dying.kill()
        model.always(shipping)
        client = other.client

        resumed = client.ask(extra_headers=KEY, **waiting).id
        assert "outcome is unknown" in client.ask(**approved).text
        assert client.ask(extra_headers=RETRY, **retried).text == "It is shipped."
        eventually(lambda: client.sdk.responses.retrieve(resumed).output_text == "It is shipped.")
        assert client.sdk.conversations.items.list(talks[0]).data[0].output == "shipped"
        assert kinds_in(client, talks[1]) == ["message", "mcp_list_tools", "mcp_call", "message"]

    outcomes = [json.loads(line)["outcome"] for line in trail.read_text().splitlines()]
    assert outcomes == [*["started", "ok"] * 3, "awaiting_approval", "started", "unknown"]
    assert len(shop.calls) == 4


def test_a_retry_goes_on_in_a_copy_of_the_store(start, store, cluster, shop):
    copy, fields = cluster.new_database(), {"tools": [trusted(shop.url)], "extra_headers": KEY}
    model, client = start(store=store, allow_mcp=["127.0.0.1"])
    model.always(shipping)
    first = client.ask(store=False, **fields)
    assert run("copy-store", store, copy).returncode == 0

    _, client = start(store=copy, allow_mcp=["127.0.0.1"])

    assert (client.ask(store=False, **fields).items, shop.calls) == (first.items, SHIPPED)


def test_nothing_readable_is_kept_and_it_expires(start, store, shop, tmp_path):
    def kept():
        with closing(sqlite3.connect(store)) as connection:
            return connection.execute("SELECT count(*) FROM lockers").fetchone()[0]

    trail = tmp_path / "audit.jsonl"
    model, client = start(store=store, allow_mcp=["127.0.0.1"], audit={"file": str(trail)})
    model.replies("Hi.", call("mcp__shop__ship", order=7_654_321))
    model.always(shipping)
    client.ask(store=False, extra_headers=KEY)
    assert kept() == 0
    fields = {"tools": [mcp(shop.url)], "store": False}
    first = client.ask("A private matter", extra_headers=KEY, **fields)
    history = [user("A private matter"), *first.items]
    client.ask([*history, decision(first.output[-1])], **fields)

    files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    words = ["private", "shipped", "7654321", "order-7", first.output[-1].id]
    assert (kept() > 0, [word for word in words if word.encode() in files]) == (True, [])

    tomorrow = time.time() + 86_401
    with patch("callwright.store.lockers.time") as clock:
        clock.time.return_value = tomorrow
        start(store=store)
        eventually(lambda: kept() == 0)
    late = client.ask([*history, decision(first.output[-1])], **fields)
    client.ask([*history, decision(first.output[-1], False)], **fields)

    assert ("used before" in late.text, len(shop.calls)) == (True, 1)
    assert "not_run" not in trail.read_text()
