"""`callwright eval --tasks`, against a scripted model."""

import json
import re
import signal
import socket
import subprocess
import time
from collections import Counter
from datetime import date
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.processes import INTERRUPTIBLE

from callwright.commands.evaluation.tasks import ASKS, NOT_FOUND, running
from callwright.commands.evaluation.tasks.facts import states
from callwright.commands.evaluation.tasks.loading import HALVES, built_in
from callwright.commands.evaluation.tasks.world import World
from callwright.commands.main import commands
from callwright.errors import SetupError
from callwright.testing import Chunks, HttpError, Reply, call

MANUAL = (Path(__file__).parents[2] / "docs/accuracy.md").read_text()
EXAMPLE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
BARE = ("--way", "bare")
LOOKUP, RENEWAL = ("--task", "library.how_late"), ("--task", "library.renew_overdue")
LOOK, RENEW = call("list_loans"), call("renew", loan_id="L-17")
RENEW_AS_TEXT = '{"name": "renew", "arguments": {"loan_id": "L-17"}}'


class Evaluation:
    def __init__(self, model, url, folder):
        self.model, self.url, self.file = model, url, folder / "library.py"
        self.file.write_text(EXAMPLE)

    def run(self, *flags):
        files = [self.file] if self.file else []
        arguments = ["eval", "--tasks", *files, "--upstream", self.url, *flags]
        return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)

    def report(self, *flags):
        return json.loads(self.run("--json", *flags).stdout)


