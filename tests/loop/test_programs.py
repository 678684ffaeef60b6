"""Programs, as a client and a model see them."""

import json
import time

import openai
import pytest
from support.processes import serve
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, for_programs, output, tool, user

from callwright.testing import call, program

pytestmark = pytest.mark.each_mode

PRICE = for_programs(tool("price", id="integer"))
TOOLS = [PROGRAMS, PRICE, for_programs(SAVE_NOTE), SET_LAMP]
TWO_ROUNDS = "const a = await tools.price({id: 1}); return [a, await tools.price({id: a.next})]"


def resume(client, paused, *results, tools=TOOLS):
    outputs = [output(made, result) for made, result in zip(paused.made, results, strict=True)]
    return client.ask(outputs, tools=tools, previous_response_id=paused.id)


def test_each_round_is_a_completed_response_and_only_the_last_asks_the_model(client, model):
    model.replies(program(TWO_ROUNDS), "Done.")

    first = client.ask(tools=TOOLS)
    second = resume(client, first, {"next": 2})
    third = resume(client, second, {"euros": 5})

    assert [one.kinds for one in (first, second, third)] == [
        ["program", "function_call"],
        ["function_call"],
        ["program_output", "message"],
    ]
    assert {first.status, second.status, second.made[0].status} == {"completed"}
    assert second.calls == [("price", {"id": 2})]
    assert second.usage.total_tokens == 0
    assert second.made[0].caller.caller_id == first.output[0].call_id == third.output[0].call_id
    assert third.output[0].result == model.requests[1].last_message == '[{"next":2},{"euros":5}]'


def test_program_items_are_announced_empty(streaming, model):
    model.replies(program("return 1"), "One.")

    events = streaming.ask(tools=TOOLS).events

    added = [event["item"] for event in events if event["type"] == "response.output_item.added"]
    assert (added[0]["code"], added[1]["result"]) == ("", "")
    assert (added[0]["id"][:3], added[1]["id"][:4]) == ("cm_", "cmo_")


def test_replay_after_kill_9_makes_the_same_call(upstream, tmp_path):
    model, url = upstream
    model.replies(
        program("""
        const winner = await Promise.race([tools.price({id: 1}), tools.price({id: 2})]);
        await tools.save_note({text: JSON.stringify([winner, Date.now(), Math.random()])});""")
    )
    flags = ("--upstream", url, "--store", tmp_path / "store.db")
    with serve(*flags) as before:
        first = before.client.ask(tools=TOOLS, store=False)
        one, two = first.made
        items = [user("Hello"), *first.items, output(two, "second"), output(one, "first")]
        warm = before.client.ask(items, tools=TOOLS, store=False)
        before.kill()
    with serve(*flags) as after:
        cold = after.client.ask(items, tools=TOOLS, store=False)

    winner, now, _ = json.loads(warm.calls[0][1]["text"])
    assert (cold.calls, cold.made[0].call_id) == (warm.calls, warm.made[0].call_id)
    assert winner == "first"
    assert first.created_at <= now / 1000 <= time.time()


def test_branches_of_one_paused_program_do_not_mix(plain, model):
    model.replies(program(TWO_ROUNDS))
    model.always("Done.")
    root = plain.ask(tools=TOOLS)

    left, right = resume(plain, root, {"next": 2}), resume(plain, root, {"next": 3})

    assert resume(plain, left, "L").output[0].result == '[{"next":2},"L"]'
    assert resume(plain, right, "R").output[0].result == '[{"next":3},"R"]'


@pytest.mark.native_only
def test_programs_beside_each_other_and_beside_a_direct_call(client, model):
    model.replies(
        [
            program("return await tools.price({id: 1})"),
            call("set_lamp", **LAMP),
            program("return 2"),
        ],
        "Done.",
    )

    first = client.ask(tools=TOOLS)
    second = resume(client, first, "lamp ok", "price ok")

    assert first.calls == [("set_lamp", LAMP), ("price", {"id": 1})]
    assert second.text == "Done."
    results = [message["content"] for message in model.requests[1].messages[2:]]
    assert results == ["price ok", "lamp ok", "2"]


