"""Large work has the same outcome as small work, and past its budget it is refused."""

import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import jsonschema_rs
import openai
import psutil
import pytest
from support.processes import eventually
from support.tools import LAMP, LAMP_TAG, PROGRAMS, TOOLS, for_programs, tool, user

from callwright.protocol.tool_lists import ToolList
from callwright.testing import call, program
from callwright.tools.cache import ToolCache

NODE = {"$ref": "#/$defs/node"}
AMBIGUOUS = {"type": "grammar", "syntax": "lark", "definition": 'start: e\ne: e "+" e | "1"'}
SUM = {"type": "custom", "name": "add", "format": AMBIGUOUS}


def recursive(node):
    declared = tool("f", x=NODE)
    declared["parameters"]["$defs"] = {"node": node}
    return declared


def nested(depth, leaf):
    return leaf if depth == 0 else {"x": nested(depth - 1, leaf)}


def test_a_check_past_its_budget_is_refused_while_others_are_served(plain, model):
    model.replies(call("add", input="1+" * 5000 + "1"), "Hello.", call("add", input="1+1"))

    with ThreadPoolExecutor() as threads:
        costly = threads.submit(plain.ask, tools=[SUM])
        eventually(lambda: model.requests)
        assert plain.ask().text == "Hello."
        assert not costly.done()
        with pytest.raises(openai.BadRequestError, match="check a call of 'add'") as refused:
            costly.result()

    assert (refused.value.code, refused.value.param) == ("too_costly", "tools")
    assert plain.ask(tools=[SUM]).made[0].input == "1+1"


def test_a_programs_call_past_its_budget_ends_the_program(plain, model):
    model.replies(program("await tools.add('1+'.repeat(5000) + '1')"), "Sorry.")

    assert plain.ask(tools=[PROGRAMS, for_programs(SUM)]).text == "Sorry."
    assert "too costly to check a call of 'add'" in model.requests[1].last_message


def test_a_schema_past_its_budget_is_refused_with_its_place(plain):
    fields = {f"p{at}": {"pattern": rf"\p{{L}}{{100}}{at}"} for at in range(2000)}

    with pytest.raises(openai.BadRequestError, match="schema of function 'f'") as refused:
        plain.ask(tools=[*TOOLS, tool("f", **fields)])

    assert (refused.value.code, refused.value.param) == ("too_costly", "tools[2].parameters")


def test_a_pattern_too_large_to_estimate_is_refused_as_invalid(plain):
    pattern = "(" * 40 + "a" + "{999999999})" * 40

    with pytest.raises(openai.BadRequestError, match=r"x\.pattern"):
        plain.ask(tools=[tool("f", x={"type": "string", "pattern": pattern}) | {"strict": True}])


def test_an_idle_process_that_was_killed_is_replaced(plain, model):
    model.always(call("add", input="1+1"))
    plain.ask(tools=[SUM])
    running = (one for one in psutil.Process().children() if one.status() != psutil.STATUS_ZOMBIE)
    idle = [one for one in running if "concurrency.processes" in " ".join(one.cmdline())]
    assert idle
    for one in idle:
        one.kill()
        eventually(lambda one=one: one.status() == psutil.STATUS_ZOMBIE)

    assert plain.ask(tools=[SUM]).made[0].input == "1+1"


def test_a_fault_under_a_recursive_all_of_is_mended_at_any_depth(plain, model):
    half = {"type": "object", "properties": {"x": NODE, "n": {"type": "integer"}}}
    model.replies(call("f", **nested(100, {"n": "3"})))

    made = plain.ask(tools=[recursive({"allOf": [half, half]})]).calls

    assert made == [("f", nested(100, {"n": 3}))]


