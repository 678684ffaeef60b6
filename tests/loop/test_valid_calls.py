"""A call that reaches the client is valid: as it came, after repair, or after asking again."""

from functools import reduce

import pytest
from support.chunks import DONE, delta, finish, fragment
from support.tools import LAMP, LAMP_JSON, PROGRAMS, SET_LAMP, TOOLS, for_programs, tool

from callwright.testing import Chunks, Reply, call

pytestmark = pytest.mark.each_mode

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
MENU = {
    "type": "function",
    "name": "show",
    "parameters": {
        "type": "object",
        "properties": {"menu": {"$ref": "#/$defs/Item"}},
        "$defs": {
            "Item": {
                "type": "object",
                "properties": {
                    "label": {"type": "string"},
                    "rank": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
                    "items": {"type": "array", "items": {"$ref": "#/$defs/Item"}},
                },
            }
        },
    },
}


@pytest.mark.native_only
def test_a_missing_argument_is_asked_for_again(client, model):
    model.replies(["On it.", call("set_lamp", room="den")], ["Sorry!", call("set_lamp", LAMP_JSON)])

    answer = client.ask(tools=TOOLS)

    assert (answer.text, answer.calls) == ("On it.", [("set_lamp", LAMP)])
    assert '"level" is a required property' in model.requests[1].last_message


@pytest.mark.native_only
@pytest.mark.parametrize(
    ("bad", "mention"),
    [
        (call("set_lamp", room="den"), "level"),
        (call("set_lamp", room="den", level="dim"), "dim"),
        (call("set_lamp", room="den", level=4.5), "4.5"),
        (call("set_lamp", room="den", level="04"), "04"),
        (call("set_lamp", room=["den"], level=4), "room"),
        (call("set_lamp", '{"room":"den","level":4'), "not valid JSON"),
        (call("set_lamp", '{"room":"den","level":NaN}'), "not valid JSON"),
        (call("set_lamp", LAMP_JSON + '{"room":"attic","level":1}'), "not valid JSON"),
        (call("set_lamp", "[1]"), "object"),
        (call("set_lamp", '{"room":"den","level":1,"level":4,}'), "not valid JSON"),
        (call("set_lamp", "{'room': 'den' 'attic', 'level': 4}"), "not valid JSON"),
        (call("set_lamp", r'{"room":"C:\den\new","level":4}'), "not valid JSON"),
        (call("dim_lights"), "set_lamp, save_note"),
        (call("", "{}"), "set_lamp, save_note"),
    ],
    ids=lambda value: getattr(value, "arguments", None),
)
def test_what_stays_invalid_fails_after_six_requests(client, model, bad, mention):
    model.always(bad)

    answer = client.ask(tools=TOOLS)

    assert (answer.status, answer.output, len(model.requests)) == ("failed", [], 6)
    assert mention in answer.error.message
    assert answer.usage.total_tokens == 6 * 15


def test_a_turns_calls_are_released_together(client, model):
    note = call("save_note", text="x")
    model.replies([note, call("set_lamp")], [note, call("set_lamp", **LAMP)])

    assert client.ask(tools=TOOLS).calls == [("save_note", {"text": "x"}), ("set_lamp", LAMP)]


def test_a_model_that_has_said_nothing_may_ask_instead_of_guessing(client, model):
    model.replies(call("set_lamp", room="den"), "How bright?")

    answer = client.ask(tools=TOOLS)

    assert (answer.kinds, answer.text) == (["message"], "How bright?")


@pytest.mark.native_only
def test_a_promise_to_act_is_never_completed_without_the_call(client, model):
    model.replies(["On it.", call("set_lamp", room="den")])
    model.always("Done!")

    answer = client.ask(tools=TOOLS)

    assert (answer.status, answer.text) == ("failed", "On it.")
    assert "level" in answer.error.message


@pytest.mark.native_only
def test_a_tool_for_programs_cannot_be_called_directly(plain, model):
    model.replies(call("set_lamp", **LAMP), "I cannot.")

    assert not plain.ask(tools=[PROGRAMS, for_programs(SET_LAMP)]).made
    assert "run_program" in model.requests[1].last_message


