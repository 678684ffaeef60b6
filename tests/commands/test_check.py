"""`callwright check` tells what a server does, and what is wrong with how it was named."""

import json
import socket

import pytest
from support.processes import run

from callwright.testing import HttpError, Reply, call

KEY = "sk-never-shown"


def obedient(asked):
    if "response_format" in asked.body:
        return '{"city":"q7"}'
    if not asked.tools or asked.messages[-1]["role"] == "tool":
        return Reply("It is 37 degrees.", usage=(len(str(asked.messages)), 5))
    is_named = isinstance(asked.body.get("tool_choice"), dict)
    return call("get_time" if is_named else "get_weather", city="q7")


def leaky(asked):
    written = '<tool_call>{"name":"get_weather","arguments":{"city":"Oslo"}}</tool_call>'
    return written if asked.tools else "Hello."


def checked(url, *flags):
    result = run("check", "--upstream", url, "--json", *flags)
    report = json.loads(result.stdout)
    return result.returncode, {finding["feature"]: finding for finding in report["findings"]}


def test_a_server_that_does_everything(upstream):
    model, url = upstream
    model.always(obedient)

    status, found = checked(url)

    lacking = [feature for feature in found if found[feature]["supported"] != "yes"]
    assert (status, lacking) == (0, ["Reasoning", "Refusing a long prompt"])


def test_a_server_that_leaks_calls_and_ignores_constraints(upstream):
    model, url = upstream
    model.always(leaky)

    status, found = checked(url, "--model", "any")

    assert status == 0
    assert found["Past calls in the prompt"]["overrides"] == {"past_calls": "hermes"}
    assert "Recovers" in found["Tool calls"]["handling"]
    for feature in ("Tool calls", "tool_choice: required", "tool_choice: a name", "JSON schema"):
        assert found[feature]["supported"] == "no"


def test_a_template_that_drops_the_tools_gets_a_remedy(upstream):
    model, url = upstream
    model.always(Reply("I cannot.\x1b[2J", usage=(20, 3)))

    result = run("check", "--upstream", url)

    assert (result.returncode, result.stderr) == (1, "")
    assert "the tools never reach the model" in result.stdout
    assert "[upstream.overrides]\nnative_tools = false" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_name_from_the_config_is_checked_on_its_own_upstream(upstream, tmp_path):
    model, url = upstream
    model.always(obedient)
    config = tmp_path / "config.toml"
    config.write_text(f'upstreams.a.url = "{url}"\nmodels.fast = {{upstream = "a", model = "b"}}')

    assert run("check", "--config", config, "--model", "fast").returncode == 0
    assert {asked.body["model"] for asked in model.requests} == {"b"}


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (HttpError(404, {"error": "model 'x' not found"}), "The server has: scripted."),
        (HttpError(401, {"error": f"Bad key {KEY}"}), "CALLWRIGHT_UPSTREAM_API_KEY"),
        (HttpError(404, "<html>\n<h1>Not Found</h1>\n</html>"), "Check --upstream"),
    ],
)
def test_a_mistake_is_one_line_with_a_remedy(upstream, reply, remedy):
    model, url = upstream
    model.always(reply)

    result = run("check", "--upstream", url, env={"CALLWRIGHT_UPSTREAM_API_KEY": KEY})

    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert remedy in line
    assert KEY not in line


def test_a_server_that_is_down_or_not_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"

        assert "cannot be reached" in run("check", "--upstream", url, "--model", "m").stderr

    assert run("check").stderr.startswith("Error: Name the server")
