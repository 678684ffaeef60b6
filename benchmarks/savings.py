"""What a program saves against direct calls: model turns, and tokens by a real tokenizer.

uv run --group benchmarks python -m benchmarks.savings

The server and the sandbox are real. The model is scripted, and makes no mistake on either side.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from tabulate import tabulate

from benchmarks.harness import Figure, Json, Server, report, scripted_process
from benchmarks.savings_tasks import TASKS, TOOLS, Task, run_tool
from benchmarks.tokens import count_tokens, prompt_tokens
from callwright.testing import ScriptedModel, call, program
from callwright.testing.replies import ScriptedCall

SIZES_KB = (1, 10, 100)
PROGRAMMATIC = [
    {"type": "programmatic_tool_calling"},
    *(tool | {"allowed_callers": ["programmatic"]} for tool in TOOLS),
]


@dataclass
class Cost:
    turns: int
    input_tokens: int  # Summed over the turns, each of which reads the whole history.
    output_tokens: int  # Of the calls or the program. The final answer is the same on both sides.


def solve_directly(task: Task, size: int) -> tuple[list[list[ScriptedCall]], Any]:
    """The rounds of calls, and the answer."""
    solution, rounds, results = task.directly(), [], None
    try:
        while calls := solution.send(results):
            rounds.append([call(name, **arguments) for name, arguments in calls])
            results = [run_tool(name, arguments, size) for name, arguments in calls]
    except StopIteration as end:
        return rounds, end.value
    raise AssertionError("A round without calls")


def converse(server: Server, task: Task, tools: list[Json], size: int) -> Json:
    """An application's usual tool loop. Returns the last response."""
    response = server.respond(input=task.question, tools=tools)
    while calls := [item for item in response["output"] if item["type"] == "function_call"]:
        results = [
            {
                "type": "function_call_output",
                "call_id": one["call_id"],
                "output": json.dumps(
                    run_tool(one["name"], json.loads(one["arguments"]), size), separators=(",", ":")
                ),
            }
            for one in calls
        ]
        response = server.respond(input=results, tools=tools, previous_response_id=response["id"])
    return response


def compare(server: Server, model: ScriptedModel, task: Task, size: int) -> tuple[Cost, Cost]:
    def play(rounds: list[list[ScriptedCall]], tools: list[Json]) -> tuple[Cost, Json]:
        model.reset()
        model.replies(*rounds, "Done.")
        last = converse(server, task, tools, size)
        written = sum(count_tokens(one.name + one.arguments) for calls in rounds for one in calls)
        return Cost(len(model.requests), sum(map(prompt_tokens, model.requests)), written), last

    rounds, answer = solve_directly(task, size)
    direct, _ = play(rounds, TOOLS)
    programmed, last = play([[program(task.program)]], PROGRAMMATIC)
    assert json.loads(last["output"][0]["result"]) == answer, task.question
    return direct, programmed


def saving(direct: Cost, programmed: Cost) -> float:
    return 1 - programmed.input_tokens / direct.input_tokens


def row(task: Task, costs: dict[int, tuple[Cost, Cost]]) -> list[str]:
    direct, programmed = costs[10]
    return [
        task.kind,
        f"{direct.turns} / {programmed.turns}",
        f"{direct.output_tokens} / {programmed.output_tokens}",
        f"{direct.input_tokens:,} / {programmed.input_tokens:,}",
        *(f"{saving(*pair):.1%}" for pair in costs.values()),
    ]


def main() -> None:
    with TemporaryDirectory() as folder:
        config = Path(folder, "callwright.toml")
        # A program's result that the default limit cut short would count as a saving.
        config.write_text("[limits]\nprogram_output_bytes = 1_000_000")
        with scripted_process("--config", str(config)) as running:
            costs = [{kb: compare(*running, task, kb * 1000) for kb in SIZES_KB} for task in TASKS]
    medians = {kb: median(saving(*one[kb]) for one in costs) for kb in SIZES_KB}
    rows = [row(task, one) for task, one in zip(TASKS, costs, strict=True)]
    rows.append(["Median", "", "", "", *(f"{one:.1%}" for one in medians.values())])
    header = ["Task", "Turns", "Output tokens", "Input tokens at 10 KB"]
    header += [f"Saved at {kb} KB" for kb in SIZES_KB]
    print("Pairs are direct calls / a program. What is saved is input tokens.\n")
    print(tabulate(rows, header, tablefmt="github"), end="\n\n")
    name = "Median saving of input tokens at 10 KB"
    report([Figure(name, f"{medians[10]:.1%}", "90%", medians[10] >= 0.9)])


if __name__ == "__main__":
    main()