def test_a_fault_in_a_wide_recursive_union_is_mended(plain, model):
    fields = {"n": {"type": "integer"}, "parts": {"type": "array", "items": NODE}}
    branches = [{"properties": {"kind": {"const": f"k{at}"}} | fields} for at in range(300)]
    parts = [{"kind": f"k{at}", "n": at} for at in range(100)]
    model.replies(call("f", x={"kind": "k9", "parts": [*parts, {"kind": "k5", "n": "3"}]}))

    [(_, arguments)] = plain.ask(tools=[recursive({"anyOf": branches})]).calls

    assert arguments["x"]["parts"] == [*parts, {"kind": "k5", "n": 3}]


def test_a_long_enum_is_explained_and_mended_like_a_short_one(plain, model):
    choices = {"enum": [f"value{at}" for at in range(10_000)]}
    model.replies(call("f", x=[f"other{at}" for at in range(1000)]), call("f", x=["Value7"]))

    answer = plain.ask(tools=[tool("f", x={"type": "array", "items": choices})])

    assert answer.calls == [("f", {"x": ["value7"]})]
    usual = next(jsonschema_rs.iter_errors(choices, "other1")).message
    assert f"x[1]: {usual}" in model.requests[1].last_message


@pytest.mark.parametrize(
    ("node", "wrong", "told"),
    [
        (
            {"propertyNames": {"$ref": "#/$defs/node/$defs/k"}, "$defs": {"k": {"const": "a"}}},
            {"b": 1},
            '"a"',
        ),
        ({"$ref": "https://json-schema.org/draft/2020-12/schema"}, {"minimum": "few"}, "x.minimum"),
        ({"type": "number", "multipleOf": 0.1}, "TINY", "out of range"),
    ],
)
def test_the_model_is_told_the_fault_behind_a_reference(plain, model, node, wrong, told):
    arguments = json.dumps({"x": wrong}).replace('"TINY"', "1e-999999999")
    model.replies(call("f", arguments), "I cannot.")

    plain.ask(tools=[recursive(node)])

    assert told in model.requests[1].last_message.partition("You sent")[0]


def test_large_arguments_pass_byte_for_byte(plain, model):
    arguments = json.dumps({"x": [{"n": at} for at in range(30_000)]}, indent=1)
    model.replies(call("f", arguments))

    assert plain.ask(tools=[tool("f", x="array")]).made[0].arguments == arguments


def test_a_call_is_found_after_much_markup(client, model):
    page = "<li><b>den</b> is on</li>\n" * 300
    model.replies(page + LAMP_TAG)

    answer = client.ask(tools=TOOLS)

    assert (answer.text, answer.calls) == (page.strip(), [("set_lamp", LAMP)])


def test_a_long_history_and_many_tools_reach_the_model_whole(plain, model):
    model.replies("Hi.")
    history = [user(f"Line {at}. {'So. ' * 30}") for at in range(3000)]

    plain.ask(history, tools=[tool(f"t{at}", **{f"x{at}": "string"}) for at in range(500)])

    assert model.requests[0].last_message == "\n\n".join(one["content"] for one in history)
    assert list(model.requests[0].tools) == [f"t{at}" for at in range(500)]


def test_every_misspelt_call_of_a_program_gets_the_nearest_names(plain, model):
    calls = "Array.from({length: 3000}, (_, x) => tools.look_up_ordr_77({x}))"
    model.replies(
        program(f"[...new Set((await Promise.allSettled({calls})).map(x => x.reason.message))]"),
        "No.",
    )
    tools = [for_programs(tool(f"look_up_order_{at}")) for at in range(200)]

    [message] = json.loads(plain.ask(tools=[PROGRAMS, *tools]).output[1].result)

    assert "among them: tools.look_up_order_77," in message


def test_large_schemas_are_let_go_after_few_requests():
    cache, kept = ToolCache(10), []
    for number in range(60):
        listed = [tool("f", path={"enum": [f"{number}/{at}" * 20 for at in range(4000)]})]
        toolset = cache.toolset(ToolList(json.dumps(listed).encode()))
        kept.append(weakref.ref(cache.catalog(toolset, {}, []).direct["f"].schema))
    gc.collect()

    assert kept[0]() is None
    assert kept[-2]() is not None
