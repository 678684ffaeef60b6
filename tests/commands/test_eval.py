"""`callwright eval` on a user's cases, against a scripted model."""

import json
import signal
import socket
import subprocess
import time

import pytest
from click.testing import CliRunner
from support.processes import INTERRUPTIBLE
from support.tools import LAMP, SAVE_NOTE, SET_LAMP

from callwright.commands.evaluation.report import wilson_interval
from callwright.commands.main import commands
from callwright.errors import SetupError
from callwright.testing import Chunks, HttpError, Reply, call

DIM = {"name": "set_lamp", "arguments": LAMP}
STRAIGHT = ("--way", "straight")


def case(*expected, **fields):
    return {"input": "Dim the den.", "tools": [SET_LAMP, SAVE_NOTE], "expected": expected} | fields


def numbered(count, **fields):
    return [case(DIM, input=f"Dim lamp {number}.", **fields) for number in range(count)]


class Evaluation:
    def __init__(self, model, url, folder):
        self.model, self.url, self.file = model, url, folder / "cases.jsonl"

    def write(self, *cases):
        self.file.write_text("".join(f"{json.dumps(one)}\n" for one in cases))

    def run(self, *flags):
        arguments = ["eval", str(self.file), "--upstream", self.url, *map(str, flags)]
        return CliRunner().invoke(commands, arguments, catch_exceptions=False)

    def report(self, *flags):
        return json.loads(self.run("--json", *flags).stdout)

    def questions(self):
        return [asked.last_message for asked in self.model.requests]


