"""Whatever ends a run, its error has items from which another goes on, with no effect repeated."""

import asyncio
import os
import pickle
import sqlite3

import openai
import pytest
from support.runs import results_seen, stock, stored
from support.shop import mcp, trusted

from callwright import RunError, arun, run, tool
from callwright.testing import HttpError, Reply, call, program

DOWN = HttpError(503, {"error": {"message": "Down."}}, {"Retry-After": "100"})


def test_an_http_error_after_an_effect(ask, model, refund):
    model.replies(call("refund", order=7))
    model.always(DOWN)

    with pytest.raises(openai.InternalServerError) as down:
        ask(tools=[refund], confirm=lambda one: True)
    model.always("Done.")

    assert ask(stored(down.value.items), tools=[refund], confirm="pause").answer == "Done."
    assert (refund.orders, results_seen(model)) == ([7], ["Refunded."])


def test_the_end_of_max_requests_within_a_program(ask, model, refund):
    model.replies(program("for (const order of [1, 2, 3]) await tools.refund({order})"), "Done.")
    options = {"tools": [refund], "confirm": lambda one: True, "max_requests": 2}

    with pytest.raises(RunError, match="max_requests") as ended:
        ask(**options)
    items = pickle.loads(pickle.dumps(ended.value)).items

    assert [ask(items, **options).answer for _ in range(2)] == ["Done.", "Done."]
    assert refund.orders == [1, 2, 3]


def test_a_response_that_fails_after_an_mcp_call(ask, model, shop):
    model.replies(call("mcp__shop__ship", order=7))
    model.always(DOWN)

    with pytest.raises(RunError, match="The response is failed") as failed:
        ask(tools=[trusted(shop.url)])
    model.always("Done.")

    assert ask(failed.value.items, tools=[trusted(shop.url)]).answer == "Done."
    assert (len(shop.calls), results_seen(model)) == (1, ["shipped"])


def test_a_response_that_is_lost_after_an_mcp_call(ask, server, model, shop):
    model.replies(call("mcp__shop__wait", seconds=2), "Done.")
    tools = [trusted(shop.url)]

    with pytest.raises(openai.APITimeoutError) as lost:
        run("Wait.", tools=tools, client=server.client, timeout=1)

    result = ask(stored(lost.value.items), tools=tools)

    assert (result.answer, result.items[0]) == ("Done.", {"role": "user", "content": "Wait."})
    assert (len(shop.calls), results_seen(model)) == (1, ["wait is done"])


def test_the_same_question_again_is_no_retry(ask, model, shop):
    model.replies(*[call("mcp__shop__ship", order=7), "Done."] * 2)

    for _ in range(2):
        ask(tools=[trusted(shop.url)])

    assert len(shop.calls) == 2


def test_an_answer_that_was_cut_off_is_written_anew(ask, model):
    model.replies(call("stock", sku="tea"), Reply("We ha", finish_reason="length"), "We have 42.")

    with pytest.raises(RunError, match="max_output_tokens") as cut:
        ask(tools=[stock])

    assert ask(cut.value.items, tools=[stock]).answer == "We have 42."
    assert model.requests[-1].last_message == "42"


def test_an_mcp_approval_that_nobody_could_give(ask, model, shop):
    model.replies(call("mcp__shop__ship", order=7), "Done.")

    with pytest.raises(RunError, match="confirm=") as stuck:
        ask(tools=[mcp(shop.url)])

    assert ask(stuck.value.items, tools=[mcp(shop.url)], confirm=lambda one: True).answer == "Done."
    assert shop.calls == [("ship", {"order": 7})]


def test_a_fault_of_the_callback(ask, model, refund):
    model.replies(call("refund", order=1), call("refund", order=2), "Done.")

    with pytest.raises(KeyError) as fault:
        ask(tools=[refund], confirm=lambda one: {1: True}[one.arguments["order"]])

    assert ask(fault.value.items, tools=[refund], confirm=lambda one: True).answer == "Done."
    assert refund.orders == [1, 2]


def test_an_interruption_within_a_round(server, model):
    sent = []

    def send(number: int):
        sent.append(number)
        if number == 1:
            raise KeyboardInterrupt
        return number

    model.replies([call("send", number=number) for number in range(3)], "Done.")
    options = {"tools": [send], "client": server.client, "concurrency": 1}

    with pytest.raises(KeyboardInterrupt) as stop:
        run("Send.", **options)
    run(stop.value.items, **options)

    before, interrupted, after = results_seen(model)
    assert (sent, before, after) == ([0, 1, 2], "0", "2")
    assert "outcome is unknown" in interrupted


def test_a_cancelled_run(server, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    model.replies([call("quick"), call("slow")], "Done.")

    async def main():
        async def quick():
            return "quick"

        async def slow():
            limit.reschedule(asyncio.get_running_loop().time() + 0.05)
            await asyncio.sleep(60)

        with pytest.raises(TimeoutError) as late:
            async with asyncio.timeout(None) as limit:
                await arun("Hello", tools=[quick, slow])
        return await arun(late.value.__cause__.items, tools=[quick, slow])

    assert asyncio.run(main()).answer == "Done."
    assert results_seen(model)[0] == "quick"
    assert "outcome is unknown" in results_seen(model)[1]


def test_a_cancelled_resume_is_taken_up_by_the_next(server, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    model.replies(call("refund"), "Please check.")
    begun = asyncio.Event()

    @tool(confirm=True)
    async def refund():
        assert not begun.is_set()
        begun.set()
        await asyncio.sleep(60)

    async def main():
        paused = await arun("Refund.", tools=[refund], confirm="pause")
        options = {"tools": [refund], "decisions": {paused.pending[0].id: True}}
        task = asyncio.create_task(arun(paused.items, **options))
        await begun.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError) as stop:
            await task
        return await asyncio.gather(
            arun(stop.value.items, **options), arun(paused.items, **options)
        )

    assert [one.answer for one in asyncio.run(main())] == ["Please check."] * 2
    assert "outcome is unknown" in results_seen(model)[0]


def test_rows_and_cursors_are_sent_as_json(ask, model):
    def rows():
        database = sqlite3.connect(":memory:")
        database.row_factory = sqlite3.Row
        return database.execute("SELECT 7 AS id, 'tea' AS product")

    def row() -> sqlite3.Row:
        return rows().fetchone()

    model.replies([call("row"), call("rows")], "Done.")

    ask(tools=[row, rows])

    assert results_seen(model) == ['{"id":7,"product":"tea"}', '[{"id":7,"product":"tea"}]']


def test_an_undecodable_file_name_spoils_no_history(ask, model):
    name = os.fsdecode(b"caf\xe9")

    def find():
        return name

    def lose():
        raise LookupError(name)

    model.replies([call("find"), call("lose")], "Done.")

    ask(tools=[find, lose])

    assert results_seen(model) == ["caf\ufffd", '{"error":"LookupError: caf\ufffd"}']
