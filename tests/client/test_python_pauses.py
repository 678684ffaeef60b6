"""A run that waits for a person, and is resumed: once, twice, and in other processes."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date
from pathlib import Path

import httpx2
import openai
import pytest
from support.processes import eventually
from support.runs import desk, results_seen, stock, stored
from support.shop import mcp

from callwright import Call, Decision, run, tool
from callwright.client import resumption
from callwright.frontends.resuming import resuming_api
from callwright.server import routes
from callwright.store import leases
from callwright.testing import HttpError, call, program, scripted_server

REFUSED = HttpError(400, {"error": {"message": "Not now."}})


def yes(paused):
    return {one.id: True for one in paused.pending}


def test_a_pause_and_a_yes(ask, model, refund):
    model.replies([call("stock", sku="tea"), call("refund", order=7)], "Done.")

    paused = ask(tools=[refund, stock], confirm="pause")

    assert (paused.answer, paused.pending) == (None, [Call("refund", {"order": 7})])
    assert str(paused) == "Waiting for a decision on refund(order=7)."
    assert refund.orders == []

    result = ask(stored(paused.items), tools=[refund, stock], decisions=yes(paused))

    assert (result.answer, result.pending, refund.orders) == ("Done.", [], [7])
    assert results_seen(model) == ["42", "Refunded."]


def test_the_model_reads_the_reason_for_a_no(ask, model, refund):
    model.replies(call("refund", order=7), "Sorry.")
    paused = ask(tools=[refund], confirm="pause")

    ask(paused.items, tools=[refund], decisions={paused.pending[0].id: Decision(False, "Too old.")})

    assert refund.orders == []
    assert "denied this call, so it was not run. The reason: Too old." in results_seen(model)[0]


def test_the_state_is_plain_whatever_went_in(server, model):
    @tool(confirm=True)
    def book(on: date): ...

    model.replies("Hi.", call("book", on="2026-04-02"))
    said = server.client.responses.create(model="scripted", input="Hi").output
    input = [*said, {"role": "user", "content": ({"type": "input_text", "text": "Book."},)}]

    paused = run(input, tools=[book], confirm="pause", client=server.client)

    assert stored(paused.items) == paused.items
    assert paused.pending[0].arguments == {"on": "2026-04-02"}


def test_a_second_resume_gets_the_first_ones_result(ask, model, refund):
    model.replies(call("refund", order=7), call("stock", sku="tea"), "Done.")
    paused = ask(tools=[refund, stock], confirm="pause")

    first, second, overruled = (
        ask(stored(paused.items), tools=[refund, stock], decisions={paused.pending[0].id: approve})
        for approve in (True, True, False)
    )

    assert first.answer == second.answer == overruled.answer == "Done."
    assert first.items == second.items == overruled.items
    assert (refund.orders, len(model.requests)) == ([7], 3)


def test_a_yes_after_a_no_runs_nothing(ask, model, refund):
    model.replies(call("refund", order=7), "Sorry.")
    paused = ask(tools=[refund], confirm="pause")

    ask(paused.items, tools=[refund], decisions={paused.pending[0].id: False})

    assert ask(paused.items, tools=[refund], decisions=yes(paused)).answer == "Sorry."
    assert refund.orders == []


@pytest.mark.parametrize("store", [True, False])
@pytest.mark.parametrize("programs", ["asked", "offered"])
def test_a_program_pauses_twice(start, tmp_path, programs, store):
    model, client = start(upstream={"programs": programs})
    tools = desk(effects := tmp_path / "effects")
    if programs == "offered":
        tools = [tool(one.function, confirm=one.confirm) for one in tools]
    options = {"tools": tools, "client": client.sdk, "store": store}
    code = """
        await tools.mail({text: "begun"});
        await tools.refund({order: 1});
        await tools.mail({text: "half"});
        try { await tools.refund({order: 2}) } catch (error) { return error.message }
    """
    model.replies(program(code), "Done.")

    first = run("Refund both.", confirm="pause", **options)
    second, again = (run(stored(first.items), decisions=yes(first), **options) for _ in range(2))
    no = {second.pending[0].id: Decision(False, "Only one.")}
    result = run(stored(again.items), decisions=no, **options)

    assert second.pending == [Call("refund", {"order": 2})]
    assert any(one.get("type") == "program" for one in result.items) == (programs == "asked")
    assert "Only one." in results_seen(model)[0]
    assert result.answer == run(first.items, decisions=yes(first), **options).answer == "Done."
    assert effects.read_text() == "mail begun\nrefund 1\nmail half\n"
    assert len(model.requests) == 2


def test_calls_are_decided_one_by_one_from_the_same_state(ask, model, refund):
    calls = [call("refund", order=1), call("stock", sku="tea"), call("refund", order=2)]
    model.replies(calls, "Done.")
    paused = ask(tools=[refund, stock], confirm="pause")
    one, two = paused.pending

    half = ask(paused.items, tools=[refund, stock], decisions={two.id: True})
    assert (half.pending, refund.orders) == ([one], [2])

    assert ask(paused.items, tools=[refund, stock], decisions={one.id: True}).answer == "Done."
    assert ask(half.items, tools=[refund, stock], decisions={one.id: True}).answer == "Done."
    assert refund.orders == [2, 1]
    assert results_seen(model) == ["Refunded.", "42", "Refunded."]


def test_the_user_goes_on_talking_during_a_pause(ask, model, refund):
    model.replies(call("refund", order=7), "Fine.")
    paused = ask(tools=[refund], confirm="pause")
    items = [*paused.items, {"role": "user", "content": "Never mind."}]

    assert ask(items, tools=[refund], confirm="pause").items == items
    results = [ask(items, tools=[refund], decisions={paused.pending[0].id: False}) for _ in "12"]

    assert [one.answer for one in results] == ["Fine.", "Fine."]
    assert [one["role"] for one in model.requests[-1].messages[-2:]] == ["tool", "user"]


def test_a_forced_call_is_not_forced_again(ask, model, refund):
    model.replies(call("refund", order=7), "Done.")
    options = {"tools": [refund], "tool_choice": {"type": "function", "name": "refund"}}
    paused = ask(confirm="pause", **options)

    assert ask(paused.items, decisions=yes(paused), **options).answer == "Done."


def test_an_mcp_call_pauses_too(ask, model, shop):
    model.replies([call("mcp__shop__ship", order=7), call("mcp__shop__ship", order=8)], "Done.")
    paused = ask(tools=[mcp(shop.url)], confirm="pause")
    decisions = yes(paused) | {paused.pending[1].id: Decision(False, "Sold out.")}

    for _ in range(2):
        assert (
            ask(stored(paused.items), tools=[mcp(shop.url)], decisions=decisions).answer == "Done."
        )

    assert paused.pending[0] == Call("ship", {"order": 7}, server="shop")
    assert shop.calls == [("ship", {"order": 7})]
    assert "Sold out." in str(results_seen(model))


def test_a_resume_that_failed_is_taken_up_by_the_next(ask, model, refund):
    model.replies(call("refund", order=7), REFUSED, "Done.")
    paused = ask(tools=[refund], confirm="pause")

    with pytest.raises(openai.APIStatusError):
        ask(paused.items, tools=[refund], decisions=yes(paused))

    assert ask(paused.items, tools=[refund], decisions=yes(paused)).answer == "Done."
    assert (refund.orders, results_seen(model)) == ([7], ["Refunded."])


@pytest.mark.parametrize("order", [("error", "pause"), ("pause", "error")])
def test_an_errors_items_and_the_paused_ones_go_on_as_one(ask, model, tmp_path, order):
    tools = desk(effects := tmp_path / "effects")
    model.replies(["One moment.", call("refund", order=7)], call("mail", text="begun"), REFUSED)
    model.replies(call("mail", text="thanks"), "Done.")
    paused = ask(tools=tools, confirm="pause")
    options = {"tools": tools, "decisions": yes(paused)}

    with pytest.raises(openai.APIStatusError) as fault:
        ask(paused.items, **options)
    states = {"error": stored(fault.value.items), "pause": paused.items}
    first, second = (ask(states[name], **options) for name in order)

    assert (first.answer, first.items) == ("Done.", second.items)
    assert "callwright_" not in str(first.items)
    assert effects.read_text() == "refund 7\nmail begun\nmail thanks\n"


def test_what_follows_the_paused_call_in_its_response_is_kept(ask, model, refund):
    model.replies(call("refund", order=7), "Done.")
    paused = ask(tools=[refund], confirm="pause")
    said = {"role": "assistant", "content": "I have asked."}

    for _ in range(2):
        result = ask([*paused.items, said], tools=[refund], decisions=yes(paused))

        assert (result.answer, result.items.count(said)) == ("Done.", 1)


@pytest.mark.parametrize("change", [{"arguments": '{"order":8}'}, {"name": "stock"}, {"id": None}])
def test_a_yes_fits_only_the_call_that_was_shown(server, model, refund, change):
    model.replies(call("refund", order=7))
    options = {"tools": [refund, stock], "client": server.client}
    paused = run("Refund.", confirm="pause", **options)
    *before, asked = paused.items

    with pytest.raises(ValueError, match="unchanged"):
        run([*before, asked | change], decisions=yes(paused), **options)

    assert refund.orders == []


def through(server, intercept):
    """A client whose requests `intercept` may answer in the server's place."""

    class Proxy(httpx2.HTTPTransport):
        def handle_request(self, request):
            return intercept(request.url.path) or super().handle_request(request)

    return server.client.with_options(http_client=httpx2.Client(transport=Proxy()), max_retries=0)


