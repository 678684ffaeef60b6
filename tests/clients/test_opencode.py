"""opencode, on Chat Completions and on Messages."""

import json

import pytest
from support.prefixes import assert_each_begins_with_the_last

from callwright.testing import HttpError, call, program, reasoning, scripted_server

QUIET = {
    f"OPENCODE_DISABLE_{name}": "1"
    for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
} | {"npm_config_offline": "true"}  # Or it fetches the package that plugins are written with.
READ = call("read", filePath="note.txt")
EDIT = {"filePath": "note.txt", "oldString": "old", "newString": "new"}


@pytest.fixture(params=["openai-compatible", "anthropic"])
def opencode(request, server, model, binary, run_agent):
    def run(*arguments, base_url=server.base_url):
        """Returns its last words."""
        provider = {
            "npm": f"@ai-sdk/{request.param}",
            "options": {"baseURL": base_url, "apiKey": "unused"},
            "models": {"my-model": {}},
        }
        config = {
            "autoupdate": False,
            "share": "disabled",
            "model": "callwright/my-model",
            "enabled_providers": ["callwright"],
            "provider": {"callwright": provider},
        }
        command = [binary("opencode", "bin/opencode"), "run", "--format", "json", "--title", "Note"]
        events = run_agent(
            *command, *arguments, OPENCODE_CONFIG_CONTENT=json.dumps(config), **QUIET
        )
        return [one["part"]["text"] for one in events if one["type"] == "text"][-1]

    return run


def test_it_edits_a_file_and_the_prompt_cache_holds_over_ten_turns(opencode, model, project):
    model.replies(*[[reasoning("Again."), "Reading.", READ], call("read", filePath=".")] * 3)
    model.replies(READ, call("edit", **EDIT), "Edited.", "Yes.")

    assert opencode("Make the note new.") == "Edited."
    assert opencode("--continue", "Is that all?") == "Yes."

    assert (project / "note.txt").read_text() == "new words\n"
    assert model.requests[1].messages[-2]["reasoning_content"] == "Again."
    assert_each_begins_with_the_last(model.requests, count=10)


def test_it_compacts_after_an_overflow(opencode, model):
    full = HttpError(400, {"error": {"message": "Context size has been exceeded."}})
    model.replies(READ, full, "The note was read.", "Done.")

    assert opencode("Read the note.") == "Done."
    assert "The note was read." in json.dumps(model.requests[-1].messages)


def test_it_runs_a_kept_program(opencode, project):
    code = f"""
        const text = await tools.read({READ.arguments});
        await tools.edit({json.dumps(EDIT)});
        return text.includes("old words");
    """
    with scripted_server(upstream={"programs": "offered"}) as keeping:
        keeping.model.replies(program(code), "Edited.")

        assert opencode("Make the note new.", base_url=keeping.base_url) == "Edited."

    assert keeping.model.requests[1].last_message == "true"
    assert (project / "note.txt").read_text() == "new words\n"
