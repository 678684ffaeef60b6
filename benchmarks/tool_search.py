"""Tool search on BFCL's functions: how small the prompt stays, what is found, and at what cost.

uv run --group benchmarks python -m benchmarks.tool_search
"""

import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice
from statistics import mean

import msgspec

from benchmarks.harness import Figure, Json, Server, report, scripted_process
from benchmarks.tokens import count_tokens, prompt_tokens
from callwright.commands.evaluation import bfcl
from callwright.commands.evaluation.cases import Case
from callwright.config.settings import Limits
from callwright.protocol.tool_lists import ToolList
from callwright.testing import ModelRequest, ScriptedModel, call
from callwright.testing.model import Scripted
from callwright.tools.cache import ToolCache
from callwright.tools.ranking import Index

SEARCH = {"type": "tool_search"}


def catalog_of(cases: Sequence[Case]) -> list[Json]:
    """BFCL defines some names several times. The first definition stands for them all."""
    by_name: dict[str, Json] = {}
    for case in cases:
        for function in case.functions:
            declared = {"type": "function", "defer_loading": True, **msgspec.to_builtins(function)}
            by_name.setdefault(function.name, declared)
    return list(by_name.values())


def grown_to(size: int, tools: list[Json]) -> list[Json]:
    copies = (tool | {"name": f"{tool['name']}_{copy}"} for copy in count() for tool in tools)
    return list(islice(copies, size))


def index_of(tools: list[Json]) -> Index:
    toolset = ToolCache(Limits().tools).toolset(ToolList(json.dumps(tools).encode()))
    return Index(list(toolset.tools.values()))


def question_of(case: Case) -> str:
    return case.messages[-1].content


def prompt_size(server: Server, model: ScriptedModel, tools: list[Json]) -> Figure:
    model.reset()
    model.replies(call("search_tools", query="convert a currency"), "Done.")
    server.respond(input="What is 20 euros in yen?", tools=[SEARCH, *tools], store=False)
    before, after = map(prompt_tokens, model.requests)
    whole = count_tokens(json.dumps(tools))
    measured = f"{before}, and {after} after a search; their definitions have {whole:,}"
    name = f"Tokens in the prompt, with {len(tools):,} deferred tools"
    return Figure(name, measured, "under 1/20", after < whole / 20)


def recall(cases: Sequence[Case], tools: list[Json]) -> Figure:
    """The share of a question's needed tools that one search for the whole question finds."""
    index = index_of(tools)
    shares = []
    for case in cases:
        needed = {expected.name for expected in case.expected}
        found = {tool.name for tool in index.search(question_of(case), 5)}
        shares.append(len(needed & found) / len(needed))
    name = f"Recall at 5: {len(cases):,} questions, {len(tools):,} tools"
    return Figure(name, f"{mean(shares):.1%}", "90%", mean(shares) >= 0.9)


def seconds_of(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def growth(cases: Sequence[Case], tools: list[Json]) -> Figure:
    def search_all(index: Index) -> None:
        for case in cases:
            index.search(question_of(case), 5)

    small, large = (
        seconds_of(partial(search_all, index_of(grown_to(size, tools)))) / len(cases)
        for size in (1_000, 10_000)
    )
    measured = f"{large / small:.1f} times ({large * 1000:.2f} and {small * 1000:.2f} ms)"
    name = "CPU of a search, 10,000 tools against 1,000"
    return Figure(name, measured, "at most 10 times", large <= 10 * small)


def indexed_once(server: Server, model: ScriptedModel, tools: list[Json]) -> Figure:
    def reply(asked: ModelRequest) -> Scripted:
        is_found = asked.messages[-1]["role"] == "tool"
        return "Done." if is_found else call("search_tools", query="area of a circle")

    model.reset()
    model.always(reply)
    ask = partial(server.respond, input="How large is it?", tools=[SEARCH, *tools], store=False)
    first = server.cpu_of(ask)
    later = server.cpu_of(lambda: [ask() for _ in range(20)]) / 20
    name = f"Server CPU of a request that searches {len(tools):,} tools: the first, later ones"
    measured = f"{first * 1000:.0f} ms, {later * 1000:.0f} ms"
    return Figure(name, measured, "later ones under 1/5", later < first / 5)


def main() -> None:
    cases = bfcl.load()
    tools = catalog_of(cases)
    answerable = [case for case in cases if case.expected]
    with scripted_process() as (server, model):
        figures = [
            prompt_size(server, model, grown_to(1000, tools)),
            recall(answerable, tools),
            growth(answerable, tools),
            indexed_once(server, model, grown_to(10_000, tools)),
        ]
    report(figures)


if __name__ == "__main__":
    main()
