"""Runs every Python snippet of the README and the docs, each on its own.

A snippet that imports a package which is not installed is skipped if the line before its fence says
`<!-- needs: package -->`. URLs are redirected to the test's servers: see `support/snippets.py`.
"""

import json
import re

import pytest
from support.snippets import ROOT, execute

from callwright.testing import call, program

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]

_SNIPPET = re.compile(
    r"(?:<!-- needs: (?P<needs>[\w., ]+) -->\s+)?"
    r"^(?P<indent> *)```py(?:thon)?\n(?P<code>.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)
_SAMPLES = {"string": "tea", "integer": 1, "number": 1, "boolean": True, "null": None}
_FORMATS = {"date": "2026-04-02", "date-time": "2026-04-02T09:00:00Z"}


def snippets():
    for path in PAGES:
        text = path.read_text("utf-8")
        for found in _SNIPPET.finditer(text):
            above = text.count("\n", 0, found.start("code"))
            code = re.sub(rf"(?m)^{found['indent']}", "", found["code"])
            needs = re.findall(r"[\w.]+", found["needs"] or "")
            # With the lines above it, so that a traceback points into the page.
            yield pytest.param(path, "\n" * above + code, needs, id=f"{path.name}:{above}")


def sample(schema, root=None):
    """A value that fits the simple schemas of the docs."""
    root = root or schema
    if "$ref" in schema:
        return sample(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "const" in schema or "enum" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return sample(choices[0], root)
    kind = schema.get("type", "object")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {
            name: sample(schema["properties"][name], root) for name in schema.get("required", ())
        }
    if kind == "array":
        return [sample(schema.get("items", {}), root)] * max(1, schema.get("minItems", 1))
    return schema.get("minimum", _FORMATS.get(schema.get("format"), _SAMPLES[kind]))


def obliging(asked):
    """Calls the first tool that it is offered, and then answers in the format that is asked for."""
    choice = asked.body.get("tool_choice")
    is_forced = choice == "required" or isinstance(choice, dict)
    if asked.tools and choice != "none" and (is_forced or asked.messages[-1]["role"] != "tool"):
        name = choice["function"]["name"] if isinstance(choice, dict) else next(iter(asked.tools))
        if name == "run_program":
            return program("return 1")
        return call(name, json.dumps(sample(asked.tools[name]["parameters"])))
    if wanted := asked.body.get("response_format"):
        return json.dumps(sample(wanted.get("json_schema", {}).get("schema", {})))
    return "That is done."


@pytest.mark.parametrize(("path", "code", "needs"), list(snippets()))
def test_a_snippet_runs(server, model, upstream, shop, monkeypatch, tmp_path, path, code, needs):
    for package in needs:
        pytest.importorskip(package)
    for scripted in (model, upstream[0]):
        scripted.always(obliging)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("builtins.input", lambda prompt="": "y")

    defined = execute(code, path, server, upstream_url=upstream[1], mcp_url=shop.url)

    for name, test in list(defined.items()):
        if name.startswith("test_"):
            test()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_to_files(path):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", path.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)

    assert [target for target in targets if not (path.parent / target).exists()] == []
