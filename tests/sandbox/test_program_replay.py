"""However and wherever a program is resumed, it does what it would have done without a pause."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.processes import serve
from support.sandboxes import BlockingSandbox, answer, new_job
from support.tools import PROGRAMS, for_programs, output, tool, user

from callwright.sandbox.messages import Blocked, Diverged, Entry, Start
from callwright.testing import program

# Every call and the result hold all that has happened so far, so any difference shows.
PRELUDE = """
let trail = 0;
const note = (value) => { for (const one of JSON.stringify([value])) trail = (trail * 31 + one.charCodeAt(0)) % 1e9 };
const ask = async (name = "echo") => note(await tools[name]({ message: `${trail}` }));
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
"""  # noqa: E501
STEPS = [
    "await ask();",
    "note(Math.random());",
    "note([Date.now(), new Date(), performance.now()]);",
    "await sleep(Math.random() * 3);",
    "text(trail);",
    "ask();",
    "setTimeout(ask, 2);",
    "await ask('fail').catch((error) => note(error.message));",
    "await ask('forbidden').catch((error) => note(error.message));",
    "if (trail % 11 === 0) await ask('fail');",
]
COMPOUNDS = [
    "{0} {1}",
    "await Promise.all([(async () => {{ {0} }})(), (async () => {{ {1} }})()]);",
    "note(await Promise.race([(async () => {{ {0} }})().then(() => 1), ask().then(() => 2)])); {1}",
    "note((await Promise.allSettled([ask('fail'), (async () => {{ {0} }})()])).length); {1}",
    "for (let n = trail % 3; n >= 0; n--) {{ {0} }} {1}",
    "if (trail % 2) {{ {0} }} else {{ {1} }}",
    "try {{ {0} }} catch {{ {1} }}",
]


def compound(inner):
    return st.builds(str.format, st.sampled_from(COMPOUNDS), inner, inner)


bodies = st.lists(st.recursive(st.sampled_from(STEPS), compound, max_leaves=5), min_size=2)
codes = bodies.map(lambda body: "\n".join([PRELUDE, *body[:5], "await ask(); return trail"]))
starts = st.builds(Start, st.integers(0, 2**32 - 1), st.integers(0, 2**41))


@pytest.fixture(scope="module")
def here():
    with BlockingSandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def elsewhere():
    with BlockingSandbox() as sandbox:
        yield sandbox


def next_step(sandbox, job):
    """As the server does it: a forbidden call is refused anew in every request."""
    job.refusals = {}
    while isinstance(step := sandbox.advance(job), Blocked):
        refused = {call.ordinal: "not allowed" for call in step.calls if call.name == "forbidden"}
        if not refused:
            break
        job.refusals |= refused
    return step


@settings(max_examples=100)
@given(codes, starts, st.integers())
def test_every_way_of_resuming_gives_the_uninterrupted_run(here, elsewhere, code, start, seed):
    unbroken = new_job(code, start=start)
    steps = [next_step(here, unbroken)]
    while isinstance(steps[-1], Blocked):
        unbroken.journal |= {call.ordinal: answer(call) for call in steps[-1].calls}
        steps.append(next_step(here, unbroken))
    assert steps[-1].ok or "at line 4" in steps[-1].text

    chance, entries = random.Random(seed), []
    wandering = new_job(code, start=start)  # Warm in either process, and perhaps rounds behind.
    for expected in steps:
        chance.shuffle(entries)
        wandering.journal = dict(entries)
        assert next_step(here, new_job(code, entries, start)) == expected
        assert next_step(elsewhere, new_job(code, entries, start)) == expected
        assert next_step(chance.choice([here, elsewhere]), wandering) == expected
        if isinstance(expected, Blocked):
            entries += [(call.ordinal, answer(call)) for call in expected.calls]


def test_two_servers_resume_each_others_programs_from_shuffled_results(upstream, tmp_path):
    model, url = upstream
    tools = [PROGRAMS, *(for_programs(tool(name, message="string")) for name in ("echo", "fail"))]
    flags = ("--upstream", url, "--store", tmp_path / "store.db")
    model.always("Done.")

    def outcome(response):
        ends = [(end.status, end.result) for end in response.of_type("program_output")]
        return [(made.call_id, made.name, made.arguments) for made in response.made], ends

    with serve(*flags) as first, serve(*flags) as second:

        @settings(max_examples=15)
        @given(codes, st.integers())
        def check(code, seed):
            chance = random.Random(seed)
            model.replies(program(code))
            response = first.client.ask(tools=tools, store=False)
            ordered, shuffled = [user("Hello")], [user("Hello")]
            while response.made:
                results = [output(made, json.loads(made.arguments)) for made in response.made]
                ordered += response.items + results
                shuffled += response.items + chance.sample(results, len(results))
                response = first.client.ask(ordered, tools=tools, store=False)
                again = chance.choice([first, second]).client
                assert outcome(again.ask(shuffled, tools=tools, store=False)) == outcome(response)
            assert response.of_type("program_output")[0].status == "completed"

        check()


def test_a_replay_does_not_sleep_again(here):
    job = new_job("await new Promise(r => setTimeout(r, 9000)); await tools.a(); await tools.b()")
    first = here.advance(job)

    second = here.advance(new_job(job.code, {0: answer(first.calls[0])}))

    assert (first.sleep_ms, second.sleep_ms) == (9000, 0)


def test_a_branch_in_which_a_call_was_refused_is_not_reused(here):
    job = new_job("try { return await tools.a() } catch { await tools.b() }")
    job.refusals = {0: "not allowed"}
    assert here.advance(job).calls[0].name == "b"

    job.refusals, job.journal = {}, {0: Entry("a", "{}", "allowed")}

    assert here.advance(job).text == "allowed"


def test_a_journal_of_other_calls_is_noticed(here):
    recorded = {0: Entry("a", '{"n":1}', "")}

    assert isinstance(here.advance(new_job("await tools.a({n: 2})", recorded)), Diverged)
    assert isinstance(here.advance(new_job("return 1", recorded)), Diverged)


def test_the_random_sequence_never_changes(here):
    """Programs that were paused before an upgrade depend on it."""
    assert here.run("Math.random()").text == "0.01170475082068334"
