"""`run` against the real server. Every test that takes `ask` also runs async and streamed."""

import asyncio
import contextvars
import json
import threading
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import openai
import pydantic
import pytest
from support.runs import results_seen, stock
from support.shop import mcp

from callwright import Call, Refused, RunError, arun, run, serve, tool
from callwright.errors import SetupError
from callwright.testing import Reply, call, program, refusal


def test_a_call_and_its_answer(ask, model):
    model.replies(call("stock", sku="tea"), "We have 42.", "Yes.")

    result = ask("Any tea?", tools=[stock], instructions="Be brief.")

    assert result.answer == str(result) == "We have 42."
    assert results_seen(model) == ["42"]
    assert len(result.responses) == 2
    assert all(asked.messages[0]["content"] == "Be brief." for asked in model.requests)

    assert ask([*result.items, {"role": "user", "content": "Sure?"}]).answer == "Yes."
    assert results_seen(model) == ["42"]


@pytest.mark.parametrize("store", [True, False])
def test_a_program_in_which_an_exception_throws(ask, model, store):
    code = """
        const tea = await tools.stock({sku: "tea"});
        try { await tools.stock({sku: "gold"}) } catch (error) { return [tea + 1, error.message] }
    """
    model.replies(["Let me look.", program(code)], "Done.")

    result = ask(tools=[tool(stock, allowed_callers=["programmatic"])], store=store)

    assert result.answer == "Done."
    units, problem = json.loads(results_seen(model)[0])
    assert units == 43
    assert "KeyError: 'gold'" in problem


def test_only_the_last_message_is_the_answer(ask, model):
    model.replies(["Let me add.", program("return 1 + 1")], "Two.")

    assert ask(tools=[{"type": "programmatic_tool_calling"}]).answer == "Two."


def test_faults_go_to_the_model_and_the_other_calls_still_run(ask, model, caplog):
    def book(on: date): ...
    def leak():
        return object()

    calls = [call("stock", sku="gold"), call("leak"), call("stock", sku="rice")]
    model.replies([*calls, call("book", on="2026-04-02")], "Sorry.")
    booking = tool(book)
    booking.parse = tool(stock).parse  # As if the server had let wrong arguments through.

    ask(tools=[stock, leak, booking])

    missing, leaked, rice, invalid = results_seen(model)
    assert json.loads(missing) == {"error": "KeyError: 'gold'"}
    assert "The tool ran, but" in leaked
    assert rice == "7"
    assert "sku: Field required" in invalid
    assert "KeyError" in caplog.text


def test_the_calls_of_a_round_run_side_by_side_in_the_callers_context(ask, model):
    barrier, user = threading.Barrier(4, timeout=20), contextvars.ContextVar("user")

    def blocking(number: int):
        barrier.wait()
        return f"{user.get()} {number}"

    async def waiting(number: int):
        return await asyncio.to_thread(blocking, number)

    names = ["blocking", "waiting"] * 2
    model.replies([call(name, number=number) for number, name in enumerate(names)], "Done.")
    user.set("guest")

    ask(tools=[blocking, waiting])

    assert results_seen(model) == [f"guest {number}" for number in range(4)]


def test_without_concurrency_calls_run_in_order_in_the_calling_thread(server, model):
    seen = []

    def note(number: int):
        seen.append((number, threading.current_thread()))

    model.replies([call("note", number=number) for number in range(3)], "Done.")

    run("Hello", tools=[note], client=server.client, concurrency=1)

    assert seen == [(number, threading.current_thread()) for number in range(3)]


def test_run_works_under_an_event_loop_as_in_a_notebook(server, model):
    async def ping():
        return "pong"

    async def cell():
        run("Hello", tools=[ping], client=server.client)

    model.replies(call("ping"), "Done.")
    asyncio.run(cell())

    assert results_seen(model) == ["pong"]


def test_only_a_confirmed_call_runs(ask, model, refund):
    asked = []

    def confirm(one):
        asked.append(str(one))
        return one.arguments["order"] == 1

    direct = [call("refund", order=1), call("stock", sku="tea"), call("refund", order=2)]
    model.replies(direct, program("await tools.refund({order: 3})"), "Done.")

    ask(tools=[refund, stock], confirm=confirm)

    assert asked == ["refund(order=1)", "refund(order=2)", "refund(order=3)"]
    assert refund.orders == [1]
    assert ["denied" in seen for seen in results_seen(model)] == [False, False, True, True]