def test_a_server_that_gives_every_call_the_same_id(server, refund):
    asked = {"type": "function_call", "call_id": "0", "name": "refund", "arguments": '{"order":7}'}
    reply = {"status": "completed", "output": [asked]}

    with through(server, lambda path: httpx2.Response(200, json=reply)) as client:
        options = {"tools": [refund], "client": client, "model": "other"}
        paused = run("Refund.", confirm="pause", **options)
        again = run(paused.items, decisions=yes(paused), **options)

    assert (again.pending, refund.orders) == (paused.pending, [7])


@pytest.mark.parametrize(("status", "refused"), [(403, "/v1"), (404, "/v1"), (404, "/begin")])
def test_no_call_runs_while_the_server_cannot_be_asked(server, model, refund, status, refused):
    model.replies(call("refund", order=7), "Done.")
    paused = run("Refund.", tools=[refund], confirm="pause", client=server.client)
    options = {"tools": [refund], "decisions": yes(paused), "model": "scripted"}

    with (
        through(server, lambda path: refused in path and httpx2.Response(status)) as client,
        pytest.raises(openai.APIStatusError),
    ):
        run(paused.items, client=client, **options)

    assert refund.orders == []
    assert run(paused.items, client=server.client, **options).answer == "Done."
    assert refund.orders == [7]