@pytest.fixture
def evaluation(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLWRIGHT_CACHE", str(tmp_path / "cache"))
    return Evaluation(*upstream, tmp_path)


def test_both_ways_are_scored_side_by_side(evaluation):
    evaluation.write(case(DIM))
    evaluation.model.always(call("set_lamp", room=LAMP["room"], level=str(LAMP["level"])))

    result = evaluation.run("--temperature", 0, "--max-output-tokens", 50)

    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert ["All", "1", "0% (0 to 79)", "100% (21 to 100)"] in rows
    assert ["With an invalid call", "", "1", "0"] in rows
    for asked in evaluation.model.requests:
        assert (asked.body["temperature"], asked.body["max_tokens"]) == (0, 50)
        assert asked.tools["set_lamp"]["parameters"] == SET_LAMP["parameters"]


def note(text):
    return {"name": "save_note", "arguments": {"text": text}}


def saves(*texts):
    return [call("save_note", text=text) for text in texts]


@pytest.mark.parametrize(
    ("expected", "reply", "mistake"),
    [
        ([], "Hello.", None),
        ([], saves("a"), "a call where none fits"),
        ([], Reply(finish_reason="length"), "cut off by the token limit"),
        ([note("a")], "Saved.", "no call"),
        ([note("a")], saves("a", "a"), "wrong number of calls"),
        ([DIM], saves("a"), "wrong tool"),
        ([note("a")], saves("A"), "wrong arguments"),
        ([note("a")], call("save_note", '{"text": "a"'), "wrong arguments"),
        ([note("a")], call("save_note", text="a", more=1), "wrong arguments"),
        ([note("a")], call("save_note"), "wrong arguments"),
        ([note(1)], saves(True), "wrong arguments"),
        ([note(1)], saves(1.0), None),
        ([note([1, 2])], saves([2, 1]), "wrong arguments"),
        ([note("a"), note("b")], saves("b", "a"), None),
        ([note("a"), note("b")], saves("a", "a"), "wrong arguments"),
        ([note({"$any": ["a", "b"]}), note("a")], saves("a", "b"), None),
        ([note({"$any": ["a"], "$optional": True})], call("save_note"), None),
        ([note([{"at": {"$any": [1, 2]}}])], saves([{"at": 2}]), None),
    ],
)
def test_what_counts_as_right(evaluation, expected, reply, mistake):
    evaluation.write(case(*expected))
    evaluation.model.replies(reply)

    found = [one["mistake"] for one in evaluation.report(*STRAIGHT)["mistakes"]]

    assert found == ([mistake] if mistake else [])


def test_a_failed_response_is_wrong_even_where_no_call_fits(evaluation):
    evaluation.write(case())
    evaluation.model.always(call("no_such_tool"))

    score = evaluation.report("--way", "callwright")["scores"]["callwright"]

    assert (score["right"], score["invalid"], score["errors"]) == (0, 0, 0)


def test_a_prompt_carries_the_tools_and_its_calls_are_read_from_the_text(evaluation, tmp_path):
    evaluation.write(case(DIM))
    (tmp_path / "prompt.txt").write_text("Use {braces} and <tools>{{ tools }}</tools>")
    evaluation.model.replies(f"<tool_call>{json.dumps([DIM])}</tool_call>")

    report = evaluation.report("--prompt", tmp_path / "prompt.txt", "--way", "prompt")

    [asked] = evaluation.model.requests
    assert report["scores"]["prompt"]["right"] == 1
    assert asked.messages[0]["content"].startswith('Use {braces} and <tools>[{"type": "function"')
    assert not asked.tools


def test_a_sample_is_seeded_even_and_the_start_of_any_larger_one(evaluation):
    evaluation.write(*numbered(30, category="many"), *[case(category="few")] * 3)
    evaluation.model.always("No.")

    def sampled(*flags):
        evaluation.model.requests.clear()
        return evaluation.report(*STRAIGHT, *flags), evaluation.questions()

    report, six = sampled("--sample", 6)
    sizes = {name: one["straight"]["cases"] for name, one in report["categories"].items()}
    assert sizes == {"many": 3, "few": 3}
    assert sampled("--sample", 9)[1][:6] == six
    assert sampled("--sample", 6, "--seed", 1)[1] != six
    assert sampled("--category", "few", "--concurrency", 4)[0]["scores"]["straight"]["right"] == 3


def test_an_interrupted_run_reports_so_far_and_then_resumes(evaluation):
    evaluation.write(*numbered(4))
    right = call("set_lamp", **LAMP)
    evaluation.model.replies(right, right, right, lambda asked: Chunks(60))
    command = ["eval", evaluation.file, "--upstream", evaluation.url, "--json"]
    with subprocess.Popen([*INTERRUPTIBLE, *command], stdout=subprocess.PIPE) as process:
        while len(evaluation.model.requests) < 4 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        so_far = json.load(process.stdout)
    evaluation.model.reset()
    evaluation.model.always(right)

    report = evaluation.report()

    assert (process.returncode, so_far["answered"], so_far["planned"]) == (1, 1, 4)
    assert (report["answered"], report["mistakes"], len(evaluation.model.requests)) == (4, [], 5)


def test_kept_results_serve_only_the_same_requests(evaluation, tmp_path):
    evaluation.write(case(DIM))
    evaluation.model.always(call("set_lamp", **LAMP))
    results = tmp_path / "results.jsonl"
    kept = (*STRAIGHT, "--results", results)
    evaluation.run(*kept)
    results.write_text(results.read_text() + '{"case":"half a li')

    evaluation.write(case(note("a")))
    assert evaluation.report(*kept)["mistakes"][0]["mistake"] == "wrong tool"
    assert len(evaluation.model.requests) == 1
    for _ in range(2):
        evaluation.run(*kept, "--temperature", 1)
    assert len(evaluation.model.requests) == 2


def test_results_are_never_written_into_another_file(evaluation):
    evaluation.write(case(DIM))
    before = evaluation.file.read_text()

    with pytest.raises(SetupError, match="something other than results"):
        evaluation.run("--results", evaluation.file)

    assert evaluation.file.read_text() == before


def test_a_server_error_is_counted_and_asked_again(evaluation):
    evaluation.write(*numbered(2))
    evaluation.model.replies(HttpError(400, {"error": {"message": "Too long."}}))
    evaluation.model.always(call("set_lamp", **LAMP))

    first = evaluation.run(*STRAIGHT)
    second = evaluation.run(*STRAIGHT)

    assert (first.exit_code, "Server errors" in first.stdout) == (1, True)
    assert (second.exit_code, len(evaluation.model.requests)) == (0, 3)


def test_a_server_that_keeps_failing_ends_the_run(evaluation):
    evaluation.write(*numbered(9))
    evaluation.model.always(HttpError(401, {"error": {"message": "Wrong key."}}))

    with pytest.raises(SetupError, match="'straight' keeps failing: Wrong key"):
        evaluation.run(*STRAIGHT)

    assert len(evaluation.model.requests) == 3


def test_a_server_that_is_down_is_named(evaluation):
    evaluation.write(case(DIM))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        evaluation.url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(SetupError, match="cannot be reached"):
            evaluation.run()


def test_a_name_from_the_config_is_scored_on_its_own_upstream(evaluation, tmp_path):
    evaluation.write(case(DIM))
    evaluation.model.always(call("set_lamp", **LAMP))
    config = tmp_path / "callwright.toml"
    config.write_text(
        f'upstreams.lab.url = "{evaluation.url}"\nmodels.fast = {{upstream = "lab", model = "m1"}}'
    )
    command = ["eval", str(evaluation.file), "--config", str(config)]

    unnamed = CliRunner().invoke(commands, command)
    named = CliRunner().invoke(commands, [*command, "--model", "fast"])

    assert "--model: fast" in str(unnamed.exception)
    assert named.exit_code == 0
    assert [asked.body["model"] for asked in evaluation.model.requests] == ["m1", "m1"]


def test_cases_are_read_as_people_write_them(evaluation):
    nested = {"type": "function", "function": SET_LAMP | {"strict": None}}
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "a\u2028b"}]
    line = json.dumps(case(DIM, tools=[nested], input=chat, id=7, note="Mine"), ensure_ascii=False)
    evaluation.file.write_bytes(f"\ufeff\r\n{line}\r\n\r\n".encode())
    evaluation.model.always(call("set_lamp", **LAMP))

    assert evaluation.report()["mistakes"] == []
    assert [asked.messages for asked in evaluation.model.requests] == [chat, chat]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"input": "Hi", "tools": []}, "missing required field `expected`"),
        (case({"name": "other"}), "'other' is not among the tools"),
        (case({"name": "set_lamp", "args": {}}), "unknown field `args`"),
        (case(note({"$any": "a"})), "Write a choice as"),
        (case(id="first"), "'first' is used twice"),
        (case(tools=[{"type": "web_search"}]), "Only function tools"),
        (case(tools=[{"name": "a", "parameters": {"type": "money"}}]), "Invalid schema"),
    ],
)
def test_a_bad_case_is_named_before_anything_is_asked(evaluation, bad, message):
    evaluation.write(case(id="first"), bad)

    with pytest.raises(SetupError, match=f"line 2: .*{message}"):
        evaluation.run()

    assert not evaluation.model.requests


@pytest.mark.parametrize(
    ("right", "cases", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_intervals_are_those_that_newcombe_published(right, cases, interval):
    assert wilson_interval(right, cases) == interval
