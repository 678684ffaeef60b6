"""Custom tools, namespaces, shells and patches: to the model, each is a function."""

import json

import pytest
from support.tools import PROGRAMS, SET_LAMP, for_programs, output, tool, user

from callwright.testing import call, program

SQL = {"type": "custom", "name": "sql", "description": "Runs a query."}
SHELL, LOCAL_SHELL, PATCH = ({"type": kind} for kind in ("shell", "local_shell", "apply_patch"))
EXITED = [{"stdout": "a.txt\n", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]
EDIT = {"type": "update_file", "path": "a.txt", "diff": "@@\n-old\n+new\n"}


def namespace(name, *tools):
    return {"type": "namespace", "name": name, "description": f"The {name}.", "tools": tools}


def last_call(asked):
    (made,) = asked.messages[-2]["tool_calls"]
    return made["function"]["name"], json.loads(made["function"]["arguments"])


def test_a_custom_tool_takes_raw_text(client, model):
    query = 'SELECT "é"\n  FROM t '
    model.replies(call("sql", input=query), "One row.")

    first = client.ask(tools=[SQL], tool_choice={"type": "custom", "name": "sql"})
    client.ask([output(first.made[0], "1")], tools=[SQL], previous_response_id=first.id)

    assert (first.kinds, first.made[0].input) == (["custom_tool_call"], query)
    assert last_call(model.requests[1]) == ("sql", {"input": query})
    assert model.requests[1].last_message == "1"


def test_a_custom_tool_may_report_several_times(plain, model):
    model.replies(call("sql", input="1"), "Working.", "Done.")
    first = plain.ask(tools=[SQL])
    reports = [output(first.made[0], text) for text in ("One.", "Two.", "Three.")]

    second = plain.ask(reports[:2], previous_response_id=first.id)
    plain.ask([reports[2], user("And?")], previous_response_id=second.id)

    assert model.requests[2].messages[2]["content"] == "One.\nTwo.\nThree."


def test_what_a_tool_reports_unasked_never_passes_for_the_users_words(plain, model):
    model.replies("Two alerts.")
    alert = {"type": "function_call_output", "name": "monitor", "output": "Disk full."}

    plain.ask([user("Watch."), alert, alert | {"call_id": None}])

    results = [one for one in model.requests[0].messages if one["content"] == "Disk full."]
    assert [one["role"] for one in results] == ["tool", "tool"]
    assert last_call(model.requests[0]) == ("monitor", {})


@pytest.mark.parametrize(
    ("syntax", "definition"),
    [("regex", r"\d+ \+ \d+"), ("lark", 'start: INT " + " INT\n%import common.INT')],
)
def test_a_custom_tools_grammar_is_shown_and_enforced(client, model, syntax, definition):
    grammar = {"type": "grammar", "syntax": syntax, "definition": definition}
    model.replies(
        call("sql", input="1 + two"), call("sql", input="1 + "), call("sql", input="1 + 2")
    )

    answer = client.ask(tools=[SQL | {"format": grammar}])

    assert [made.input for made in answer.made] == ["1 + 2"]
    assert definition in model.requests[0].tools["sql"]["description"]


def test_names_are_legal_and_distinct_for_the_model_and_unchanged_for_the_client(client, model):
    long, status = "n" * 90, tool("status")
    tools = [namespace("home", status, SQL), namespace("barn.v2", status), tool(long)]
    tools.append(tool("home__status"))

    def call_each(asked):
        return [call(name, **{"input": "x"} if "sql" in name else {}) for name in asked.tools]

    model.replies(call_each, "Done.")
    first = client.ask(tools=tools)
    results = [output(made, "ok") for made in first.made]
    client.ask([user("Hello"), *first.items, *results], tools=tools)

    assert [(made.namespace, made.name) for made in first.made] == [
        *[("home", "status"), ("home", "sql"), ("barn.v2", "status")],
        *[(None, long), (None, "home__status")],
    ]
    offered, replayed = model.requests[0].tools, model.requests[1].messages[1]["tool_calls"]
    assert [made["function"]["name"] for made in replayed] == list(offered)
    assert all(len(name) <= 64 and name.isidentifier() for name in offered)


@pytest.mark.parametrize(
    ("declared", "arguments", "field", "result", "told"),
    [
        (SHELL, {"commands": ["ls"], "timeout_ms": 50}, "action", {"output": EXITED}, "a.txt"),
        (LOCAL_SHELL, {"command": ["ls", "-a"]}, "action", {"output": "a.txt"}, "a.txt"),
        (PATCH, EDIT, "operation", {"status": "completed"}, "was applied"),
        (PATCH, EDIT, "operation", {"status": "failed", "output": "No a.txt"}, "failed. No a.txt"),
        (
            PATCH,
            {"type": "delete_file", "path": "a"},
            "operation",
            {"status": "completed"},
            "applied",
        ),
    ],
)
def test_a_workspace_tool_has_items_of_its_own(
    client, model, declared, arguments, field, result, told
):
    kind = declared["type"]
    model.replies(call(kind, **arguments), "Done.")

    first = client.ask(tools=[declared], store=False)
    (made,) = first.output
    named = {"id" if declared is LOCAL_SHELL else "call_id": made.call_id}
    result = result | named | {"type": f"{kind}_call_output"}
    second = client.ask([user("Hello"), made.model_dump(), result], tools=[declared])

    assert made.type == f"{kind}_call"
    assert first.fields["output"][0][field].items() >= arguments.items()
    assert last_call(model.requests[1]) == (kind, arguments)
    assert told in model.requests[1].last_message
    assert len(client.sdk.responses.input_items.list(second.id).data) == 3


@pytest.mark.parametrize(
    ("declared", "bad", "good"),
    [
        (SHELL, {"commands": []}, {"commands": ["ls"]}),
        (SHELL, {"command": "ls"}, {"commands": ["ls"]}),
        (PATCH, {"type": "create_file", "path": "a.txt"}, EDIT),
    ],
)
def test_a_forced_workspace_call_is_asked_for_until_valid(plain, model, declared, bad, good):
    kind = declared["type"]
    model.replies(call(kind, **bad), call(kind, **good))

    answer = plain.ask(tools=[SET_LAMP, declared], tool_choice=declared)

    assert (answer.kinds, len(model.requests)) == ([f"{kind}_call"], 2)


def test_a_shells_skills_are_described(plain, model):
    model.replies("Hi")
    skill = {"name": "csv", "description": "Sums columns.", "path": "skills/csv"}

    plain.ask(tools=[SHELL | {"environment": {"type": "local", "skills": [skill]}}])

    assert all(part in model.requests[0].tools["shell"]["description"] for part in skill.values())


def test_a_program_calls_every_kind(plain, model):
    code = f"""
        const [ran, patched, rows] = await Promise.all([
          tools.shell({{commands: ["ls"]}}),
          tools.apply_patch({json.dumps(EDIT)}),
          tools.db__sql("1"),
        ]);
        return [ran[0].stdout, patched, rows];"""
    tools = [PROGRAMS, for_programs(SHELL), for_programs(PATCH), namespace("db", for_programs(SQL))]
    model.replies(program(code), "Done.")

    first = plain.ask(tools=tools)
    _, ran, patched, queried = first.output
    results = [
        output(ran, "") | {"output": EXITED},
        output(patched, "") | {"status": "completed"},
        output(queried, "none"),
    ]
    second = plain.ask(results, tools=tools, previous_response_id=first.id)

    assert json.loads(second.output[0].result) == ["a.txt\n", "The patch was applied.", "none"]


def test_a_web_search_that_is_only_offered_is_left_out(plain, model):
    model.replies("I cannot look that up.")

    answer = plain.ask(tools=[{"type": "web_search"}, SET_LAMP])

    assert [one.type for one in answer.tools] == ["function"]
    assert "cannot search the web" in model.requests[0].messages[0]["content"]
