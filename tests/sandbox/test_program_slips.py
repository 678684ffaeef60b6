"""What has one meaning runs as it was meant, and what was right is left as it is."""

import json

import pytest
from support.sandboxes import BlockingSandbox

GET = "(await tools.echo({n})).n"
ONE = "tools.echo({n: 1})"


@pytest.fixture(scope="module")
def sandbox():
    with BlockingSandbox() as running:
        yield running


@pytest.mark.parametrize("keyword", ["", "async "])
@pytest.mark.parametrize(
    ("loop", "meant"),
    [
        (f"return [1, 2].map(@(n) => {GET})", [1, 2]),
        (f"return await [1, 2].map(@(n) => {GET})", [1, 2]),
        (f"return [1, 2, 3].filter(@function (n) {{ return {GET} > 1 }}).length", 2),
        (f"return [1, 2, 3].reduce(@(sum, n) => sum + {GET}, 10)", 16),
        (f"return [1, 2, 3].reduce(@(sum, n) => sum + {GET})", 6),
        (
            f"return [1, 2].reduce(@(by, n) => {{ by[n] = {GET}; return by }}, {{}})",
            {"1": 1, "2": 2},
        ),
        (f"return [[1, 2].find(@n => {GET} > 1), [1].some(@n => {GET} > 1)]", [2, False]),
        (f"return [1, 2]?.every(@n => {GET} > 1)", False),
        (f"return [1, 2].flatMap(@n => [{GET}, 0])", [1, 0, 2, 0]),
        (f"let sum = 0, all = [1, 2]\nall.forEach(@n => {{ sum += {GET} }})\nreturn sum", 3),
        (f"const all = []; new Set([1]).forEach(@n => all.push({GET})); return all", [1]),
        (f"return [[1], [2, 3]].map(row => row.map(@n => {GET}))", [[1], [2, 3]]),
        (f"return [1, 2]\n  .map(@n => {GET})\n  .filter(@n => {GET} > 1)", [2]),
        (f"const load = @(n) => {GET}; return [1, 2].map(load)", [1, 2]),
        (f"@function load(n) {{ return {GET} }}\nreturn load(1) + load(2)", 3),
        (f"return Promise.all([1, 2].map(@n => {GET}))", [1, 2]),
        (f"return {ONE}.then(@({{n}}) => {GET})", 1),
    ],
)
def test_a_callback_is_awaited(sandbox, loop, meant, keyword):
    run = sandbox.run(loop.replace("@", keyword))

    assert run.ok, run.text
    assert json.loads(run.text) == meant


@pytest.mark.parametrize(
    "code",
    [
        "const n = 0; n += 1; return n",
        "for (const i = 0; ; i++) if (i) return i",
        "for (const n of [0]) { n = n + 1; return n }",
        "const {a, b} = {a: 0}; [a] = [1]; return a",
        f"const r = {{}}; const r = await {ONE}; return r.n",
        "let r = {n: 1}\nconst r: number = r.n\nreturn r",
        "const a = 5; const {a, b} = {a: 0, b: 1}; return a + b",
        "function f(n) { const n = n + 1; return n }\nreturn f(0)",
        "const n = 1; { const n = 2; const n = 3 } return n",
        f"const tools = require('tools'); return (await {ONE}).n",
        f"const {{tools}} = require('./tools.js'); return (await {ONE}).n",
        "const {echo} = require('tools'); return (await echo({n: 1})).n",
        "import {\n echo as say } from 'tools'\nreturn (await say({n: 1})).n",
        f"import * as tools from 'tools'; return (await {ONE}).n",
        f"import tools, {{echo}} from 'tools'; return (await {ONE}).n",
        f"async function main() {{ return (await {ONE}).n }} // Done.",
        f"function main(tools) {{ return (await {ONE}).n }}",
        f"'use strict'; const id = 1; const get = (n) => {GET}; const run = () => get(id);",
        f"async function f(n = 1) {{ return {GET} }}\nmodule.exports = {{ f }};",
        f"function f(n = 1) {{ return {GET} }}\nmodule.exports = f;",
        f"async function f(n = 1) {{ return {GET} }}\nf();\nmodule.exports = f;",
        f"async function f(n = 1) {{ return {GET} }}\nexport default f;",
        f"async function f(n = 1) {{ return {GET} }}\nexport {{ f }};",
        f"export async function f(n = 1) {{ return {GET} }}",
        f"export default async function (n = 1) {{ return {GET} }}",
        f"module.exports = async ({{ tools }}) => (await {ONE}).n;",
        f"exports.run = function () {{ return {ONE}.n }}",
        f"async () => (await {ONE}).n",
        f"const {{n}} = await {ONE}; module.exports = n",
        "function main() { text(1) }\nif (require.main === module) main()",
        "return (await echo({n: 1})).n",
        "const r = echo({n: 1}); return r.n",
        f"const {{n}} = {ONE}; return n",
        f"let r; r = {ONE}; return r.n",
        f"const r = {ONE}; return (await tools.echo({{r}})).r.n",
        "for (const n of tools.echo([1])) return n",
        "const n = tools.echo(1); console.log(`${n}`)",
        "return [1].map((n) => await (tools.echo({n})))[0].n",
        "if (tools.echo(false)) return 0; return 1",
        "return [1].map((n) => tools.echo({n}))[0].n",
        "return [1].map((n) => { const r = tools.echo({n}); return r.n })[0]",
        f"function main() {{ const r = {ONE}; return r.n }}\nmain();",
    ],
)
def test_a_slip_runs_as_it_was_meant(sandbox, code):
    assert sandbox.run(code).text == "1"


@pytest.mark.parametrize(
    "code",
    [
        f"const a = {ONE}, b = {ONE}; return (await a).n + (await b).n",
        "const all = [1, 2].map(async (n) => tools.echo({n})); for (const one of all) await one",
        "const all = [1, 2].map((n) => tools.echo({n})); return (await Promise.all(all)).length",
        f"const all = []; for (const n of [1, 2]) {{ const r = {ONE}; all.push(r) }}"
        "return (await Promise.all(all)).map((r) => r.n)",
        f"let kept; const get = () => {{ if (!kept) kept = {ONE}; return kept }};"
        f"return Promise.all([get(), get(), {ONE}])",
        f"[1, 2].forEach(async (n) => {{ text({GET}) }})",
        f"return [1, 2].reduce(async (sum, n) => {GET} + await sum, 0)",
        f"const kept = {{}}; kept.a ??= {ONE}; kept.b ||= {ONE}; await kept.a; await kept.b",
        f"{ONE}; {ONE}; function unused() {{ tools.echo() }}",
    ],
)
def test_calls_that_ran_side_by_side_still_do(sandbox, code):
    run = sandbox.run(code)

    assert run.ok, run.text
    assert list(map(len, run.rounds)) == [2]


def test_a_search_stops_calling_once_it_knows(sandbox):
    assert len(sandbox.run(f"return [1, 2, 3].some(n => {GET} > 1)").calls) == 2


def test_of_two_unused_functions_none_is_run(sandbox):
    run = sandbox.run(f"function a() {{ return {ONE} }}\nfunction b() {{ return {ONE} }}")

    assert (run.ok, run.calls) == (False, [])


def test_mended_lines_keep_their_numbers(sandbox):
    code = f"import {{\n echo\n}} from 'tools';\nconst all = [1].\nmap(n => {GET});\nall.a.b"

    assert sandbox.run(code).text.endswith("at line 6: all.a.b")
