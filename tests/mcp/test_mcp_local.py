"""Servers that Callwright starts: their file, their tenants, their faults and their check."""

import json
import re
from pathlib import Path

import openai
import pytest
from support.keys import holder
from support.local_servers import ELICITS, SDK_SERVER, WORKS, bare, script
from support.processes import run, serve
from support.shop import trusted
from support.tools import PROGRAMS, for_programs

from callwright.config.settings import McpConfig
from callwright.mcp.operator import configured_servers
from callwright.mcp.variables import with_tenant
from callwright.testing import call, program

TOOLS = [trusted(None)]
NO_TOKEN = script("import sys; sys.exit('SHOP_TOKEN is not set')")


def called(model, client, name="run", **arguments):
    model.replies(call(f"mcp__shop__{name}", **arguments), "Done.")
    return client.ask(tools=TOOLS).of_type("mcp_call")[0]


def saved(tmp_path, **servers):
    (file := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return file


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (NO_TOKEN, "SHOP_TOKEN is not set"),
        (script("import no_such_thing"), "No module named 'no_such_thing'"),
        (script("print('Usage: shop FOLDER')"), "Usage: shop FOLDER"),
        (script("import os; os.write(2, b'caf\\xe9 is closed')"), "caf\ufffd is closed"),
        (script("pass"), "its process ended without a message"),
        ({"command": "no-such-command"}, "no-such-command: No such file"),
        ({"command": __file__}, "Permission denied"),
        (script("pass", cwd="/no/such/folder"), "/no/such/folder, is no folder"),
    ],
)
def test_a_server_that_cannot_start_gives_its_cause(start, entry, cause):
    _, client = start(mcp={"servers": {"shop": entry}})

    with pytest.raises(openai.APIStatusError) as caught:
        client.ask(tools=TOOLS)

    assert caught.value.status_code == 424
    assert cause in caught.value.body["message"]


def test_a_server_that_waits_for_a_person_is_quoted(start):
    waiting = script("import sys; print('Log in first', file=sys.stderr); sys.stdin.read()")
    _, client = start(mcp={"servers": {"shop": waiting}, "timeout_seconds": 2})

    with pytest.raises(openai.APIStatusError, match="in 2 s after it wrote: Log in first"):
        client.ask(tools=TOOLS)


def test_a_crash_in_a_call_gives_its_cause(start):
    model, client = start(mcp={"servers": {"shop": bare("1 / 0")}})

    assert re.search("ZeroDivisionError.*outcome is unknown", called(model, client).error.message)


def test_what_a_server_writes_is_labelled_in_the_log(upstream, tmp_path):
    code = "import os; raise ValueError('Bad key ' + os.environ['API_KEY'])"
    file = saved(tmp_path, shop=script(code, env={"API_KEY": "letmein"}))
    flags = ["--upstream", upstream[1], "--store", tmp_path / "db", "--mcp-servers", file]
    with (
        (tmp_path / "log").open("w") as log,
        serve(*flags, stderr=log) as served,
        pytest.raises(openai.APIStatusError, match=r"Bad key \[redacted\]"),
    ):
        served.client.ask(tools=TOOLS)

    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    labelled = [line["message"] for line in lines if line.get("mcp_server") == "shop"]
    assert "The MCP server 'shop' wrote: ValueError: Bad key [redacted]" in labelled
    assert "letmein" not in repr(lines)


def test_half_a_surrogate_pair_over_stdio(start):
    model, client = start(mcp={"servers": {"shop": bare(r"'shipped \ud83d' * 9000")}})

    assert called(model, client).output == "shipped \ufffd" * 9000


def test_a_question_for_the_user_is_declined(start):
    model, client = start(mcp={"servers": {"shop": bare(ELICITS)}})

    assert called(model, client).output == "decline"


def test_progress_extends_the_time_limit_up_to_a_bound(start):
    limits = {"timeout_seconds": 2, "progress_seconds": 5}
    model, client = start(mcp={"servers": {"shop": bare(WORKS)}, **limits})

    assert called(model, client, steps=25).output == "finished"
    assert "had not finished in 5 s" in called(model, client, steps=1000).error.message