def test_a_result_that_the_server_missed_is_passed_on(server, model, refund, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 2)
    model.replies(call("refund", order=7), "Done.")
    paused = run("Refund.", tools=[refund], confirm="pause", client=server.client)
    options = {"tools": [refund], "decisions": yes(paused), "client": server.client}

    with (
        through(server, lambda path: refund.orders and httpx2.Response(503)) as client,
        pytest.raises(openai.InternalServerError) as down,
    ):
        run(paused.items, **options | {"client": client})

    assert run(down.value.items, **options).items == run(paused.items, **options).items
    assert (refund.orders, results_seen(model)) == ([7], ["Refunded."])


def test_a_changed_history_cannot_run_the_call_again(ask, model, refund):
    model.replies(call("refund", order=7), "Done.", "I am not sure.")
    paused = ask(tools=[refund], confirm="pause")

    for day in ("Monday", "Tuesday"):
        note = {"role": "developer", "content": f"It is {day}."}
        ask([note, *paused.items], tools=[refund], decisions=yes(paused))

    assert refund.orders == [7]
    assert "outcome is unknown" in results_seen(model)[0]


def test_a_call_does_not_run_again_when_its_steps_have_expired(start, refund):
    model, client = start(retention_days=2 / 86400)
    model.replies(call("refund", order=7), "Done.", "I am not sure.")
    paused = run("Refund.", tools=[refund], confirm="pause", client=client.sdk)
    options = {"tools": [refund], "decisions": yes(paused), "client": client.sdk}

    run(paused.items, **options)
    time.sleep(2.1)

    assert run(paused.items, **options).answer == "I am not sure."
    assert refund.orders == [7]


