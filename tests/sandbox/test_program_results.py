"""A result reaches a program as the value that the tool meant, or the program fails loudly."""

import datetime
import enum
import json
import uuid
from collections import namedtuple
from dataclasses import dataclass
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sandboxes import BlockingSandbox, new_job

from callwright.sandbox.messages import Entry
from callwright.schema.mending import mend
from callwright.schema.results import Expected, types_of

STRING, NUMBER, BOOLEAN, NULL, OBJECT, ARRAY = (
    {"type": name} for name in ("string", "integer", "boolean", "null", "object", "array")
)
BAN = {"type": "object", "properties": {"reason": STRING}}
MAYBE_BAN = {"anyOf": [{"$ref": "#/$defs/Ban"}, NULL], "$defs": {"Ban": BAN}}
MAYBE_STRING = {"type": ["string", "null"]}
Point = namedtuple("Point", "x y")
Size = enum.Enum("Size", {"SMALL": "s"})


@dataclass
class Row:
    sku: str
    at: object = None


@pytest.fixture(scope="module")
def run():
    with BlockingSandbox() as sandbox:

        def run(result, schema=None, code="return [r]", **expected):
            types = types_of(schema and mend(schema)[0])
            entry = Entry("get", "{}", result, expected=Expected(types, **expected))
            return sandbox.advance(new_job(f"const r = await tools.get();\n{code}", {0: entry}))

        yield run


@pytest.mark.parametrize(
    ("schema", "result", "meant"),
    [
        *((MAYBE_BAN, nothing, None) for nothing in ("null", "None", "", " null\n")),
        (BAN | {"nullable": True}, "null", None),
        (BAN, "null", None),
        ({"oneOf": [{"type": "array", "items": STRING}, NULL]}, "null", None),
        ({"type": "boolean", "description": 'Not a "string"'}, "False", False),
        ({"enum": [1, 2]}, "2", 2),
        ({"enum": ["1", "2"]}, "2", "2"),
        ({"allOf": [{"$ref": "#"}, NUMBER]}, "1.10", 1.1),
        (MAYBE_STRING, "null", None),
        (MAYBE_STRING, '"null"', "null"),
        (MAYBE_STRING, "42", "42"),
        ({"type": ["string", "number"]}, "42", 42),
        *((STRING, text, text) for text in ("42", "null", "False", "", '{"a":1}', "[1, 2")),
        *((None, json.dumps(one), one) for one in (False, None, 42, -3, 0, 19.99, 20.0, "ok")),
        *((None, str(one), one) for one in (True, None, 1e-07, 1e22, {"a": [None, 'it\'s "so"']})),
        (None, "42\n", 42),
        *((None, text, text) for text in ("007", "1.10", "12e3", "-0", "+1", "0x10", "1_000", "")),
        *((None, text, text) for text in ("0.10000000000000000001", "none", "TRUE", "4 2", "'a'")),
        *((None, text, text) for text in ("(1)", "f()", "[INFO] up", "[1] Smith", "[a](b)")),
        *((None, text, text) for text in ("[2024-03-05 10:00] up", '{"a":1}\n{"a":2}', "(a, b)")),
        (None, str({1: (2,), 3: ()}), {"1": [2], "3": []}),
        (None, str(["True", "a=b(", "\x00\n\\é"]), ["True", "a=b(", "\x00\n\\é"]),
        (None, str([Row("a", Point(1, 2))]), [{"sku": "a", "at": {"x": 1, "y": 2}}]),
        (None, str([Decimal("1.50"), Size.SMALL]), [1.5, "s"]),
        (None, str([uuid.UUID(int=1)]), [str(uuid.UUID(int=1))]),
        (None, str(Row("a", datetime.date(2024, 3, 5))), {"sku": "a", "at": "2024-03-05"}),
        (
            None,
            str([datetime.datetime(2024, 3, 5, tzinfo=datetime.UTC)]),
            ["2024-03-05T00:00:00+00:00"],
        ),
        *((None, str(tuple(one)), one) for one in ([], [1], ["a", 2])),
        (None, "(1,200)", "(1,200)"),
        (None, "{'mean': np.float64(1.5)}", {"mean": 1.5}),
        (None, '\ufeff{"a":1}', {"a": 1}),
        (None, str({"id": 2**53 + 1}), {"id": 2**53 + 1}),
    ],
)
def test_a_result_is_the_value_that_was_meant(run, schema, result, meant):
    (seen,) = json.loads(run(result, schema).text)

    assert (seen, isinstance(seen, bool)) == (meant, isinstance(meant, bool))


