"""What programs cost: a warm resume, a wide round, a cold replay, many paused, and much data.

uv run python -m benchmarks.programs
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, Json, Server, report, resident_bytes, scripted_process
from benchmarks.pages import CENTS, ROW_BYTES, page
from callwright.config.settings import MIB, Limits
from callwright.testing import ModelRequest, ScriptedModel, call, program
from callwright.testing.model import Scripted

PRICE = {
    "type": "function",
    "name": "price",
    "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
}
DIRECT = [PRICE]
PROGRAMMATIC = [
    {"type": "programmatic_tool_calling"},
    PRICE | {"allowed_callers": ["programmatic"]},
]
QUESTION = [{"role": "user", "content": "What does it cost?"}]
BATCH = 25  # Few enough that all stay warm.
BATCHES = 80


def play(model: ScriptedModel, opening: Scripted) -> None:
    """The model answers a question with `opening`, and a tool's result with text."""

    def reply(asked: ModelRequest) -> Scripted:
        return "Done." if asked.messages[-1]["role"] == "tool" else opening

    model.reset()
    model.always(reply)


def results_for(response: Json) -> list[Json]:
    calls = [item for item in response["output"] if item["type"] == "function_call"]
    return [
        {"type": "function_call_output", "call_id": one["call_id"], "output": '{"euros":2}'}
        for one in calls
    ]


def resume(server: Server, tools: list[Json], paused: Json) -> Json:
    return server.respond(input=results_for(paused), tools=tools, previous_response_id=paused["id"])


def result_of(response: Json) -> str:
    ended = response["output"][0]
    assert ended["status"] == "completed", ended
    return ended["result"]


def warm_resume(server: Server, model: ScriptedModel) -> Figure:
    """Both requests bring one result and end with the model's answer, so the rest is the resume."""

    def cost(tools: list[Json], opening: Scripted) -> float:
        play(model, opening)
        paused = [server.respond(input=QUESTION, tools=tools) for _ in range(BATCH)]
        return server.cpu_of(lambda: [resume(server, tools, one) for one in paused])

    direct_cost = partial(cost, DIRECT, call("price", id=1))
    resumed_cost = partial(cost, PROGRAMMATIC, program("return await tools.price({id: 1})"))
    _warm_up, *costs = [(direct_cost(), resumed_cost()) for _ in range(1 + BATCHES)]
    direct, resumed = (sum(side) * 1000 / BATCH / BATCHES for side in zip(*costs, strict=True))
    measured = f"{resumed - direct:.2f} ms ({resumed:.2f} against {direct:.2f})"
    return Figure("CPU that a warm resume adds", measured, "under 1 ms", resumed - direct < 1)


def wide_round(server: Server, model: ScriptedModel) -> Figure:
    calls = "Array.from({length: 200}, (_, id) => tools.price({id}))"
    play(model, program(f"return (await Promise.all({calls})).length"))
    server.respond(input=QUESTION, tools=PROGRAMMATIC)  # Starts a worker.
    started = time.perf_counter()
    paused = server.respond(input=QUESTION, tools=PROGRAMMATIC)
    elapsed = time.perf_counter() - started
    assert result_of(resume(server, PROGRAMMATIC, paused)) == "200"
    count = len(results_for(paused))
    measured = f"{count}, in {elapsed * 1000:.0f} ms"
    return Figure("Calls of a `Promise.all` in one response", measured, "all 200", count == 200)


def cold_replay(server: Server, model: ScriptedModel) -> Figure:
    """A program that has ended is not kept warm, so each repeat of its last request replays it."""

    def cost(rounds: int, repeats: int) -> float:
        step = "sum += (await tools.price({id})).euros"
        play(model, program(f"let sum = 0; for (let id = 0; id < {rounds}; id++) {step}; sum"))
        items = list(QUESTION)
        send = partial(server.respond, input=items, tools=PROGRAMMATIC, store=False)
        while results := results_for(response := send()):
            items += response["output"] + results
        assert result_of(send()) == str(2 * rounds)
        return server.cpu_of(lambda: [send() for _ in range(repeats)]) * 1000 / repeats

    short, long = cost(100, repeats=200), cost(1000, repeats=20)
    measured = f"{long / short:.1f} times ({long:.0f} ms of CPU against {short:.1f})"
    name = "Cold replay of 1,000 rounds against 100"
    return Figure(name, measured, "at most 12 times", long <= 12 * short)


def rounds_in_sequence(way: str) -> Figure:
    """A client answers each round, of a program that it asked for or not, or an MCP server does."""
    tools = {"a client": PROGRAMMATIC, "a client that sees no program": DIRECT}.get(way)
    tools = tools or [PROGRAMMATIC[0], PAGE_SERVER | {"allowed_callers": ["programmatic"]}]
    step = "mcp__data__page({size: 1})" if way == "MCP" else "price({id})"
    with with_pages("--programs", "offered") as (server, model):

        def run(rounds: int) -> None:
            play(model, program(f"for (let id = 0; id < {rounds}; id++) await tools.{step}; 1"))
            response = server.respond(input=QUESTION, tools=tools)
            while results_for(response):
                response = resume(server, tools, response)
            assert model.requests[-1].last_message == "1"

        run(100)
        short = server.cpu_of(lambda: [run(100) for _ in range(5)]) / 5
        long = server.cpu_of(partial(run, 1000))
    measured = f"{long / short:.1f} times ({long:.2f} s of CPU against {short:.2f})"
    name = f"1,000 rounds against 100, with {way}"
    return Figure(name, measured, "at most 12 times", long <= 12 * short)