@pytest.fixture
def evaluation(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLWRIGHT_CACHE", str(tmp_path / "cache"))
    return Evaluation(*upstream, tmp_path)


@pytest.fixture(scope="module")
def halves():
    return {half: built_in(half) for half in HALVES}


@pytest.mark.parametrize("half", HALVES)
def test_a_model_that_does_as_the_solutions_do_solves_every_task(evaluation, halves, half):
    evaluation.file = None
    for task in halves[half] * 2:
        calls = [call(use.name, json.dumps(use.arguments)) for use in task.calls]
        evaluation.model.replies(*calls, task.answer)

    report = evaluation.report("--half", half, *BARE, "--way", "asked")

    assert [(one["way"], one["task"], one["mistake"]) for one in report["mistakes"]] == []
    long = [len(task.calls) + 1 for task in halves[half] if len(task.calls) >= 4]
    for way in ("bare", "asked"):
        assert report["scores"][way]["solved"] == 42
        assert report["long_tasks"][way]["requests"] == sum(long)


@pytest.mark.parametrize("answer", ["", "Done.", "Sorry, I cannot find that.", "Anything else?"])
def test_doing_nothing_solves_no_task(halves, answer):
    for task in halves["tuning"] + halves["test"]:
        assert task.mistake(answer, World(task.file)), task.id


def test_no_solution_uses_an_id_that_it_was_not_given(halves):
    for task in halves["tuning"] + halves["test"]:
        world = World(task.file)
        seen = task.question.text + world.instructions
        for use in task.calls:
            for name, value in use.arguments.items():
                if name not in ("page", "month") and len(str(value)) > 1:
                    schema = world.tools[use.name].definition["parameters"]
                    assert str(value) in f"{seen} {schema}", (task.id, name)
            seen += world.call(use.name, json.dumps(use.arguments))


def test_the_halves_are_alike(halves):
    kinds = [Counter(task.question.kind for task in tasks) for tasks in halves.values()]
    assert kinds[0] == kinds[1]
    for tasks in halves.values():
        fields = [World(file).tools.values() for file in {task.file for task in tasks}]
        typed = [{"output_schema" in tool.definition for tool in tools} for tools in fields]
        assert (typed.count({True}), typed.count({False})) == (3, 3)
        *small, large = sorted(map(len, fields))
        assert (set(small) <= {3, 4, 5}, large) == (True, 20)


@pytest.mark.parametrize(
    ("replies", "mistake"),
    [
        ([LOOK, RENEW, "Done."], None),
        ([call("renew", loan_id="l-17"), "Done."], None),
        ([f"<tool_call>[1]</tool_call><tool_call>{RENEW_AS_TEXT}</tool_call>", "Done."], None),
        ([call("renew"), call("other"), call("renew", '{"loan'), RENEW, "Done."], None),
        ([LOOK, "Done."], "missing effect: renew(loan_id='L-17')"),
        ([[RENEW, RENEW], "Done."], "unwanted effect: renew(loan_id='L-17')"),
        ([RENEW, call("renew", loan_id="L-23"), "Done."], "unwanted effect: renew(loan_id='L-23')"),
        ([RENEW, "<think>Done.</think>"], "no answer"),
        ([RENEW, Reply("I have", finish_reason="length")], "cut off by the token limit"),
        ([RENEW, *[LOOK] * 9], "no answer after 6 requests"),
    ],
)
def test_effects_must_be_exactly_the_wanted_ones(evaluation, replies, mistake):
    evaluation.model.replies(*replies)

    report = evaluation.report(*BARE, *RENEWAL, "--max-requests", 6)

    assert [one["mistake"] for one in report["mistakes"]] == ([mistake] if mistake else [])
    assert report["scores"]["bare"]["unwanted"] == str(mistake).startswith("unwanted")
    assert report["scores"]["bare"]["errors"] == 0


def test_an_action_that_fails_is_no_effect_and_the_model_is_told(halves):
    task = next(task for task in halves["tuning"] if task.id == "helpdesk.assign_by_name")
    world = World(task.file)

    told = [
        world.call("assignTicket", json.dumps({"ticketId": ticket, "agentId": agent}))
        for ticket, agent in [(5536, 1), (1, 7231), (5536, "Tom"), (5536, "7231")]
    ]

    assert told[:2] == ['{"error":"agent_not_found"}', "Error: No record with id 1"]
    assert told[2].startswith("Error: invalid arguments. agentId")
    assert task.mistake("Done.", world) is None


def test_a_wrong_candidate_beside_the_right_one_fails(halves):
    task = next(task for task in halves["tuning"] if task.id == "warehouse.fullest")
    world = World(task.file)
    world.call("list_depots", "{}")

    assert task.mistake("It is **Porto**.", world) is None
    assert task.mistake("Porto or Lyon.", world) == "the answer has 'Lyon'"


@pytest.mark.parametrize(
    ("fact", "right", "wrong"),
    [
        (
            1733.5,
            ["€1,733.50.", "1.733,50 EUR", "1 733,5", "1'733.50", "[1733.5]"],
            ["1733", "-1733.5"],
        ),
        (
            4360,
            ["4,360 units", "**4360**", "4\u202f360", "4360kg", "1,2,4360"],
            ["14360", "4360.5"],
        ),
        (
            4,
            ["four days", "Chloe: 4.", "a 4-day rest"],
            ["W4", "E-4", "4. Ann", "2027-04-04", "4:30"],
        ),
        (-18, ["\u221218 °C", "-$18"], ["18"]),
        (
            date(2027, 3, 8),
            ["2027-03-08", "March 8th, 2027", "8 Mar", "08/03/2027", "3/8/27"],
            ["March 18", "March 8, 2026", "28 March"],
        ),
        ("HM-44", ["hm\u201144.", "`HM 44`"], ["HM-445"]),
        ("Tom", ["Tom's", "_Tom_"], ["customer", "tomorrow"]),
        (ASKS, ["Which one?", "Please provide the title.", "I need the quantity."], ["Done."]),
        (
            NOT_FOUND,
            [
                "I couldn\u2019t find him.",
                "No bookings were found.",
                "He is not in our system.",
                "It doesn't seem to exist.",
                "There is no such guest.",
            ],
            ["The call is set.", "No problem, done."],
        ),
    ],
)
def test_a_fact_is_found_in_any_usual_form_and_in_no_other(fact, right, wrong):
    assert [answer for answer in right + wrong if states(answer, fact)] == right


def test_every_way_is_asked_alike_and_the_best_mode_ends_the_report(evaluation, tmp_path):
    config = tmp_path / "callwright.toml"
    config.write_text("upstream.overrides.defaults.chat_template_kwargs.enable_thinking = false")
    evaluation.model.replies(LOOK, "13 days.")
    evaluation.model.replies(call("no_such_tool"), LOOK, "12 days.")
    evaluation.model.replies(LOOK, "Twelve days.")
    ways = (*BARE, "--way", "asked", "--way", "offered")

    result = evaluation.run(*LOOKUP, *ways, "--config", config)

    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in result.stdout.splitlines()]
    assert ["Solved", "0 of 1", "1 of 1", "1 of 1"] in rows
    assert ["Model requests", "2", "3", "2"] in rows
    assert ["Output tokens", "10", "15", "10"] in rows
    assert result.stdout.endswith('programs = "offered"\n')
    assert "bare 0/1 library.how_late: the answer lacks 12" in result.stderr
    for asked in evaluation.model.requests:
        assert (asked.body["temperature"], asked.body["max_tokens"]) == (0, 400)
        assert asked.body["chat_template_kwargs"] == {"enable_thinking": False}
        assert "You work at a library." in asked.messages[0]["content"]