def test_what_the_python_sdk_makes_of_values(start):
    model, client = start(mcp={"servers": {"shop": SDK_SERVER}})
    rows = [{"id": 1}, {"id": 2}]
    calls = [("untyped", rows), ("untyped", ["a", "b"]), ("untyped", None), ("untyped", [])]
    calls += [("rows", rows[:1]), ("rows", [])]
    code = [f"await tools.mcp__shop__{name}({json.dumps({'value': one})})" for name, one in calls]
    model.replies(program(";".join(code)), "Done.")

    made = client.ask(tools=[PROGRAMS, for_programs(TOOLS[0])]).of_type("mcp_call")

    wanted = [rows, ["a", "b"], None, None, {"result": rows[:1]}, {"result": []}]
    assert [json.loads(one.output) for one in made] == wanted


def test_each_tenant_has_its_own_arguments_variables_and_folder(start, tmp_path):
    told = "' '.join([sys.argv[1], os.environ['DB'], os.path.basename(os.getcwd())])"
    entry = bare(told, "/srv/${tenant}", env={"DB": "${tenant}.db"}, cwd=f"{tmp_path}/${{tenant}}")
    store = str(tmp_path / "store.db")
    model, client = start(store=store, mcp={"servers": {"shop": entry}})

    said = [called(model, holder(client, store, name)).output for name in ("ann", "bob")]

    assert said == ["/srv/ann ann.db ann", "/srv/bob bob.db bob"]


def test_any_tenant_is_one_harmless_word_of_its_own():
    names = ["ann", "Ann", "oidc:ann", "oidc-ann", "..", "../ann", "-rf", "$(id)", "a b", "名"]
    names += ["${HOME}", "x" * 500, "x" * 501, with_tenant("${tenant}", "Ann")]

    words = {with_tenant("${tenant}", name) for name in names}

    assert len(words) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9_-]{0,63}", word) for word in words)


def test_the_file_of_vs_code(tmp_path):
    (file := tmp_path / ".vscode" / "mcp.json").parent.mkdir()
    file.write_text(r"""// For C:\Users\me
    {"inputs": [], /* "servers": {}, */ "servers": {
        "files": {"type": "stdio", "command": "npx", // Needs Node.js
            "args": ["${workspaceFolder}/docs", "${userHome}", "a,]", "C:\\docs",],
            "env": {"PORT": 80, "DEBUG": true, "UNSET": null,},},
        "web": {"url": "https://a.example//mcp/*",},
    },} // The end""")

    files, web = configured_servers(McpConfig(servers_file=str(file))).values()

    assert files.args == [f"{tmp_path}/docs", str(Path.home()), "a,]", r"C:\docs"]
    assert (files.env, web.url) == ({"PORT": "80", "DEBUG": "true"}, "https://a.example//mcp/*")


def test_check_shows_each_servers_tools_or_error(tmp_path):
    file = saved(tmp_path, shop=bare(), depot=NO_TOKEN, old=NO_TOKEN | {"disabled": True})
    (config := tmp_path / "config.toml").write_text(
        '[[mcp.rules]]\naction = "forbid"\nserver = "shop"\ntools = ["erase", "rum"]'
    )

    ended = run("check", "--mcp-servers", file, "--config", config)

    assert (ended.returncode, ended.stderr) == (1, "")
    assert ended.stdout.strip().splitlines() == [
        "The MCP server 'shop' has 1 tool.",
        "  run",
        "  Forbidden by a rule: erase",
        "  A rule names what matches no tool: rum",
        "The MCP server 'depot' does not work: its process ended after it wrote: "
        "SHOP_TOKEN is not set.",
    ]


@pytest.mark.parametrize("with_model", [False, True])
def test_check_as_json(upstream, tmp_path, with_model):
    model, url = upstream
    model.always(lambda asked: call("get_weather", city="Oslo") if asked.tools else "Hello.")
    flags = ["--mcp-servers", saved(tmp_path, shop=bare()), *["--upstream", url] * with_model]

    ended = run("check", "--json", *flags)

    report = json.loads(ended.stdout)
    assert (ended.returncode, report["works"], "findings" in report) == (0, True, with_model)
    assert report["mcp_servers"][0]["tools"] == ["run", "erase"]
