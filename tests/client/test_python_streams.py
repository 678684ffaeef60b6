"""`stream` and `astream`: what they tell, when, and what is left if their reader stops."""

import asyncio
import threading
import time

import pytest
from support.processes import eventually
from support.runs import results_seen, stock
from support.shop import mcp, trusted

from callwright import Call, Output, RunError, Text, astream, run, stream
from callwright.client import resumption
from callwright.store import leases
from callwright.testing import Chunks, Reply, call


@pytest.fixture(autouse=True)
def _default_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)


def test_text_calls_and_results_come_before_the_result(watch, model):
    model.replies(["I look.", call("stock", sku="tea")], call("stock", sku="gold"), "We have 42.")
    tea, gold = Call("stock", {"sku": "tea"}), Call("stock", {"sku": "gold"})

    *events, result = watch(tools=[stock])

    first, last = events[: events.index(tea)], events[events.index(gold) + 2 :]
    assert "".join(one.text for one in first) == "I look."
    assert events[len(first) : -len(last)] == [
        tea,
        Output(tea, "42", failed=False),
        gold,
        Output(gold, '{"error":"KeyError: \'gold\'"}', failed=True),
    ]
    assert "".join(one.text for one in last) == result.answer == "We have 42."


def test_mcp_calls_are_told_as_a_functions_are(watch, model, shop):
    model.replies([call("mcp__shop__ship", order=order) for order in (7, 8)], "Done.")
    shipped, denied = (Call("ship", {"order": order}, "shop") for order in (7, 8))

    events = watch(tools=[mcp(shop.url)], confirm=lambda one: one == shipped)

    assert events[:4] == [
        denied,
        Output(denied, "The user denied this call, so it was not run.", failed=True),
        shipped,
        Output(shipped, "shipped", failed=False),
    ]
    assert events[2].id == events[3].call.id


def test_text_comes_while_the_model_writes_and_closing_stops_it(model):
    role, first, *_ = Reply("Once upon a time.").streamed().steps
    model.replies(Chunks(role, first, *[0.05, first] * 1000))

    with stream("Tell a story.") as events:
        assert next(events).text.startswith("Once")

    assert model.requests[0].hung_up.wait(20)
    assert events.items == [{"role": "user", "content": "Tell a story."}]


def test_a_quick_result_does_not_wait_for_a_slow_one(model):
    seen = threading.Event()

    def slow():
        return seen.wait(20)

    model.replies([call("slow"), call("stock", sku="tea")], "Done.")

    for event in stream("Hello", tools=[slow, stock]):
        if isinstance(event, Output):
            seen.set()

    assert results_seen(model) == ["true", "42"]


def _stop_at_the_third(**options):
    with stream("Hello", **options) as events:
        for _ in range(3):
            next(events)
    return events.items


async def _astop_at_the_third(**options):
    async with astream("Hello", **options) as events:
        for _ in range(3):
            await anext(events)
    return events.items


@pytest.mark.parametrize("is_async", [False, True])
def test_closing_finishes_the_running_calls_and_leaves_the_others(model, is_async):
    sent = []

    def send(number: int):
        time.sleep(0.1)
        sent.append(number)
        return number

    model.replies([call("send", number=number) for number in range(4)], "Done.")

    if is_async:
        items = asyncio.run(_astop_at_the_third(tools=[send]))
    else:
        items = _stop_at_the_third(tools=[send])
    assert sorted(sent) == [0, 1]

    assert run(items, tools=[send]).answer == "Done."
    assert sorted(sent) == [0, 1, 2, 3]
    assert results_seen(model) == ["0", "1", "2", "3"]


def test_a_resume_whose_reader_left_is_taken_up_by_the_next(model, refund):
    model.replies(call("refund", order=7), "Done.")
    paused = run("Refund.", tools=[refund], confirm="pause")
    options = {"tools": [refund], "decisions": {paused.pending[0].id: True}}

    for event in stream(paused.items, **options):
        if isinstance(event, Output):
            break
    *events, result = stream(paused.items, **options)

    assert events == [event.call, event, Text("Done.")]
    assert (result.answer, refund.orders) == ("Done.", [7])


def test_a_second_resume_that_was_closed_still_leads_to_the_first_ones_answer(model, refund):
    model.replies(call("refund", order=7), "Done.")
    paused = run("Refund.", tools=[refund], confirm="pause")
    options = {"tools": [refund], "decisions": {paused.pending[0].id: True}}
    first = run(paused.items, **options)

    with stream(paused.items, **options) as events:
        next(events)

    assert run(events.items, **options).items == first.items


def test_a_stream_that_nobody_reads_lets_another_run_go_on(model, refund, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 2)
    monkeypatch.setattr(resumption, "_RENEWAL_SECONDS", 0.2)
    monkeypatch.setattr(resumption, "_LONGEST_WAIT_SECONDS", 20)
    mails = []

    def mail():
        mails.append("sent")

    model.replies(call("refund", order=7), call("mail"), "Done.", call("mail"))
    paused = run("Refund.", tools=[refund], confirm="pause")
    options = {"tools": [refund, mail], "decisions": {paused.pending[0].id: True}}

    with stream(paused.items, **options) as forgotten:
        assert isinstance([next(forgotten), next(forgotten)][-1], Output)
        second = run(paused.items, **options)
        with pytest.raises(RunError, match="another has gone on") as late:
            list(forgotten)

    assert run(late.value.items, **options).items == second.items
    assert (second.answer, refund.orders, mails) == ("Done.", [7], ["sent"])


def test_an_mcp_call_whose_reader_left_is_not_run_again(model, shop):
    model.replies(call("mcp__shop__wait", seconds=0.5), "Done.")

    with stream("Wait.", tools=[trusted(shop.url)]) as events:
        assert next(events) == Call("wait", {"seconds": 0.5}, "shop")
        eventually(lambda: shop.calls)

    assert run(events.items, tools=[trusted(shop.url)]).answer == "Done."
    assert (len(shop.calls), results_seen(model)) == (1, ["wait is done"])
