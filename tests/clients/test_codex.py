"""Codex CLI. The name of the model decides which tools it offers, and in which form."""

import base64
import json

import pytest
from support.prefixes import assert_each_begins_with_the_last

from callwright.testing import HttpError, Reply, call, reasoning

CONFIG = """
model_provider = "callwright"
approval_policy = "never"
sandbox_mode = "danger-full-access"  # Its sandbox needs privileges, and the commands are scripted.
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.callwright]
name = "{name}"
base_url = "{base_url}"
wire_api = "responses"
supports_websockets = {websockets}
stream_max_retries = 0
"""
PATCH = "*** Begin Patch\n*** Update File: note.txt\n@@\n-old words\n+new words\n*** End Patch\n"
DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
READ = {"cmd": "cat note.txt", "login": False}
STEPS = {
    "my-model": [
        call("exec_command", **READ),
        call("exec_command", cmd=f"apply_patch <<'END'\n{PATCH}END"),
    ],
    "gpt-5.5": [call("exec_command", **READ), call("apply_patch", input=PATCH)],
    "gpt-6-sol": [
        call("functions__exec", input=f"text(await tools.exec_command({json.dumps(READ)}))"),
        call("functions__exec", input=f"await tools.apply_patch({json.dumps(PATCH)})"),
    ],
}


@pytest.fixture(params=["sse", "websocket"])
def codex(request, server, model, node_modules, run_agent, home, tapped):
    uses_socket = request.param == "websocket"

    def run(*arguments, name="Callwright"):
        """Returns the events that Codex printed."""
        settings = {"base_url": server.base_url, "websockets": json.dumps(uses_socket)}
        (home / "config.toml").write_text(CONFIG.format(name=name, **settings))
        command = [node_modules / ".bin/codex", "exec", "--json", "--skip-git-repo-check"]
        return run_agent(*command, *arguments, CODEX_HOME=home)

    yield run
    assert {kind.__name__ == "WebSocketResponse" for kind, _, data in tapped if data} == {
        uses_socket
    }


def said(events, kind="agent_message"):
    assert events[-1]["type"] == "turn.completed", events
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    return [item["text"] for item in items if item["type"] == kind]


@pytest.mark.parametrize("name", STEPS)
def test_it_runs_a_command_and_edits_a_file(codex, model, project, name):
    read, edit = STEPS[name]
    model.replies([reasoning("Read it first."), "Reading.", read], edit, "Edited.")

    events = codex("-m", name, "Make the note new.")

    assert said(events) == ["Reading.", "Edited."]
    assert (project / "note.txt").read_text() == "new words\n"
    assert "old words" in model.requests[1].last_message
    assert model.requests[2].messages[-4]["reasoning_content"] == "Read it first."


def test_a_patch_that_breaks_the_grammar_never_reaches_it(codex, model, project):
    broken = call("apply_patch", input="--- a/note.txt\n+++ b/note.txt")
    model.replies(broken, call("apply_patch", input=PATCH), "Edited.")

    assert said(codex("-m", "gpt-5.5", "Make the note new.")) == ["Edited."]
    assert "a/note.txt" not in json.dumps(model.requests[2].messages)


def test_it_shows_reasoning_and_views_an_image(codex, model, project):
    (project / "dot.png").write_bytes(base64.b64decode(DOT))
    model.replies([reasoning("Look first."), call("view_image", path="dot.png")], "A dot.")

    assert said(codex("-m", "my-model", "What is dot.png?"), "reasoning") == ["Look first."]
    assert model.requests[1].messages[-1]["content"][-1]["type"] == "image_url"


def test_its_own_tool_search_loads_a_tool(codex, model):
    model.replies(call("search_tools", query="get goal"), call("goals__get_goal"), "None.")

    assert said(codex("-m", "gpt-5.5", "What is the goal?")) == ["None."]
    assert "goals__get_goal" not in model.requests[0].tools
    assert len(model.requests) == 3


@pytest.mark.parametrize("name", STEPS)
def test_it_resumes_with_another_effort(codex, model, name):
    model.replies("Hello, Ada.", "Ada.")
    codex("-m", name, "I am Ada.")

    events = codex("-m", name, "-c", "model_reasoning_effort=high", "resume", "--last", "Who am I?")

    assert said(events) == ["Ada."]
    assert "Hello, Ada." in json.dumps(model.requests[1].messages)
    assert model.requests[1].body["reasoning_effort"] == "high"


@pytest.mark.parametrize("provider", ["Callwright", "OpenAI"])
def test_it_compacts_in_either_of_its_ways(codex, model, provider):
    long = Reply(call("exec_command", **READ), usage=(90_000, 5))
    model.replies(long, "The note was read.", "Done.")
    limit = "model_auto_compact_token_limit=50000"

    assert said(codex("-m", "my-model", "-c", limit, "Read the note.", name=provider)) == ["Done."]
    shown = json.dumps(model.requests[2].messages)
    assert ("The note was read." in shown, "old words" in shown) == (True, False)


def test_it_recognises_a_full_context(codex, model):
    model.always(HttpError(400, {"error": {"message": "maximum context length is 8 tokens"}}))

    last = codex("-m", "my-model", "Hello")[-1]

    assert last["type"] == "turn.failed"
    assert "ran out of room" in last["error"]["message"]


def test_a_script_may_report_more_than_once(codex, model):
    model.replies(call("functions__exec", input="notify('halfway'); text('finished')"), "Done.")

    assert said(codex("-m", "gpt-6-sol", "Go.")) == ["Done."]
    assert all(
        word in json.dumps(model.requests[1].messages[-2:]) for word in ("halfway", "finished")
    )


def test_a_sub_agent_gets_its_task_and_reports_back(codex, model):
    steps = [
        call(
            "collaboration__spawn_agent",
            task_name="count",
            message="Count the sheep.",
            fork_turns="none",
        ),
        call("collaboration__wait_agent"),
        "Done.",
    ]

    def reply(asked):
        return steps.pop(0) if "Delegate." in json.dumps(asked.messages) else "Eleven sheep."

    model.always(reply)

    assert said(codex("-m", "gpt-6-sol", "Delegate.")) == ["Done."]
    assert any(asked.last_message.endswith("Count the sheep.") for asked in model.requests)
    assert model.requests[-1].last_message.endswith("Eleven sheep.")


def test_the_prompt_cache_holds_over_ten_turns(codex, model):
    model.replies(*[[reasoning("Again."), "Reading.", call("exec_command", **READ)]] * 8)
    model.always("Read.")

    codex("-m", "my-model", "Read the note.")
    codex("-m", "my-model", "resume", "--last", "Is that all?")

    assert_each_begins_with_the_last(model.requests, count=10)
