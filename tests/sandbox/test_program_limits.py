"""A program that goes too far ends with an explanation, and harms nothing else."""

import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support.processes import eventually, serve
from support.sandboxes import START, BlockingSandbox, answer, is_running, new_job, workers_of
from support.tools import PROGRAMS, for_programs, output, tool

from callwright.config.folders import cache_folder
from callwright.config.settings import MIB, Limits
from callwright.errors import ApiError
from callwright.sandbox.compiled import load_module
from callwright.sandbox.guest import Engine
from callwright.sandbox.messages import Entry, Outline, Settings
from callwright.sandbox.pool import Sandbox
from callwright.sandbox.replay import Replayer
from callwright.testing import program

TOOLS = [PROGRAMS, for_programs(tool("ping"))]
FOREVER = "while (true) {}"


@pytest.fixture(scope="module")
def tight():
    limits = {"program_calls": 10, "program_output_bytes": 1000, "program_sleep_seconds": 1}
    with BlockingSandbox(program_cpu_seconds=0.2, **limits) as sandbox:
        yield sandbox


@pytest.fixture
def patient(upstream, tmp_path):
    """A server process whose programs may run for as long as a test needs."""
    load_module(str(cache_folder()))  # So that no worker compiles.
    model, url = upstream
    config = tmp_path / "callwright.toml"
    config.write_text("[limits]\nprogram_cpu_seconds = 120\n")
    with serve("--upstream", url, "--store", tmp_path / "store.db", "--config", config) as served:
        yield model, served


def busy_worker(pid, besides=()):
    """Waits for a worker that has used more CPU time than starting takes."""

    def find():
        return [one for one in workers_of(pid) if one not in besides and one.cpu_times().user > 1]

    return eventually(find)[0]


@pytest.mark.parametrize(
    ("code", "mention"),
    [
        (FOREVER, "CPU time"),
        (f"try {{ {FOREVER} }} catch {{}} finally {{ {FOREVER} }}", "CPU time"),
        ("while (true) await null", "CPU time"),
        ("const until = Date.now() + 10; while (Date.now() < until) {}", "only timers"),
        ("/(a+)+$/.test('a'.repeat(50) + 'b')", "CPU time"),
        ("new Array(2 ** 32 - 1).includes(1)", "CPU time"),
        ("const f = () => 1 + f(); f()", "stack"),
        ("JSON.parse('['.repeat(1e5))", "stack"),
        ("const all = []; while (true) all.push(new ArrayBuffer(2 ** 24))", "out of memory"),
        ("let s = 'x'; while (true) s += s", "less data"),
        ("while (true) await tools.echo()", "10 tool calls"),
        ("while (true) try { await tools.echo() } catch { break }", "10 tool calls"),
        ("await new Promise((r) => setTimeout(r, 1001))", "sleep for 1 s"),
        ("setInterval(() => {}, 100)", "clear every interval"),
    ],
)
def test_a_limit_ends_the_program_and_keeps_what_it_printed(tight, code, mention):
    run = tight.run(f"text('so far');\n{code}")

    assert not run.ok
    assert mention in run.text
    assert run.text.endswith("so far")
    assert tight.run("1 + 1").text == "2"


def test_a_program_may_go_up_to_each_limit(tight):
    run = tight.run("""
        const depth = (n) => (n ? 1 + depth(n - 1) : 0);
        depth(1200);
        new ArrayBuffer(100 * 2 ** 20);
        for (let n = 0; n < 10; n++) await tools.echo();
        await new Promise((r) => setTimeout(r, 1000));
        return "x".repeat(1000);""")

    assert (run.ok, len(run.calls), run.text) == (True, 10, "x" * 1000)


def test_a_round_with_too_many_calls_sends_none(tight):
    run = tight.run("await Promise.all(Array.from({length: 11}, () => tools.echo()))")

    assert (run.ok, run.calls) == (False, [])


@pytest.mark.parametrize("code", ["'é😀'.repeat(500)", "for (let n = 0; n < 999; n++) text('é')"])
def test_long_output_is_cut_with_a_note(tight, code):
    run = tight.run(code)

    assert run.ok
    assert run.text.startswith("é")
    assert "Output cut" in run.text
    assert 990 < len(run.text.encode()) <= 1000