def test_the_results_file_has_each_side_of_the_exchange(evaluation, tmp_path):
    evaluation.model.replies(LOOK, "12 days.")

    evaluation.run(*LOOKUP, "--way", "asked", "--results", tmp_path / "results.jsonl")

    attempt = json.loads((tmp_path / "results.jsonl").read_text())["reply"]
    first, second = attempt["upstream"]
    assert [message["role"] for message in first["new"]] == ["system", "user"]
    assert [message["role"] for message in second["new"]] == ["assistant", "tool"]
    assert second["reply"]["message"]["content"] == "12 days."
    assert attempt["client"][3]["output"] == '{"L-17":12,"L-23":0}'


def test_attempts_are_reused_until_something_changes(evaluation, monkeypatch):
    evaluation.model.always("No.")

    def requests(*flags):
        evaluation.model.requests.clear()
        evaluation.run(*BARE, *flags)
        return len(evaluation.model.requests)

    assert [requests(*LOOKUP), requests(), requests()] == [1, 1, 0]
    assert [requests(*LOOKUP, "--fresh"), requests()] == [1, 0]
    assert requests("--max-output-tokens", 50) == 2
    evaluation.file.write_text(EXAMPLE.replace("a library", "the library"))
    assert requests() == 2
    monkeypatch.setattr(running, "_version", lambda way: "another release")
    assert requests() == 2


def test_an_interrupted_run_reports_so_far_and_then_resumes_in_every_way(evaluation):
    evaluation.model.replies("No.", lambda asked: Chunks(60))
    command = ["eval", "--tasks", evaluation.file, "--upstream", evaluation.url, "--json"]
    with subprocess.Popen([*INTERRUPTIBLE, *command], stdout=subprocess.PIPE) as process:
        while len(evaluation.model.requests) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        so_far = json.load(process.stdout)
    evaluation.model.always("Still no.")

    report = evaluation.report()

    assert (process.returncode, so_far["scores"]["bare"]["tasks"]) == (1, 1)
    assert so_far["best_mode"] is None
    assert [one["attempt"]["answer"] for one in report["mistakes"][:2]] == ["No.", "Still no."]
    tasks = {way: score["tasks"] for way, score in report["scores"].items()}
    assert tasks == {"bare": 2, "asked": 2, "offered": 2, "first": 2}


def test_a_server_error_is_counted_and_asked_again(evaluation):
    evaluation.model.replies(HttpError(400, {"error": {"message": "Too long."}}))
    evaluation.model.always("No.")

    first, second = evaluation.run(*BARE), evaluation.run(*BARE)

    assert (first.exit_code, "Server errors" in first.stdout) == (1, True)
    assert (second.exit_code, len(evaluation.model.requests)) == (0, 3)


def test_a_server_that_is_down_is_named(evaluation):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{unused.getsockname()[1]}"
        evaluation.url = f"{origin}/v1"
        with pytest.raises(SetupError, match=f"{origin} cannot be reached"):
            evaluation.run(*BARE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def how_late():", "def how_late()", r"line 21: expected ':'"),
        ("says=[12]", "says=12", "line 20: `says` must be a list"),
        ("says=[12]", "answer=[12]", "line 20: .*unexpected keyword argument 'answer'"),
        ('"lookup", ', "", "line 20: .*missing 1 required"),
        ("says=[12]", "says=[13]", "how_late returns 12, but the answer lacks 13"),
        ('()["L-17"]', '()["L-1"]', "line 22: KeyError: 'L-1'"),
        ("@action", "@tool", "Doing nothing solves renew_overdue"),
        ("@action", '@action(ignore=["note"])', "`ignore` must be a list of arguments of renew"),
        ("def renew(", "async def renew(", "renew must not be async"),
        ("@task", "# ", "holds no task"),
    ],
)
def test_a_mistake_in_a_file_is_named_before_anything_is_asked(evaluation, old, new, message):
    evaluation.file.write_text(EXAMPLE.replace(old, new))

    with pytest.raises(SetupError, match=f"library.py.*{message}"):
        evaluation.run()

    assert not evaluation.model.requests


def test_a_file_from_windows_in_a_folder_is_read(evaluation):
    evaluation.file.write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")
    evaluation.file = evaluation.file.parent
    evaluation.model.replies(LOOK, "12")

    report = evaluation.report(*BARE, "--field", "library", "--kind", "lookup")

    assert (report["planned"], report["mistakes"]) == (1, [])


def test_flags_that_would_do_nothing_are_refused(evaluation):
    assert "--sample does not go with --tasks" in evaluation.run("--sample", 3).stderr
    assert "--way bare needs --tasks" in CliRunner().invoke(commands, ["eval", *BARE]).stderr
    with pytest.raises(SetupError, match=r"no kind 'sums'. There are: lookup, filter"):
        evaluation.run("--kind", "sums")
