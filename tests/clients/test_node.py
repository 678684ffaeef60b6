"""The `openai` package for Node.js, and the Vercel AI SDK."""

import pytest

from callwright.testing import call


@pytest.mark.parametrize("transport", ["json", "sse", "websocket"])
def test_the_openai_package(node, task, transport):
    task.script()

    task.check(**node("with_openai.js", prompt=task.prompt, transport=transport))


@pytest.mark.parametrize("options", [{}, {"store": False}, {"strict": True}], ids=str)
def test_the_ai_sdk(node, task, stream, options):
    task.script(with_mistakes="strict" in options)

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