def test_cpu_time_adds_up_over_rounds_and_runs_out_at_the_same_place_in_a_replay():
    code = "while (true) { for (let n = 0; n < 1e5; n++); await tools.echo() }"
    with BlockingSandbox(program_cpu_seconds=0.1) as sandbox:
        run = sandbox.run(code)
        journal = [(calls[0].ordinal, answer(calls[0])) for calls in run.rounds]

        assert "CPU time" in run.text
        assert sandbox.advance(new_job(code, journal[:-1])).calls == run.rounds[-1]
        assert sandbox.advance(new_job(code, journal)).text == run.text


def test_a_result_that_does_not_fit_in_memory_is_explained():
    with BlockingSandbox(program_memory_bytes=8 * MIB) as sandbox:
        for size in (2, 3, 5, 9):
            result = Entry("echo", "{}", "x" * size * MIB)
            job = new_job("(await tools.echo()).split('')", {0: result})

            assert "out of memory" in sandbox.advance(job).text


PAGE = json.dumps([{"id": n, "sku": f"A-{n:07}", "cents": 2} for n in range(2000)])  # 90 KB
SMALL = {"program_cpu_seconds": 0.05, "program_memory_bytes": 4 * MIB}


def paged(code, pages):
    return new_job(code, {n: Entry("page", "{}", PAGE) for n in range(pages)})


@pytest.mark.parametrize(
    "code",
    [
        "for (let n = 0; n < 60; n++) for (const row of await tools.page()) sum += row.cents",
        "const all = []; for (let n = 0; n < 60; n++) all.push(...await tools.page());"
        "for (const row of all) sum += row.cents",
        "const all = await Promise.all(Array.from({length: 60}, () => tools.page()));"
        "for (const row of all.flat()) sum += row.cents",
    ],
)
def test_reading_results_earns_the_time_and_memory_that_it_takes(code):
    with BlockingSandbox(**SMALL) as sandbox:
        assert sandbox.advance(paged(f"let sum = 0; {code}; return sum", 60)).text == "240000"


def test_time_that_reading_earns_cannot_be_saved_up():
    code = "for (let n = 0; n < 60; n++) await tools.page(); for (let n = 0; n < 6e6; n++);"
    with BlockingSandbox(**SMALL) as sandbox:
        ended = sandbox.advance(paged(code, 60))

    assert "CPU time" in ended.text
    assert "all rows for each row" in ended.text


def test_too_much_data_is_named_as_the_cause():
    with BlockingSandbox(program_results_bytes=MIB) as sandbox:
        ended = sandbox.advance(paged("while (true) await tools.page()", 20))

    assert "may read 1 MiB of results" in ended.text


def test_many_small_objects_run_out_of_memory():
    with BlockingSandbox(program_memory_bytes=8 * MIB) as sandbox:
        assert (
            "limit is 8 MiB" in sandbox.run("const all = []; while (true) all.push({n: [1]})").text
        )


def test_a_thrown_null_is_no_lack_of_memory(tight):
    assert tight.run("throw null").text == "Uncaught null"


def test_a_program_that_outgrows_the_cache_does_not_read_its_pages_again():
    settings = Settings(str(cache_folder()), 3, 128 * MIB, 256 * MIB, 100, 1000, 1, warm_bytes=MIB)
    fetched = []

    def fetch(ordinal):
        fetched.append(ordinal)
        return {ordinal: Entry("page", "{}", PAGE)}

    replayer = Replayer(Engine(settings), settings, fetch)
    code = "const all = []; while (true) all.push(await tools.page())"
    for pages in range(5):
        replayer.advance(Outline("key", code, START, dict.fromkeys(range(pages), 1), {}, {}))

    assert fetched == [0, 1, 2, 3]


def test_endless_invalid_calls_are_stopped(plain, model):
    model.replies(program("while (true) try { await tools.nothing() } catch {}"), "Sorry.")

    assert "too many invalid calls" in plain.ask(tools=TOOLS).output[1].result


def test_thousands_of_timers_and_names_fit_the_usual_limits():
    with BlockingSandbox() as sandbox:
        run = sandbox.run("""
            const ids = Array.from({length: 5000}, (_, n) => n * 7919 % 5000);
            await Promise.all(ids.map((ms) => new Promise((r) => setTimeout(r, ms))));
            return ids.map((id) => `Name ${id}`).sort((a, b) => a.localeCompare(b)).at(-1);""")

    assert run.text == "Name 999"


def test_programs_share_nothing(tight):
    tight.run("globalThis.left = 1; Array.prototype.left = 2; Math.max = () => 3")

    assert tight.run("[typeof left, typeof [].left, Math.max(4)]").text == (
        '["undefined","undefined",4]'
    )