@pytest.mark.parametrize("write", [str, json.dumps])
def test_numbers_that_json_lacks(run, write):
    result = write({"avg": float("nan"), "top": float("inf"), "low": -float("inf"), "s": "NaN"})
    code = "return [Number.isNaN(r.avg), r.top === Infinity, r.low === -Infinity, r.s]"

    assert run(result, code=code).text == '[true,true,true,"NaN"]'
    assert run(write(float("nan")), code="return Number.isNaN(r)").text == "true"


scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text()
data = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@settings(max_examples=100)
@given(data, st.sampled_from([str, json.dumps]))
def test_any_data_survives_pythons_ways_of_writing_it(run, value, write):
    assert json.loads(run(write([value]), code="return r").text) == [value]


@pytest.mark.parametrize(
    ("schema", "result"),
    [
        (BOOLEAN, "Error: the database is down"),
        (BOOLEAN, '{"error":"down"}'),
        (MAYBE_BAN, "Error: the database is down"),
        (NUMBER, '"42"'),
        (NUMBER, "42 units"),
        (ARRAY, '{"a":1}'),
        (OBJECT, "[1]"),
        *((None, cut) for cut in ('[{"a":1},{"a"', "['a', 'b', ...]", "[1, 2,", "[1 2 3]")),
        (None, str([object()])),
        (None, str({1, 2})),
        *((None, str(one)) for one in (set(), frozenset("a"), {"a": 1}.keys())),
        (None, str([{"a": {1, 2}}])),
        (None, "An error occurred while running the tool."),
        (STRING, "Error: ValueError('no')\n Please fix your mistakes."),
    ],
)
def test_what_cannot_be_the_value_throws(run, schema, result):
    ended = run(result, schema)

    assert not ended.ok
    assert result in ended.text


@pytest.mark.parametrize("use", ["r.n", "r?.n ?? 0", "(({n}) => n)(r)", "r['n']", "Object.keys(r)"])
@pytest.mark.parametrize(
    ("schema", "result"),
    [
        (None, "sku='a' n=2"),
        (None, "{'n': <Row 1>}"),
        (None, ""),
        (None, json.dumps('{"n":1}')),
        (OBJECT, "not found"),
        (STRING, '{"n":1}'),
    ],
)
def test_a_field_of_text_is_never_undefined(run, schema, result, use):
    ended = run(result, schema, f"return [{use}]")

    assert not ended.ok
    assert "the result is text" in ended.text


def test_text_is_still_a_string(run):
    code = "return [typeof r, r.split(',')[1], r[9], r.length, await r, JSON.stringify(r), 'x'.n]"

    assert run("a,b", code=code).text == '["string","b",null,3,"a,b","\\"a,b\\"",null]'


def test_a_result_that_is_only_an_error_has_no_other_fields(run):
    assert run('{"error":"down"}', code="return [r.error, r]").text == '["down",{"error":"down"}]'
    assert "only an error" in run('{"error":"down"}', code="return r.units ?? 0").text
    assert run('{"error":null}', code="return r.units ?? 0").text == "0"


@pytest.mark.parametrize(
    ("code", "is_noticed"),
    [
        ("if (r) await tools.refund()", False),
        ("return r === false", False),
        ("return 'paid'", False),
        ("if (!r || r.error) return 'none'", True),
        ("return 'error' in r", True),
        ("console.log(r)", True),
    ],
)
def test_an_error_in_a_result_must_be_noticed(run, code, is_noticed):
    ended = run('{"error":"down"}', code=code)

    assert ended.ok == is_noticed
    assert is_noticed or 'ignored: {"error":"down"}' in ended.text


@pytest.mark.parametrize("value", [False, 42, "42", "None", [1], {"a": 1}])
def test_a_wrapped_value_arrives_plain_and_still_answers_to_result(run, value):
    ended = run(json.dumps({"result": value}), code="return [r, r.result]", is_wrapped=True)

    assert json.loads(ended.text) == [value, value]


def test_a_single_row_from_mcp_does_not_pass_for_a_list(run):
    assert "not a list" in run('{"n":1}', code="return [r.length]", is_from_mcp=True).text
    assert run('{"length":3}', code="return r.length", is_from_mcp=True).text == "3"


LONG = json.dumps({"a": 2**60, "b": 2**63, "c": 2**60 + 500})


@pytest.mark.parametrize("code", ["r.a / r.b", "r.a /= r.b", "(r.a + r.c) / (r.b + r.b)"])
def test_long_integers_are_not_divided_to_zero(run, code):
    assert "Use Number(x)" in run(LONG, code=code).text


def test_a_small_difference_of_long_integers_is_a_number(run):
    code = "return [(r.c - r.a) / 1000, r.b % r.a === 0, Number(r.a) / Number(r.b)]"

    assert run(LONG, code=code).text == "[0.5,true,0.125]"