def test_a_mistake_in_resuming_uses_nothing_up(server, model, refund):
    model.replies(call("refund", order=7), "Done.")
    paused = run("Refund.", tools=[refund], confirm="pause", client=server.client)
    right = {"input": paused.items, "tools": [refund], "decisions": yes(paused)}

    for wrong, message in [
        ({"decisions": {"call_other": True}}, "no call 'call_other'"),
        ({"decisions": {paused.pending[0].id: "no"}}, "True or False"),
        ({"decisions": True}, "is a dict"),
        ({"tools": []}, "same `tools`"),
        ({"confirm": "later"}, '"pause"'),
        ({"input": json.dumps(paused.items)}, "paused run's `items`"),
        ({"input": paused.items[0]}, "list of items"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            run(**right | wrong, client=server.client)

    assert run(**right, client=server.client).answer == "Done."
    assert refund.orders == [7]


@pytest.fixture
def resumers(tmp_path):
    """Starts a process for each server, and lets them all resume at the same moment."""

    def resumers(paused, *servers, **variables):
        (state := tmp_path / "state").write_text(json.dumps([paused.pending[0].id, paused.items]))
        command = [sys.executable, "-m", "support.runs", state, tmp_path / "effects"]
        with ExitStack() as stack:
            processes = [
                stack.enter_context(
                    subprocess.Popen(
                        command,
                        cwd=Path(__file__).parents[1],
                        env=os.environ | {"OPENAI_BASE_URL": one.base_url} | variables,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        text=True,
                    )
                )
                for one in servers
            ]
            assert all(one.stdout.readline() == "ready\n" for one in processes)
            for one in processes:
                one.stdin.close()
            return [one.stdout.read() for one in processes]

    return resumers


@pytest.mark.each_database
def test_two_processes_resume_at_once_at_two_replicas(store, tmp_path, resumers):
    code = 'await tools.refund({order: 7}); await tools.mail({text: "sent"})'
    with scripted_server(store=store) as one, scripted_server(store=store) as other:
        one.model.replies(program(code))
        for replica in (one, other):
            replica.model.replies(call("mail", text="thanks"), "Done.")
        tools = desk(effects := tmp_path / "effects")
        paused = run("Refund.", tools=tools, confirm="pause", client=one.client)

        assert resumers(paused, one, other) == ["Done.\n", "Done.\n"]

    assert effects.read_text() == "refund 7\nmail sent\nmail thanks\n"


def test_a_call_whose_process_died_is_not_run_again(server, model, tmp_path, resumers, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 2)
    options = {"tools": desk(effects := tmp_path / "effects"), "client": server.client}
    model.replies(call("refund", order=7), "Please check.")
    paused = run("Refund.", confirm="pause", **options)

    assert resumers(paused, server, DIE_IN_REFUND="1") == [""]

    assert run(paused.items, decisions=yes(paused), **options).answer == "Please check."
    assert effects.read_text() == "refund 7\n"
    assert "outcome is unknown" in results_seen(model)[0]


def test_a_slow_call_keeps_its_hold(watch, model, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 2)
    monkeypatch.setattr(resumption, "_RENEWAL_SECONDS", 0.2)
    begun = []

    @tool(confirm=True)
    def refund():
        begun.append(time.time())
        time.sleep(2.5)

    model.replies(call("refund"), "Done.")
    paused = watch(tools=[refund], confirm="pause")[-1]

    with ThreadPoolExecutor() as pool:
        first = pool.submit(watch, paused.items, tools=[refund], decisions=yes(paused))
        eventually(lambda: begun)
        second = watch(paused.items, tools=[refund], decisions=yes(paused))

    assert second[:-1] == first.result()[:-1]
    assert (len(begun), results_seen(model)) == (1, ["null"])


def test_a_server_without_the_routes_still_resumes(start, refund, monkeypatch, caplog):
    others = [one for one in routes.FRONT_ENDS if one is not resuming_api]
    monkeypatch.setattr(routes, "FRONT_ENDS", others)
    model, client = start()
    model.replies(call("refund", order=7), "Done.")
    paused = run("Refund.", tools=[refund], confirm="pause", client=client.sdk)

    assert run(paused.items, tools=[refund], decisions=yes(paused), client=client.sdk).answer
    assert refund.orders == [7]
    assert "resuming twice would run a call twice" in caplog.text


@pytest.fixture
def audited(start, tmp_path):
    def audited(**settings):
        file = tmp_path / "audit.jsonl"
        model, client = start(audit={"file": str(file)}, **settings)
        return model, client.sdk, lambda: list(map(json.loads, file.read_text().splitlines()))

    return audited


@pytest.mark.parametrize("way", ["callback", "pause"])
def test_the_audit_trail_shows_each_decision_once(audited, refund, shop, way):
    model, client, lines = audited(allow_mcp=["127.0.0.1"])
    names = ["refund", "mcp__shop__ship"]
    model.replies([call(name, order=order) for name in names for order in (1, 2)], "Done.")
    options = {"tools": [refund, mcp(shop.url)], "client": client}

    def decide(one):
        return Decision(True, "Known.") if one.arguments["order"] == 1 else Decision(False, "Old.")

    if way == "callback":
        run("Go.", confirm=decide, **options)
    else:
        paused = run("Go.", confirm="pause", **options)
        for _ in range(2):
            run(paused.items, decisions={one.id: decide(one) for one in paused.pending}, **options)

    asked, decided = lines()[:4], [one for one in lines()[4:] if one["outcome"] != "started"]
    assert [(one["tool"], one["approval"], one["outcome"], one["reason"]) for one in decided] == [
        ("refund", "approved", "sent_to_client", "Known."),
        ("refund", "denied", "not_run", "Old."),
        ("ship", "denied", "not_run", "Old."),
        ("ship", "approved", "ok", "Known."),
    ]
    for before, after in zip(asked[:2], decided, strict=False):
        assert (before["call_id"], before["response"]) == (after["call_id"], after["response"])
        assert "arguments" not in after


@pytest.mark.parametrize(("programs", "store"), [("asked", False), ("offered", True)])
def test_a_decision_gives_no_secret_away(audited, refund, tmp_path, programs, store):
    model, client, lines = audited(upstream={"programs": programs}, store=tmp_path / "store.db")
    model.replies(program("await tools.refund({order: 7})"), "Done.")
    tools = [refund if programs == "asked" else tool(refund.function, confirm=True)]
    options = {"tools": tools, "client": client, "store": store}
    paused = run("Refund.", confirm="pause", **options)
    call_id = paused.pending[0].id

    run(paused.items, decisions={call_id: Decision(False, "A private matter.")}, **options)

    sent, decided = lines()
    assert (sent["call_id"], sent["caller"]) == (decided["call_id"], decided["caller"])
    assert call_id.rpartition("_")[0] not in str(decided)
    assert ("reason" in decided) == store
    if not store:
        assert not any(b"private" in file.read_bytes() for file in tmp_path.iterdir())


def test_store_false_counts_in_the_extra_body_too(audited, refund):
    model, client, lines = audited()
    model.replies(call("refund", order=7), "Done.")
    no = Decision(False, "A private matter.")

    run("Go.", tools=[refund], confirm=lambda one: no, client=client, extra_body={"store": False})

    assert "private" not in str(lines())


def test_a_late_renewal_does_not_undo_a_release(server):
    def post(path, runner, **body):
        return server.client.post(
            path, body=body | {"id": "late", "runner": runner}, cast_to=object
        )

    post("resumptions/take", "a")
    post("resumptions/update", "a", release=True)
    post("resumptions/update", "a")

    assert post("resumptions/take", "b") == {"steps": []}


@pytest.mark.parametrize(
    ("path", "body", "param"),
    [
        ("client_calls/begin", {"runner": "a"}, "call"),
        ("resumptions/take", {"id": "", "runner": "a"}, "id"),
        ("resumptions/update", {"id": "held", "runner": "a", "step": {}, "at": 5}, "at"),
    ],
)
def test_the_routes_refuse_bad_input(server, path, body, param):
    server.client.post("resumptions/take", body={"id": "held", "runner": "a"}, cast_to=object)

    with pytest.raises(openai.BadRequestError) as refusal:
        server.client.post(path, body=body, cast_to=object)

    assert refusal.value.param == param


@pytest.mark.each_database
def test_a_request_that_is_sent_again_changes_nothing(server):
    def post(path, runner="a", **body):
        return server.client.post(path, body=body | {"runner": runner}, cast_to=object)

    item = {"type": "function_call", "call_id": "call_resent", "name": "refund", "arguments": "{}"}

    for _ in range(2):
        assert post("client_calls/begin", call=item) == {"is_first": True}
        assert post("resumptions/take", id="resent")["steps"] is not None
        assert post("resumptions/update", id="resent", step={"n": 1}, release=True)["is_held"]

    assert post("client_calls/begin", "b", call=item) == {"is_first": False}
    assert post("resumptions/take", "b", id="resent") == {"steps": [{"n": 1}]}
    assert post("resumptions/update", id="resent", step={"n": 2}, at=1) == {"is_held": False}
