"""JavaScript as models write it: it does what Node.js does, or says what to write instead.

The programs are in `data/programs`, each after a `//#` line. Node does not get «marked» text.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.sandboxes import BlockingSandbox

TESTS = Path(__file__).parents[1]
PROGRAMS = {
    f"{file.stem}: {name}": code
    for file in sorted((TESTS / "data/programs").glob("*.js"))
    for name, code in re.findall(r"(?ms)^//# (.*?)\n(.*?)(?=^//#|\Z)", file.read_text("utf-8"))
}


@pytest.fixture(scope="module")
def sandbox():
    with BlockingSandbox() as running:
        yield running


@pytest.fixture(scope="module")
def in_node(tmp_path_factory):
    if not shutil.which("node"):
        pytest.skip("Node.js is not on PATH, so there is nothing to compare with.")
    results = tmp_path_factory.mktemp("node") / "runs.json"
    subprocess.run(
        ["node", TESTS / "support/in_node.js", results],
        input=json.dumps([re.sub(r"«[^»]*»", "", code) for code in PROGRAMS.values()]).encode(),
        env=os.environ | {"TZ": "UTC", "LC_ALL": "en_US.UTF-8"},
        check=True,
    )
    return dict(zip(PROGRAMS, json.loads(results.read_bytes()), strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_does_what_node_does(sandbox, in_node, name):
    expected = in_node[name]
    printed = "\n".join(expected["lines"]).replace("\u202f", " ")  # Some versions, before AM.

    run = sandbox.run(re.sub("[«»]", "", PROGRAMS[name]))

    assert run.ok == expected["ok"], run.text
    assert run.calls == expected["calls"]
    assert printed == (run.text if run.ok else run.text.partition("Printed before that:\n")[2])


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("import fs from 'fs'", "cannot import"),
        ("await import('fs')", "no modules"),
        ("require('fs')", "no modules"),
        ("await fetch('x')", "no modules, files or network"),
        ("process.env", "no modules"),
        ("echo(1, 2)", "tools.NAME"),
        ("enum Kind { A }", "plain object"),
        ("class A { constructor(private n: number) {} }", "constructor's body"),
        ("for n in range(3):\n  print(n)", "only JavaScript"),
        ("Here it is:\n```js\nreturn 1\n```", "no prose"),
        ("async function main(id) { return tools.echo({id}) }", "Call the function"),
        ("async (n) => n", "Call it"),
        ("await new Promise(() => {})", "nothing will ever settle"),
        ("(async () => { await new Promise(() => {}) })(); let n", "nothing will ever settle"),
        ("await setTimeout(100)", "new Promise"),
        ("(1.5).toLocaleString('de-DE')", "toFixed"),
        ("(1500).toLocaleString('en', {notation: 'compact'})", "toFixed"),
        ("new Date().toLocaleString('en-US', {timeZone: 'Asia/Tokyo'})", "toISOString"),
        ("new Intl.RelativeTimeFormat('en')", "by hand"),
        ("'東'.localeCompare('西')", "< and >"),
        ("'I'.toLocaleLowerCase('tr')", "toLowerCase"),
        ("Object.keys(tools)", "declared names"),
        ("console.log(tools)", "declared names"),
        ("image('data:')", "only text"),
        ("9007199254740993 / 2", "Number(x)"),
        ("({rows: []}).map(String)", "arrives parsed"),
        ("await tools.echo({ids: new Set([1])})", "plain objects"),
        ("await tools.echo({n: undefined + 1})", "'n' is NaN"),
    ],
)
def test_a_refusal_says_what_to_write(sandbox, code, advice):
    run = sandbox.run(code)

    assert (run.ok, run.calls) == (False, [])
    assert advice in run.text


@pytest.mark.parametrize(
    "use",
    [
        *("r.total", "r + 1", "`${r}`", "[...r]", "({...r})", "({r})", "JSON.parse(r)"),
        *("console.log(r)", "text([r])", "r ? 1 : 2", "!r", "r === 'ok'", "Array.isArray(r)"),
        *("tools.echo({r})", "[1].filter(() => r)", "[1].map(() => r)"),
        "(() => { switch (r) { default: return 1 } })()",
        "(() => { try { return r.total } catch { return 0 } })()",
    ],
)
def test_a_missing_await_is_never_silent(sandbox, use):
    run = sandbox.run(f"const [r] = [tools.echo({{total: 1}})];\nreturn {use}")

    assert not run.ok
    assert "Put `await` before" in run.text


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("const n = 2; n * 2", "4"),
        ("async function main() { return 4 }\nmain()", "4"),
        ("text('a'); 4", "a"),
        ("return {seen: new Set([1]), by: new Map([['a', 1]])}", '{"seen":[1],"by":{"a":1}}'),
        ("return new Map([[1, 'a'], ['1', 'b']])", '[[1,"a"],["1","b"]]'),
        ("return {mean: 0 / 0, error: new Error('x')}", '{"mean":"NaN","error":"Error: x"}'),
        ("return 'Got ' + await tools.echo({n: 1})", 'Got {"n":1}'),
        ("return `${await tools.echo([{n: 1}])} ${await tools.echo([1, 2])}`", '[{"n":1}] 1,2'),
        ("return 'a😀'.slice(0, 2)", "a\ufffd"),
    ],
)
def test_a_result_keeps_what_node_would_lose(sandbox, code, result):
    assert sandbox.run(code).text == result


@pytest.mark.parametrize(
    "number", [2**53, 2**53 + 1, 2**53 + 2, -(2**63), 1234567890123456768, 10**18, 10**21, 10**30]
)
def test_a_long_integer_keeps_its_digits_and_equals_itself(sandbox, number):
    run = sandbox.run(
        f"const {{id}} = await tools.echo({{id: {number}}}); await tools.echo({{id}});"
        f"console.log(id, `${{id}}`, id === {number})"
    )

    assert run.calls == [["echo", f'{{"id":{number}}}']] * 2
    assert run.text == f"{number} {number} true"


@pytest.mark.parametrize(
    "line",
    [
        "const name = user.name;",
        "if (user.name) text(1);",
        "for (const one of user.rows) text(one);",
        "return user.name;",
        "throw new Error('no');",
        "await tools.fail({message: 'no'});",
        "[1].map((n: number) => user.name);",
        "const sum = 1 +* 2;",
    ],
)
def test_an_error_names_its_line(sandbox, line):
    code = f"```ts\ninterface A {{\n n: 1 }}\nconst user = await tools.echo(null);\n\n{line}\n```"

    assert f"at line 6: {line}" in sandbox.run(code).text