def test_no_callback_or_a_vague_one_confirms_nothing(ask, model, refund):
    model.always(call("refund", order=1))

    with pytest.raises(ValueError, match="confirm="):
        ask(tools=[refund])
    with pytest.raises(TypeError, match="True or False"):
        ask(tools=[refund], confirm=lambda one: "n")

    assert refund.orders == []


def test_an_async_callback_decides_on_mcp_calls(server, model, shop):
    async def confirm(one):
        return one == Call("ship", {"order": 7}, server="shop")

    async def main():
        async with openai.AsyncOpenAI(base_url=server.base_url, api_key="unused") as client:
            return await arun("Ship.", tools=[mcp(shop.url)], confirm=confirm, client=client)

    model.replies([call("mcp__shop__ship", order=7), call("mcp__shop__ship", order=8)], "Done.")

    assert asyncio.run(main()).answer == "Done."
    assert shop.calls == [("ship", {"order": 7})]


def test_deferred_tools_bring_the_search(ask, model):
    model.replies(call("search_tools", query="units"), call("stock", sku="tea"), "42.")

    ask(tools=[tool(stock, defer_loading=True)])

    assert results_seen(model)[-1] == "42"


@dataclass
class Delivery:
    on: date


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (Delivery, '{"on": "2026-04-02"}', Delivery(date(2026, 4, 2))),
        (list[Delivery], '{"value": [{"on": "2026-04-02"}]}', [Delivery(date(2026, 4, 2))]),
        (Decimal, '{"value": "0.10"}', Decimal("0.10")),
        (bool, '{"value": false}', False),
    ],
)
def test_a_typed_answer(ask, model, kind, text, value):
    model.replies(call("stock", sku="tea"), text)

    assert ask(tools=[stock], answer=kind).answer == value


def test_an_answer_that_a_validator_rejects_is_asked_for_again(ask, model):
    class Pair(pydantic.BaseModel):
        low: int
        high: int

        @pydantic.model_validator(mode="after")
        def ordered(self):
            assert self.low < self.high, "low must be lower"
            return self

    model.replies('{"low": 2, "high": 1}', '{"low": 1, "high": 2}')

    assert ask(answer=Pair).answer == Pair(low=1, high=2)
    assert "low must be lower" in model.requests[-1].last_message


def test_a_forced_choice_binds_only_the_first_request(ask, model):
    model.replies("No.", call("stock", sku="tea"), "42.")

    assert ask(tools=[stock], tool_choice="required").answer == "42."


def test_a_refusal_and_a_cut_are_errors_that_keep_the_history(ask, model):
    model.replies(
        call("stock", sku="tea"), refusal("I cannot."), Reply("W", finish_reason="length")
    )

    with pytest.raises(Refused, match="I cannot") as refused:
        ask(tools=[stock], answer=Delivery)
    with pytest.raises(RunError, match="incomplete: max_output_tokens"):
        ask()

    assert refused.value.items[2]["output"] == "42"


def test_requests_are_bounded_and_no_call_runs_in_vain(ask, model, refund):
    model.always(call("refund", order=1))

    with pytest.raises(RunError, match="3 requests"):
        ask(tools=[refund], confirm=lambda one: True, max_requests=3)

    assert (len(model.requests), refund.orders) == (3, [1, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tools": [stock, stock]}, "Two tools"),
        ({"tools": [tool(stock).definition]}, "function itself"),
        ({"stream": True}, "`stream`"),
    ],
)
def test_a_mistake_is_told_before_any_request(ask, model, options, message):
    with pytest.raises(ValueError, match=message):
        ask(**options)


def test_serve_runs_a_server_for_the_block(upstream, tmp_path):
    model, url = upstream
    model.metadata["/v1/models"] = {"data": [{"id": "small"}, {"id": "large"}]}
    model.always("Hi.")

    with serve(url, model="small", store=tmp_path / "kept.db") as client:
        [response] = run("Hello", client=client).responses
    with serve(url, store=tmp_path / "kept.db") as client:
        assert client.responses.retrieve(response.id).model == "small"
        with pytest.raises(ValueError, match="small, large"):
            run("Hello", client=client)

    with pytest.raises(SetupError, match="limts"), serve(url, limts={}):
        pass


@pytest.mark.parametrize("text", ["42", "false", "None", '"quoted"'])
def test_text_stays_text_in_a_kept_program(start, monkeypatch, text):
    def label() -> str:
        return text

    model, client = start(upstream={"programs": "offered"})
    monkeypatch.setenv("OPENAI_BASE_URL", str(client.sdk.base_url))
    model.replies(program("return [await tools.label()]"), call("label"), "Done.")

    run("Hello", tools=[label])

    assert results_seen(model) == [json.dumps([text]), text]
