"""One tenant's programs do not make another's wait."""

from concurrent.futures import ThreadPoolExecutor

from support.keys import holder
from support.processes import eventually, serve
from support.sandboxes import workers_of
from support.tools import PROGRAMS

from callwright.testing import program


def test_a_program_runs_while_another_tenants_runaways_fill_the_workers(upstream, store, tmp_path):
    (model, url), config = upstream, tmp_path / "config.toml"
    config.write_text("drain_seconds = 0.1\n[limits]\nprogram_cpu_seconds = 600")
    model.replies(*[program("while (true) {}")] * 5, program("return 2"), "Two.")

    with (
        ThreadPoolExecutor(5) as threads,
        serve("--upstream", url, "--store", store, "--config", config) as served,
    ):
        greedy, modest = (holder(served.client, store, name) for name in ("greedy", "modest"))
        runaways = [threads.submit(greedy.ask, tools=[PROGRAMS]) for _ in range(5)]
        eventually(lambda: len(model.requests) == 5 and len(workers_of(served.process.pid)) == 4)

        assert modest.ask(tools=[PROGRAMS]).output[1].result == "2"
        assert not any(one.done() for one in runaways)
