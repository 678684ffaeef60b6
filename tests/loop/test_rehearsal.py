"""A fault of shape ends a new program before its first call, and nothing else does."""

import pytest
from support.tools import PROGRAMS, for_programs, tool

from callwright.testing import program


def record(is_closed, **fields):
    closing = {"additionalProperties": False} if is_closed else {}
    return {"type": "object", "properties": fields, **closing}


def tools(is_closed):
    row = record(is_closed, id={"type": "string"}, late={"type": "boolean"}, extra={})
    rows = {"type": "array", "items": {"$ref": "#/$defs/Row"}}
    page = record(is_closed, rows=rows, next={"type": ["string", "null"]}) | {"$defs": {"Row": row}}
    close = tool("close", id={"type": "string", "pattern": "^T"})
    return [tool("list", settings={"output_schema": page}), close]


@pytest.fixture
def begin(plain, model):
    def begin(code, *, is_closed=True):
        model.replies(program(f"const r = await tools.list();\n{code}"), "Done.")
        return plain.ask(tools=[PROGRAMS, *map(for_programs, tools(is_closed))])

    return begin


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("await tools.close({id: r.next});\nawait tools.notify({})", "There is no tool 'notify'"),
        ("for (const row of r.rows) await tools.close({id: row})", "Invalid arguments"),
        ("await tools.close({id: r.rows.map((row) => row.id)})", "Invalid arguments"),
        ("await tools.close({id: r.rows[0].key})", "has no field 'key'"),
        ("text(r.next);\nfor (const row of r) text(row)", "is not a list. Its shape is: {"),
        ("return r.items.length", "has no field 'items'"),
    ],
)
def test_a_fault_of_shape_ends_the_program_at_once(begin, code, fault):
    answer = begin(code)

    ended = answer.of_type("program_output")[0]
    assert (answer.calls, ended.status) == ([], "incomplete")
    assert fault in ended.result
    assert ended.result.endswith(f"{code.splitlines()[-1]}\nNo tool call had run.")


@pytest.mark.parametrize(
    "code",
    [
        "return r.total",
        "return (r.items ?? r.rows).find((row) => row.id === 'T1').late",
        "return r.rows.find((row) => row.id === 'T1').late",
        "return r.rows[0].extra.a.b",
        "return JSON.parse(r.next).page",
        "return (await tools.close({id: r.rows[0].id})).receipt.id",
        "try { await tools.notify({}) } catch {}",
        "if (!r.rows[0].late)\n  await tools.notify({})",
        "const tell = () => tools.notify({});\nif (r.next !== 'end') await tell()",
        "await tools.list({}); if (!r.rows[0].late) await tools.notify({})",
        "while ((await tools.list()).next);",
        "await new Promise((wake) => setTimeout(wake, 29000)); throw new Error('late')",
    ],
)
def test_a_program_that_may_work_goes_on(begin, code):
    assert begin(code).calls == [("list", {})]


def test_an_open_schema_may_have_more_fields(begin):
    assert begin("return r.items.length", is_closed=False).calls == [("list", {})]


@pytest.mark.parametrize(
    ("code", "is_stopped"),
    [
        ("return r.total", True),
        ("for (const row of r.rows) if (row.overdue) await tools.close({id: row.id})", True),
        ("return r.rows[0].extra.total", False),
        ("return r[r.next]", False),
        ("if (r.next !== 'end') return r.message", False),
    ],
)
def test_with_strict_fields_any_unlisted_field_counts(start, code, is_stopped):
    model, client = start(upstream={"programs": "first"})
    model.replies(program(f"const r = await tools.list();\n{code}"))
    model.always("Done.")

    answer = client.ask(tools=tools(is_closed=False))

    assert answer.calls == ([] if is_stopped else [("list", {})])
    assert ("has no field" in str(model.requests[-1].messages[-3:])) == is_stopped