@pytest.mark.native_only
def test_custom_namespaced_and_oddly_named_tools(plain, model):
    crm = {
        "type": "namespace",
        "name": "crm",
        "description": "",
        "tools": [for_programs(tool("find"))],
    }
    sql = for_programs({"type": "custom", "name": "sql"})
    tools = [PROGRAMS, crm, sql, for_programs(tool("get-rate", id="integer"))]
    calls = 'tools.crm.find(), tools.sql("SELECT 1"), tools["get-rate"]({id: 1})'
    code = f"```js\nreturn await Promise.all([{calls}])\n```"
    model.replies(program(code), "Done.")

    first = plain.ask(tools=tools)

    find, query, rate = first.made
    assert (find.namespace, find.name, query.input, rate.name) == (
        "crm",
        "find",
        "SELECT 1",
        "get-rate",
    )
    assert resume(plain, first, "a", "b", "c", tools=tools).output[0].result == '["a","b","c"]'
    guide = model.requests[0].tools["run_program"]["description"]
    for declared in ("tools.crm.find(", "tools.sql(input: string)", 'tools["get-rate"]('):
        assert declared in guide


@pytest.mark.parametrize(
    ("schema", "result", "expression", "expected"),
    [
        (None, '{"rows":[7]}', "[r.rows[0], JSON.parse(r).rows[0]]", "[7,7]"),
        ({"type": "object"}, "not found", "typeof r + r", "stringnot found"),
        (None, "[not json", "r", "[not json"),
        (None, "42", "r + 1", "43"),
        (None, "007", "r + 1", "0071"),
        (
            {"type": ["object", "null"], "properties": {"why": {"type": "string"}}},
            "null",
            "!r",
            "true",
        ),
        ({"type": "number"}, "42", "r + 1", "43"),
        ({"type": "string"}, "42", "r + 1", "421"),
        ({"type": "string"}, '"quoted"', "r", "quoted"),
        (None, '"); throw 1; ("\u2028\0', "r.length", "17"),
        (None, '{"__proto__":{"a":1}}', "[r.a, Object.keys(r)]", '[null,["__proto__"]]'),
    ],
)
def test_how_a_result_arrives(plain, model, schema, result, expression, expected):
    tools = [PROGRAMS, PRICE | {"output_schema": schema}]
    model.replies(program(f"const r = await tools.price({{id: 1}}); return {expression}"), "Done.")

    assert resume(plain, plain.ask(tools=tools), result, tools=tools).output[0].result == expected


def test_rows_in_parts_of_their_own_are_a_list(plain, model):
    model.replies(program("return (await tools.price({id: 1})).length"), "Done.")
    paused = plain.ask(tools=TOOLS)
    parts = [{"type": "input_text", "text": '{"euros":2}'}] * 2

    results = [output(paused.made[0], "") | {"output": parts}]

    assert plain.ask(results, tools=TOOLS, previous_response_id=paused.id).output[0].result == "2"


def test_a_large_integer_keeps_its_digits(plain, model):
    code = "const r = await tools.price({id: 9007199254740995}); await tools.price({id: r.id})"
    model.replies(program(code))

    first = plain.ask(tools=TOOLS)
    second = resume(plain, first, '{"id":9007199254740993}')

    assert first.made[0].arguments == '{"id":9007199254740995}'
    assert second.made[0].arguments == '{"id":9007199254740993}'


@pytest.mark.parametrize(
    ("code", "mention"),
    [
        ("tools.price({id: '1'})", "integer"),
        ("tools.set_lamp({room: 'den', level: 1})", "may not call"),
        ("tools.prize({id: 1})", "tools.price"),
        ("tools.run_program({code: '1'})", "may not call"),
        ("tools.price({id: NaN})", "NaN"),
        ("tools.price(1, 2)", "one argument"),
    ],
)
def test_a_forbidden_call_throws_inside_the_program(plain, model, code, mention):
    model.replies(program(f"try {{ await {code} }} catch (e) {{ return e.message }}"), "Done.")

    answer = plain.ask(tools=TOOLS)

    assert not answer.made
    assert mention in answer.output[1].result


@pytest.mark.native_only
def test_an_error_has_its_line_the_output_and_the_calls_that_ran(plain, model):
    code = """text('saving');
        const r = await tools.save_note({text: 'paid'});
        const name = r.user.name;"""
    model.replies(program(code), "Sorry.")

    ended = resume(plain, plain.ask(tools=TOOLS), {"user": None})

    assert (ended.kinds, ended.output[0].status) == (["program_output", "message"], "incomplete")
    for part in (
        "TypeError",
        "line 3: const name = r.user.name",
        "saving",
        'save_note({"text":"paid"})',
    ):
        assert part in model.requests[1].last_message


def test_no_call_of_a_round_goes_out_if_the_program_fails_on_another(plain, model):
    model.replies(
        program("await Promise.all([tools.save_note({text: 'pay'}), tools.price({})])"), "Sorry."
    )

    answer = plain.ask(tools=TOOLS)

    assert not answer.made
    assert "No tool call had run" in answer.output[1].result


def edited(items, kind, **changes):
    return [item | changes if item.get("type") == kind else item for item in items]