def many_paused(server: Server, model: ScriptedModel) -> Figure:
    """Each program holds a megabyte, so keeping them all would take 10 GB."""
    code = "const held = new Uint8Array(2 ** 20).fill(1); await tools.price({id: 1}); held.length"

    def ask(_: int) -> Json:
        return server.respond(input=QUESTION, tools=PROGRAMMATIC)

    with ThreadPoolExecutor(16) as clients:
        play(model, program("1"))
        list(clients.map(ask, range(200)))  # Starts every worker.
        idle = resident_bytes(server.children())
        play(model, program(code))
        paused, peak = [], 0
        for _ in range(50):
            paused += clients.map(ask, range(200))
            peak = max(peak, resident_bytes(server.children()))
    for one in (paused[0], paused[-1]):
        assert result_of(resume(server, PROGRAMMATIC, one)) == str(MIB)
    bound = Limits().paused_programs_bytes
    measured = f"{(peak - idle) / MIB:.0f} MiB, over {idle / MIB:.0f} when idle"
    name = f"Workers' memory for {len(paused):,} paused programs"
    return Figure(name, measured, f"at most {bound // MIB} MiB", peak - idle <= bound)


SUMS = {
    "page by page": "let sum = 0; for (let n = 0; n < PAGES; n++) "
    "for (const row of (await PAGE).rows) sum += row.cents; return sum",
    "all at once": "const pages = await Promise.all(Array.from({length: PAGES}, () => PAGE));"
    "return pages.flatMap((page) => page.rows).reduce((sum, row) => sum + row.cents, 0)",
}
PAGE_TOOL = {"type": "function", "name": "page", "parameters": {"type": "object"}}
PAGE_SERVER = {"type": "mcp", "server_label": "data", "require_approval": "never"}


@contextmanager
def with_pages(*flags: str) -> Iterator[tuple[Server, ScriptedModel]]:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "callwright.toml")
        local = f"command = {json.dumps(sys.executable)}\nargs = ['-m', 'benchmarks.pages']"
        config.write_text(f"[mcp.servers.data]\n{local}\ncwd = {json.dumps(str(Path.cwd()))}")
        with scripted_process("--config", str(config), *flags) as running:
            yield running


def much_data(pages: int, size: int, way: str, *, from_mcp: bool) -> Figure:
    with with_pages() as (server, model):
        source = PAGE_SERVER if from_mcp else PAGE_TOOL
        tools = [PROGRAMMATIC[0], source | {"allowed_callers": ["programmatic"]}]
        ask = f"tools.{'mcp__data__' * from_mcp}page({{size: {size}}})"
        play(model, program(SUMS[way].replace("PAGES", str(pages)).replace("PAGE", ask)))
        started = time.perf_counter()
        response = server.respond(input=QUESTION, tools=tools)
        while results := [one | {"output": page(size)} for one in results_for(response)]:
            previous = response["id"]
            response = server.respond(input=results, tools=tools, previous_response_id=previous)
        elapsed = time.perf_counter() - started
    result = response["output"][-2]["result"]
    is_right = result == str(pages * CENTS * (size // ROW_BYTES))
    name = f"{pages:,} results of {size // 1000:,} KB from {'MCP' if from_mcp else 'a function'}"
    return Figure(
        f"{name}, {way}", f"{elapsed:.0f} s" if is_right else result[:200], "the sum", is_right
    )


def endless_loop(server: Server, model: ScriptedModel) -> Figure:
    play(model, program("while (true) {}"))
    started = time.perf_counter()
    assert server.respond(input=QUESTION, tools=PROGRAMMATIC)["output"][1]["status"] == "incomplete"
    elapsed = time.perf_counter() - started
    return Figure("An endless loop ends after", f"{elapsed:.1f} s", "at most 8 s", elapsed <= 8)


def main() -> None:
    figures = []
    for measure in (warm_resume, wide_round, cold_replay, many_paused, endless_loop):
        with scripted_process() as (server, model):
            figures.append(measure(server, model))
    figures += map(rounds_in_sequence, ("a client", "a client that sees no program", "MCP"))
    figures += [
        much_data(50, 2_000_000, "page by page", from_mcp=False),
        much_data(50, 2_000_000, "page by page", from_mcp=True),
        much_data(50, 2_000_000, "all at once", from_mcp=True),
        much_data(5000, 10_000, "all at once", from_mcp=False),
        much_data(5000, 10_000, "page by page", from_mcp=True),
    ]
    report(figures)


if __name__ == "__main__":
    main()
