"""With strict fields, a wrong guess at a result's shape ends the program and shows the result."""

import json

import pytest
from msgspec.structs import replace
from support.sandboxes import START, BlockingSandbox, new_job

from callwright.protocol.encoding import encode
from callwright.sandbox.messages import Entry
from callwright.schema.results import Expected
from callwright.schema.shapes import shape_of

PAGE = {"rows": [{"kind": "comet"}, {"kind": "nova"}, {"kind": "nova", "note": "!"}], "more": "s3"}
SHOWN = '{"rows":[{"kind":"comet"},{"kind":"nova"}],"more":"s3"}'


@pytest.fixture(scope="module")
def run():
    with BlockingSandbox() as sandbox:

        def run(code, *results, schema=None):
            expected = Expected(shape=encode(shape_of(schema)) if schema else "")
            entries = [Entry("get", "{}", json.dumps(one), expected=expected) for one in results]
            code = f"const r = await tools.get();\n{code}"
            start = replace(START, strict_fields=True)
            return sandbox.advance(new_job(code, enumerate(entries), start))

        yield run


@pytest.mark.parametrize(
    ("use", "fault"),
    [
        ("r.filter(Boolean)", f"the result of tools.get has no field 'filter'. It is: {SHOWN}"),
        ("for (const row of r) text(row)", f"tools.get is not a list. It is: {SHOWN}"),
        ("return [...r]", "is not a list"),
        ("return r.length", "has no field 'length'"),
        ("return r[0]", "has no field '0'"),
        ("return r?.kind ?? 0", "has no field 'kind'"),
        ("const {total} = r", "has no field 'total'"),
        ("r.rows[0].id", "an object in the result of tools.get has no field 'id'. It is: {\"kind"),
        ("r.rows.kind", "a list in the result of tools.get has no field 'kind'"),
        ("r.more.id", "a string has no field 'id'. It is: \"s3\""),
        ("try { r.total } catch { text('none'); return 0 }", "has no field 'total'"),
        ("try { r.total } catch { await tools.pay() }", "has no field 'total'"),
    ],
)
def test_a_missing_field_ends_the_program(run, use, fault):
    ended = run(use, PAGE)

    assert not ended.ok
    assert fault in ended.text
    assert ended.text.endswith(f"at line 2: {use}")


@pytest.mark.parametrize("result", [42, True, "sold out"])
def test_a_plain_result_has_no_fields(run, result):
    fault = f"the result of tools.get has no field 'units'. It is: {json.dumps(result)}"

    assert fault in run("return r.units", result).text


@pytest.mark.parametrize(
    ("use", "value"),
    [
        ("r.rows.map((row) => row.note ?? 0)", [0, 0, "!"]),
        ("[r.error, r.rows.error, r.rows[3], r.rows[-1], 'n' in r]", [None] * 4 + [False]),
        ("(r.rows[1].seen = 1, r.rows.filter((row) => row.seen).length)", 1),
        ("[r, {...r}, structuredClone(r), JSON.parse(`${r}`), await r]", [PAGE] * 5),
        ("[Array.isArray(r.rows), r.rows instanceof Array, r instanceof Object]", [True] * 3),
        ("[r.rows.push(1), [r.rows].flat().length, [].concat(r).length]", [4, 4, 1]),
        ("{ for (const key in r.rows[0]) return [key] }", ["kind"]),
        (
            "[`${new URLSearchParams(r.rows[0])}`, (1234.5).toLocaleString('en')]",
            ["kind=comet", "1,234.5"],
        ),
    ],
)
def test_a_result_is_still_plain_data(run, use, value):
    assert json.loads(run(f"return (async () => {use})()", PAGE).text) == value


def test_the_last_page_may_lack_its_cursor(run):
    assert run("return [(await tools.get()).more]", PAGE, {"rows": []}).text == "[null]"


def test_a_field_that_the_schema_lists_may_be_absent(run):
    row = {"properties": {"note": {}, "parent": {"$ref": "#/$defs/Row"}}}
    rows = {"anyOf": [{"items": {"$ref": "#/$defs/Row"}}, {"type": "null"}]}
    rates = {"additionalProperties": {"type": "number"}}
    schema = {"properties": {"rows": rows, "more": {}, "rates": rates}, "$defs": {"Row": row}}
    result = {"rows": [{"parent": {}}], "rates": {}}
    code = "return [r.more, r.rows[0].parent.note, r.rates.EUR]"

    assert run(code, result, schema=schema).text == "[null,null,null]"
    assert "no field 'note'" in run("r.note", result, schema=schema).text


def test_a_large_result_is_shown_briefly_and_all_its_rows_count(run):
    result = {"rows": [{"n": 1, "text": "x" * 50}] * 30_000 + [{"late": 1}], "more": "x" * 9000}

    assert run("return r.rows.filter((row) => row.late).length", result).text == "1"
    assert len(run("r.total", result).text) < 500


@pytest.mark.parametrize(
    ("use", "result"),
    [
        ("return r.filter((n) => n > 1)", "[2]"),
        ("let sum = 0; for (const n of r) sum += n; return sum", "3"),
        ("return [r.length, r[0], r.rows[1]]", "[2,1,2]"),
        ("const {rows, n} = await Promise.all([r, {n: 5}]); return rows[0] + n", "6"),
    ],
)
def test_a_misreading_with_one_meaning_runs_as_meant(run, use, result):
    assert run(use, {"rows": [1, 2]}).text == result


def test_a_field_that_several_results_have_is_no_such_misreading(run):
    ended = run("const {n} = await Promise.all([r, r]); return n", {"n": 1})

    assert "the list from Promise.all has no field 'n'" in ended.text