@pytest.mark.parametrize(
    ("tamper", "mention"),
    [
        (lambda items: edited(items, "program", code="return 1"), "fingerprint"),
        (lambda items: edited(items, "program", fingerprint="v1.AAAA"), "fingerprint"),
        (lambda items: edited(items, "program", fingerprint="é"), "fingerprint"),
        (lambda items: edited(items, "function_call", arguments='{"id":9}'), "do not match"),
        (lambda items: edited(items, "function_call", name="save_note"), "do not match"),
        (lambda items: items[:-1], "No tool output"),
        (lambda items: items[:2] + items[3:4] + items[5:], "do not match"),
    ],
)
def test_a_tampered_history_is_refused(client, model, tamper, mention):
    model.replies(program("await Promise.all([tools.price({id: 1}), tools.price({id: 2})])"))
    first = client.ask(tools=TOOLS, store=False)
    items = [user("Hello"), *first.items, *(output(made, "5") for made in first.made)]

    with pytest.raises(openai.BadRequestError, match=mention):
        client.ask(tamper(items), tools=TOOLS, store=False)


def test_a_client_may_lose_the_caller_the_tools_and_the_spelling_of_arguments(plain, model):
    model.replies(program("return await tools.price({id: 1})"), "Done.")
    first = plain.ask(tools=TOOLS, store=False)
    items = edited(first.items, "function_call", arguments='{ "id": 1 }', caller=None)

    second = plain.ask([user("Hello"), *items, output(first.made[0], "5") | {"caller": None}])

    assert second.output[0].result == "5"


def test_a_fingerprint_means_nothing_to_another_store_but_a_finished_program_is_history(
    plain, model, start
):
    model.replies(program("return await tools.price({id: 1})"), "Done.")
    first = plain.ask(tools=TOOLS)
    paused = [user("Hello"), *first.items, output(first.made[0], "5")]
    other_model, other = start()
    other_model.replies("Welcome.")

    with pytest.raises(openai.BadRequestError, match="fingerprint"):
        other.ask(paused, tools=TOOLS)
    assert other.ask([*paused, *resume(plain, first, "5").items, user("Thanks")]).text == "Welcome."


def test_a_live_run_really_sleeps(plain, model):
    model.replies(program("await new Promise(r => setTimeout(r, 300)); await tools.price({id: 1})"))
    started = time.monotonic()

    assert plain.ask(tools=TOOLS).made
    assert time.monotonic() - started >= 0.29


def test_a_model_that_only_writes_programs_is_stopped(start):
    model, client = start(limits={"model_turns": 3})
    model.always(program("return 1"))

    answer = client.ask(tools=[PROGRAMS])

    assert (answer.status, len(model.requests)) == ("failed", 3)


def test_a_finished_program_may_have_calls_with_any_ids(plain, model):
    model.replies("Welcome.")
    inner = {"call_id": "call_b", "caller": {"type": "program", "caller_id": "call_a"}}
    paused = [
        user("Hello"),
        {"type": "program", "call_id": "call_a", "code": "…", "fingerprint": "another's"},
        {"type": "function_call", "name": "price", "arguments": "{}", **inner},
        {"type": "function_call_output", "output": "secret", **inner},
    ]
    end = {"type": "program_output", "call_id": "call_a", "result": "5", "status": "completed"}

    with pytest.raises(openai.BadRequestError, match="did not make the call"):
        plain.ask(paused, tools=TOOLS)
    assert plain.ask([*paused, end, user("Thanks")], tools=TOOLS).text == "Welcome."
    assert "secret" not in str(model.requests[0].messages)


def test_a_journal_reads_the_same_backwards(plain, model):
    model.replies(program(TWO_ROUNDS), "Done.")
    first = plain.ask(tools=TOOLS)
    second = resume(plain, first, {"next": 2})
    started, made = first.items
    journal = [made, output(first.made[0], {"next": 2}), *second.items, output(second.made[0], [5])]

    answer = plain.ask([user("Hello"), started, *reversed(journal)], tools=TOOLS)

    assert answer.output[0].result == '[{"next":2},[5]]'


def test_a_tool_has_the_methods_of_a_function_unless_a_namespace_has_those_names(plain, model):
    phone = {"type": "namespace", "name": "phone", "tools": [for_programs(tool("call"))]}
    code = """tools.price.call(null, {id: 1}); tools.price.apply(this, [{id: 2}]);
    tools.price.bind(tools)({id: 3}); tools.phone.call({})"""
    model.replies(program(code))

    calls = plain.ask(tools=[*TOOLS, phone]).calls

    assert calls == [*(("price", {"id": id}) for id in (1, 2, 3)), ("call", {})]
