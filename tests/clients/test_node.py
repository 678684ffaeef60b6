"""The `openai` package for Node.js, and the Vercel AI SDK."""

import re
import subprocess

import pytest
from support.snippets import ROOT

from callwright.testing import call, program

SNIPPETS = re.findall(r"```js\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("transport", ["json", "sse", "websocket"])
def test_the_openai_package(node, task, transport):
    task.script()

    task.check(**node("with_openai.js", prompt=task.prompt, transport=transport))


@pytest.mark.parametrize("options", [{}, {"store": False}, {"strict": True}], ids=str)
def test_the_ai_sdk(node, task, stream, options):
    task.script()

    task.check(**node("with_ai_sdk.js", prompt=task.prompt, stream=stream, **options))


@pytest.mark.parametrize("store", [True, False])
def test_the_ai_sdks_shell_patch_and_custom_tools(node, model, stream, store):
    edit = {"type": "create_file", "path": "b.txt", "diff": "+new\n"}
    model.replies(
        call("shell", commands=["ls"]), call("apply_patch", **edit), call("sql", input="1"), "Done."
    )

    ran = node("with_ai_sdk.js", prompt="Go.", stream=stream, store=store, tools="workspace")

    shell, patch, query = ran["orders"]
    assert (shell["action"]["commands"], patch["operation"], query) == (["ls"], edit, "1")
    results = [one["content"] for one in model.requests[-1].messages[2::2]]
    assert "a.txt" in results[0]
    assert (results[1:], ran["answer"]) == (["The patch was applied.", "one row"], "Done.")


def test_the_ai_sdks_mcp_tool_beside_a_function(node, model, shop, stream):
    model.replies(call("mcp__shop__find", sku="a1"), call("stock", sku="tea"), "Done.")

    ran = node("with_ai_sdk.js", prompt="Go.", stream=stream, tools="mcp", url=shop.url)

    assert (ran["answer"], shop.calls) == ("Done.", [("find", {"sku": "a1"})])
    assert [one["content"] for one in model.requests[-1].messages[2::2]] == ['{"rows":[7]}', "2"]


@pytest.mark.parametrize("store", [True, False])
def test_the_ai_sdk_runs_a_program(node, model, stream, store):
    code = "return [await tools.stock({sku: 'tea'}), await tools.stock({sku: 'rice'})]"
    model.replies(program(code), "Done.")

    ran = node("with_ai_sdk.js", prompt="Go.", stream=stream, store=store, tools="programs")

    assert ran == {"answer": "Done.", "orders": []}
    assert model.requests[1].last_message == "[2,40]"


@pytest.mark.parametrize("store", [True, False])
def test_the_ai_sdks_tool_search_and_compaction(node, model, stream, store):
    stock = call("stock", sku="tea")
    model.replies(
        call("search_tools", query="stock"), ["Long. " * 200, stock], "Summary.", stock, "Two."
    )
    settings = {"tools": "search", "compaction": [{"type": "compaction", "compactThreshold": 200}]}

    ran = node("with_ai_sdk.js", prompt="Go.", stream=stream, store=store, **settings)

    assert ran == {"answer": "Two.", "orders": []}
    assert model.requests[-1].messages[0]["content"].endswith("Summary.")


def test_the_ai_sdk_reports_a_failed_response(node, model, stream):
    model.always(call("dim_lights"))

    assert "dim_lights" in node("with_ai_sdk.js", prompt="Go.", stream=stream)["error"]


@pytest.mark.parametrize("code", SNIPPETS, ids=range(len(SNIPPETS)))
def test_a_snippet_of_the_docs_runs(server, model, node_modules, code):
    model.always("Two.")
    redirected = code.replace("http://127.0.0.1:8484/v1", server.base_url)
    assert redirected != code

    command = ["node", "--input-type=module", "--eval", redirected]

    assert subprocess.check_output(command, cwd=node_modules.parent, text=True) == "Two.\n"