@pytest.mark.native_only
@pytest.mark.parametrize(
    ("name", "written", "repaired"),
    [
        ("save_note", '{"text":"hi",}', '{"text":"hi"}'),
        ("save_note", '```json\n{"text":"hi"}\n```', '{"text":"hi"}'),
        ("save_note", '{"text":"a\nb"}', '{"text":"a\\nb"}'),
        ("save_note", '{"text":"a,}",}', '{"text":"a,}"}'),
        ("save_note", "{'text': 'hi'}", '{"text":"hi"}'),
        ("save_note", """{text: 'it\\'s "True"'}""", '{"text":"it\'s \\"True\\""}'),
        ("mixed", '{"either":"None","on":True}', '{"either":"None","on":true}'),
        ("save_note", '"{\\"text\\":\\"hi\\"}"', '{"text":"hi"}'),
        ("save_note", '{"text": "a}{b,]"}', '{"text": "a}{b,]"}'),
        ("set_lamp", '{"room":"0042","level":"4"}', '{"room":"0042","level":4}'),
        ("set_lamp", '{"room":"null","level":"4"}', '{"room":"null","level":4}'),
        ("mixed", '{"either":"08","on":"true"}', '{"either":"08","on":true}'),
        (
            "mixed",
            '{"either":"8","on":"False","x":0.10000000000000000001}',
            '{"either":"8","on":false,"x":0.10000000000000000001}',
        ),
        (
            "show",
            '{"menu":"{\\"items\\":\\"[{\\\\\\"rank\\\\\\":\\\\\\"2\\\\\\"}]\\"}"}',
            '{"menu":{"items":[{"rank":2}]}}',
        ),
        ("ping", "", "{}"),
        ("functions.ping<|channel|>commentary", "{}", "{}"),
    ],
)
def test_what_has_one_meaning_is_repaired_without_asking(plain, model, name, written, repaired):
    mixed = tool("mixed", either={"type": ["integer", "string"]}, on="boolean")
    mixed["parameters"]["properties"]["x"] = {"type": "number"}
    model.replies(call(name, written))

    answer = plain.ask(tools=[*TOOLS, mixed, MENU, {"type": "function", "name": "ping"}])

    assert [made.arguments for made in answer.made] == [repaired]


