"""Claude Code, on Messages."""

import json

import pytest
from support.prefixes import assert_each_begins_with_the_last

from callwright.testing import HttpError, call, program, reasoning, scripted_server

QUIET = dict.fromkeys(
    [
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
    ],
    "1",
)
TOO_LONG = "request (40000 tokens) exceeds the available context size (32768 tokens)"


@pytest.fixture
def claude(server, model, binary, run_agent):
    def run(prompt, *flags, base_url=server.base_url):
        """Returns its answer."""
        command = [binary("@anthropic-ai/claude-code", "claude"), "-p", prompt, *flags]
        *_, result = run_agent(
            *command,
            *("--output-format", "json", "--allowedTools", "Read", "Edit"),
            ANTHROPIC_BASE_URL=base_url.removesuffix("/v1"),
            ANTHROPIC_API_KEY="unused",
            ANTHROPIC_MODEL="my-model",
            **QUIET,
        )
        return result["result"]

    return run


@pytest.fixture
def note(project):
    return project / "note.txt"


@pytest.fixture
def read(note):
    return call("Read", file_path=str(note))


def edit_of(note):
    return {"file_path": str(note), "old_string": "old", "new_string": "new"}


def test_it_reads_and_edits_a_file(claude, model, note, read):
    slip = call("Edit", file_path=str(note))
    model.replies([reasoning("Read it first."), "Reading.", read], slip)
    model.replies(call("Edit", **edit_of(note)), "Edited.")

    assert claude("Make the note new.") == "Edited."

    assert note.read_text() == "new words\n"
    assert "old words" in json.dumps(model.requests[1].messages)
    assert model.requests[3].messages[2]["reasoning_content"] == "Read it first."
    assert "billing-header" not in json.dumps(model.requests[0].body)


def test_its_tool_search_loads_a_tool(claude, model):
    model.replies(call("ToolSearch", query="select:NotebookEdit"), "Loaded.")

    assert claude("Find a tool for notebooks.") == "Loaded."

    before, after = (set(one.tools) for one in model.requests)
    assert (after - before, "DeferredToolPlaceholder" in after) == ({"NotebookEdit"}, False)


def test_it_compacts_after_an_overflow(claude, model, read):
    full = HttpError(400, {"error": {"message": TOO_LONG}})
    model.replies(["First.", read], ["Second.", read], full)
    model.replies("<summary>The note was read.</summary>", "Done.")

    assert claude("Read the note.") == "Done."

    shown = json.dumps(model.requests[-1].messages)
    assert ("The note was read." in shown, "First." in shown) == (True, False)


def test_the_prompt_cache_holds_over_ten_turns(claude, model, read):
    model.replies(*[[reasoning("Again."), "Reading.", read]] * 8)
    model.always("Read.")

    claude("Read the note.")
    claude("Is that all?", "--continue")

    assert_each_begins_with_the_last(model.requests, count=10)


def test_it_runs_a_kept_program(claude, project, note):
    (folder := project / "notes").mkdir()
    (folder / "CLAUDE.md").write_text(
        "Be tidy."
    )  # It comes as a reminder, beside the first result.
    note = note.rename(folder / note.name)
    code = f"""
        const text = await tools.Read({json.dumps({"file_path": str(note)})});
        await tools.Edit({json.dumps(edit_of(note))});
        return text.includes("old words");
    """
    with scripted_server(upstream={"programs": "offered"}) as keeping:
        keeping.model.replies(program(code), "Edited.")

        assert claude("Make the note new.", base_url=keeping.base_url) == "Edited."

    results = [one for one in keeping.model.requests[1].messages if one["role"] == "tool"]
    assert ([one["content"] for one in results], note.read_text()) == (["true"], "new words\n")
    assert "Be tidy." in keeping.model.requests[1].last_message