def test_a_program_that_left_the_cache_is_replayed():
    with BlockingSandbox(paused_programs_bytes=16 * MIB) as sandbox:
        jobs = [new_job(f"return {n} + await tools.echo(1)") for n in range(20)]
        for job in jobs:
            job.journal[0] = answer(sandbox.advance(job).calls[0])

        assert [sandbox.advance(job).text for job in jobs] == [str(n + 1) for n in range(20)]


def test_a_full_queue_is_refused_and_then_drains():
    async def flood():
        sandbox = Sandbox(Limits(waiting_programs=2))
        try:
            jobs = (sandbox.advance(new_job("1")) for _ in range(8))
            steps = await asyncio.gather(*jobs, return_exceptions=True)
            return steps, await sandbox.advance(new_job("2"))
        finally:
            await sandbox.close()

    steps, later = asyncio.run(flood())

    assert [step.text for step in (*steps[:6], later)] == [*"1111112"]
    for refusal in steps[6:]:
        assert isinstance(refusal, ApiError)
        assert (refusal.status, refusal.code) == (503, "server_is_overloaded")
        assert refusal.retry_after


def test_a_runaway_is_explained_to_the_model_under_the_usual_limits(plain, model):
    model.replies(program(FOREVER), "Sorry.")

    ended = plain.ask(tools=TOOLS).output[1]

    assert ended.status == "incomplete"
    assert "CPU time" in model.requests[1].last_message


def test_others_are_served_during_a_runaway_whose_workers_die_in_the_end(patient):
    model, served = patient
    model.replies(program(FOREVER), "Hello.", program("return 2"), "Two.", "Sorry.")
    with ThreadPoolExecutor() as threads:
        runaway = threads.submit(served.client.ask, tools=TOOLS)
        first = busy_worker(served.process.pid)

        assert served.client.ask().text == "Hello."
        assert served.client.ask(tools=TOOLS).output[1].result == "2"
        assert not runaway.done()

        known = workers_of(served.process.pid)
        first.kill()
        busy_worker(served.process.pid, besides=known).kill()
        ended = runaway.result().output[1]

    assert ended.status == "incomplete"
    assert "sandbox stopped twice" in ended.result


def test_a_paused_program_survives_its_worker(patient):
    model, served = patient
    model.replies(program("const n = 40; return n + (await tools.ping()).n"), "Done.")
    paused = served.client.ask(tools=TOOLS)

    (worker,) = workers_of(served.process.pid)
    worker.kill()
    results = [output(paused.made[0], {"n": 2})]
    resumed = served.client.ask(results, tools=TOOLS, previous_response_id=paused.id)

    assert resumed.output[0].result == "42"


def test_a_stalled_worker_is_ended_and_replaced():
    others = workers_of(os.getpid())
    with BlockingSandbox(program_cpu_seconds=0.1) as sandbox:
        sandbox.run("1")
        (worker,) = set(workers_of(os.getpid())) - set(others)
        worker.suspend()

        assert "too long" in sandbox.run("1").text
        assert not is_running(worker)
        assert sandbox.run("1").ok


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_idle_workers_end_with_the_server(patient, stop):
    model, served = patient
    model.replies(program("await tools.ping()"))
    served.client.ask(tools=TOOLS)
    (worker,) = workers_of(served.process.pid)

    getattr(served.process, stop)()

    eventually(lambda: not is_running(worker))


def test_a_busy_worker_ends_when_the_server_is_killed(patient):
    model, served = patient
    model.replies(program(FOREVER))
    with ThreadPoolExecutor() as threads:
        threads.submit(served.client.ask, tools=TOOLS)
        worker = busy_worker(served.process.pid)

        served.kill()

    eventually(lambda: not is_running(worker))


@pytest.mark.skipif(sys.platform != "linux", reason="Reads another process's resource limits.")
def test_a_worker_has_no_secrets_and_no_right_to_open_anything(monkeypatch):
    monkeypatch.setenv("CALLWRIGHT_UPSTREAM_API_KEY", "secret")
    with BlockingSandbox() as sandbox:
        sandbox.run("1")

        worker = max(workers_of(os.getpid()), key=psutil.Process.create_time)

        assert "CALLWRIGHT_UPSTREAM_API_KEY" not in worker.environ()
        assert worker.rlimit(psutil.RLIMIT_NOFILE) == worker.rlimit(psutil.RLIMIT_NPROC) == (0, 0)