@pytest.mark.native_only
@pytest.mark.parametrize(
    "reply",
    [
        Reply(call("save_note", '{"text":"Buy mil'), finish_reason="length"),
        Reply(call("set_lamp", '{"room":"den","level":4'), finish_reason="length"),
        Reply(call("set_lamp", '{"room":"den","level":4'), usage=(10, 16)),
        Reply(call("save_note", '{"text":"Buy mil"}'), usage=(10, 16)),
        Reply(
            '<tool_call>{"name":"save_note","arguments":{"text":"Buy mil', finish_reason="length"
        ),
    ],
)
def test_a_call_cut_off_by_the_limit_is_never_closed(client, model, reply):
    model.replies(reply)

    answer = client.ask(tools=TOOLS, max_output_tokens=16)

    assert (answer.status, answer.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert (answer.output, len(model.requests)) == ([], 1)


@pytest.mark.native_only
@pytest.mark.parametrize("depth", [250, 990, 100_000])
@pytest.mark.parametrize("in_text", [False, True])
def test_endless_nesting_is_only_an_invalid_call(plain, model, depth, in_text):
    arguments = f'{{"text":{"[" * depth}{"]" * depth},}}'
    written = f'<tool_call>{{"name":"save_note","arguments":{arguments}}}</tool_call>'
    model.replies(written if in_text else call("save_note", arguments), call("save_note", text="x"))

    assert plain.ask(tools=TOOLS).calls == [("save_note", {"text": "x"})]


def test_usage_counts_every_try_however_it_was_reported(client, model):
    def counted(read, written):
        return {"usage": {"prompt_tokens": read, "completion_tokens": written}}

    model.replies(
        Chunks(fragment("set_lamp", "{}"), finish(), {"choices": [], **counted(30, 5)}, DONE),
        Chunks(delta() | counted(50, 1), fragment("set_lamp", LAMP_JSON), finish(**counted(50, 7))),
    )

    usage = client.ask(tools=TOOLS, max_output_tokens=100).usage

    assert (usage.input_tokens, usage.output_tokens, usage.total_tokens) == (80, 12, 92)
    assert model.requests[1].body["max_tokens"] == 95


@pytest.mark.native_only
def test_a_recursive_schema_is_checked_at_depth(plain, model):
    def menu(label):
        return {"items": [{"items": [{"label": label}]}]}

    model.replies(call("show", menu=menu([])), call("show", menu=menu("Tea")))

    assert plain.ask(tools=[MENU]).calls == [("show", {"menu": menu("Tea")})]
    assert "menu.items[0].items[0].label" in model.requests[1].last_message
    assert model.requests[0].tools["show"]["parameters"]["properties"]["menu"]["type"] == "object"


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
def test_a_recursive_union_is_repaired_and_explained_at_any_depth(plain, model, union):
    def nested(leaf):
        return reduce(lambda inner, _: {"op": "not", "of": inner}, range(20), leaf)

    inner = {"$ref": "#/properties/rule"}
    rules = [tool("", op={"const": op}, of=inner)["parameters"] for op in ("all", "any", "not")]
    model.replies(call("f", rule=nested({"op": "not"})), call("f", rule=nested("4")))

    answer = plain.ask(tools=[tool("f", rule={union: [*rules, {"type": "integer"}]})])

    assert answer.calls == [("f", {"rule": nested(4)})]
    assert f'rule{".of" * 20}: "of" is a required property' in model.requests[1].last_message


@pytest.mark.parametrize("key", ["a/b", "~0", "5%25 é#", "0", "anyOf"])
@pytest.mark.parametrize("more", [{}, {"$id": "f.json"}, {"$schema": DRAFT_7}])
def test_repair_finds_a_union_wherever_it_stands(plain, model, key, more):
    declared = tool("f", **{key: {"anyOf": [{"$ref": "#/definitions/N"}, {"type": "null"}]}})
    declared["parameters"] |= more | {"definitions": {"N": {"type": "integer"}}}
    model.replies(call("f", **{key: "4"}))

    assert plain.ask(tools=[declared]).calls == [("f", {key: 4})]


def test_a_value_that_fits_two_exclusive_alternatives_is_asked_for_again(plain, model):
    model.replies(call("f", x=4), call("f", x=4.5))

    answer = plain.ask(tools=[tool("f", x={"oneOf": [{"type": "integer"}, {"type": "number"}]})])

    assert answer.calls == [("f", {"x": 4.5})]
    assert "exactly one" in model.requests[1].last_message


@pytest.mark.parametrize(
    ("strict", "arguments", "passes"),
    [
        (None, LAMP, True),
        (None, LAMP | {"extra": 1}, True),
        (None, {"level": 4}, False),
        (True, {"level": 4}, False),
        (False, {"level": "dim"}, True),
    ],
)
def test_a_schema_holds_as_written(plain, model, strict, arguments, passes):
    declared = tool("set_lamp", room="string", level="integer", fade="number")
    declared["parameters"]["required"].remove("fade")
    model.always(call("set_lamp", **arguments))

    answer = plain.ask(tools=[declared | {"strict": strict}])

    assert answer.calls == ([("set_lamp", arguments)] if passes else [])


def test_older_drafts_and_formats_are_honoured(plain, model):
    pair = {"type": "array", "items": [{"type": "integer"}, {"type": "string", "format": "date"}]}
    model.replies(call("f", pair=[1, "tomorrow"]), call("f", pair=[1, "2026-04-02"]))

    assert plain.ask(tools=[tool("f", pair=pair)]).calls == [("f", {"pair": [1, "2026-04-02"]})]


@pytest.mark.parametrize("pattern", ["^(a+)+$", "^(?=a)(a|aa)+\\1$"])
def test_a_pattern_cannot_stall_the_server(plain, model, pattern):
    model.always(call("f", x="a" * 80 + "!"))

    assert plain.ask(tools=[tool("f", x={"type": "string", "pattern": pattern})]).status == "failed"
