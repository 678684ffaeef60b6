"""The longest wait of `/health` while the server works on one costly request.

    uv run python -m benchmarks.stalls [WORDS OF AN INPUT'S NAME ...]

The first inputs are also sent at ten times their size. A refusal is a fair outcome.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.harness import Figure, Json, report, scripted_process
from callwright.server.hosting import in_thread
from callwright.testing import ScriptedModel, call, program
from callwright.testing.model import Scripted

MOST_SECONDS = 0.1
MB = 1_000_000
PROGRAMS = {"type": "programmatic_tool_calling"}
NODE = {"$ref": "#/$defs/node"}


@dataclass
class Bench:
    host: str
    model: ScriptedModel
    mcp_url: str
    keys: list[str]

    def play(self, *replies: Scripted) -> None:
        self.model.reset()
        self.model.replies(*replies)
        self.model.always("Done.")

    def ask(self, *, tenant: int = 0, path: str = "responses", **fields: Any) -> str:
        """Says how the request ended."""
        body = json.dumps({"model": "scripted", "input": "Go."} | fields).encode()
        connection = HTTPConnection(self.host)
        headers = {"Authorization": f"Bearer {self.keys[tenant]}"}
        connection.request("POST", f"/v1/{path}", body, headers)
        reply = connection.getresponse()
        data = reply.read()
        connection.close()
        if fields.get("stream"):
            return json.loads(data.rpartition(b"data: ")[2])["response"]["status"]
        answer = json.loads(data)
        if answer.get("error"):
            return f"{reply.status} {answer['error']['code']}"
        has_failed = any(one.get("error") for one in answer.get("output", ()))
        return "the call failed" if has_failed else answer.get("status", "completed")

    def check(self, parameters: Json, arguments: object) -> str:
        self.play(call("f", json.dumps(arguments)))
        return self.ask(tools=[function("f", parameters)])


def function(name: str, parameters: Json) -> Json:
    return {"type": "function", "name": name, "parameters": parameters}


def holding(schema: Json) -> Json:
    return {"type": "object", "properties": {"x": schema}}


def many_tools(count: int, **settings: Any) -> list[Json]:
    schemas = (holding({"type": "string", "maxLength": number + 1}) for number in range(count))
    return [function(f"look_up_order_{at}", one) | settings for at, one in enumerate(schemas)]


def misspelt_tool(bench: Bench, times: int, *, name: str = "look_up_ordr_7") -> str:
    calls = f"Array.from({{length: 5000}}, (_, n) => tools[`{name}`]({{x: `${{n}}`}}))"
    bench.play(program(f"return (await Promise.allSettled({calls})).length"))
    return bench.ask(tools=[PROGRAMS, *many_tools(200 * times, allowed_callers=["programmatic"])])


def ambiguous_grammar(bench: Bench, times: int) -> str:
    definition = 'start: e\ne: e "+" e | e "*" e | NUM\nNUM: /[0-9]+/'
    grammar = {"type": "grammar", "syntax": "lark", "definition": definition}
    bench.play(call("f", input="1+2*" * 375 * times + "3"))
    return bench.ask(tools=[{"type": "custom", "name": "f", "format": grammar}])


def recursive_union(bench: Bench, times: int) -> str:
    fields = {"n": {"type": "integer"}, "parts": {"type": "array", "items": NODE}}
    branches = [
        {"type": "object", "properties": {"kind": {"const": f"k{at}"}} | fields}
        for at in range(300 * times)
    ]
    parts = [{"kind": f"k{at}", "n": at or "3"} for at in range(100 * times)]
    schema = holding(NODE) | {"$defs": {"node": {"anyOf": branches}}}
    return bench.check(schema, {"x": {"kind": "k9", "parts": parts}})


def recursive_all_of(bench: Bench, times: int) -> str:
    half = {"type": "object", "properties": {"x": NODE, "n": {"type": "integer"}}}
    value: Json = {"n": "3"}
    for _ in range(16 * times):
        value = {"x": value}
    return bench.check(NODE | {"$defs": {"node": {"allOf": [half, half]}}}, value)


def long_enum(bench: Bench, times: int) -> str:
    choices = {"enum": [f"value{at}" for at in range(10_000 * times)]}
    wrong = [f"other{at}" for at in range(1000 * times)]
    return bench.check(holding({"type": "array", "items": choices}), {"x": wrong})


def mcp_result(bench: Bench, times: int, *, way: str = "json") -> str:
    bench.play(call("mcp__data__page", size=12 * MB * times))
    place = {} if way == "local" else {"server_url": f"{bench.mcp_url}/{way}"}
    server = {"type": "mcp", "server_label": "data", "require_approval": "never"}
    return bench.ask(tools=[server | place])


def unread_log(bench: Bench, times: int) -> str:
    """The server of all these inputs has a pipe for standard error, which nobody reads."""
    bench.play([call("f", x="a")] * 400 * times)
    return bench.ask(tools=[function("f", holding({"type": "string"}))])


def runaways(bench: Bench, times: int) -> str:
    """Their clients hang up once another tenant's program has been served."""
    bench.play(*[program("while (true) {}")] * 4 * times, program("return 1"))
    body = json.dumps({"model": "scripted", "input": "Go.", "tools": [PROGRAMS]})
    connections = [HTTPConnection(bench.host) for _ in range(4 * times)]
    for one in connections:
        one.request("POST", "/v1/responses", body, {"Authorization": f"Bearer {bench.keys[0]}"})
    time.sleep(1)
    began = time.perf_counter()
    bench.ask(tenant=1, tools=[PROGRAMS])
    waited = time.perf_counter() - began
    for one in connections:
        one.close()
    return f"another tenant's program took {waited:.1f} s"


def backtracking_pattern(bench: Bench) -> str:
    words = {"type": "array", "items": {"type": "string", "pattern": r"^(?=a)(a*)*\1b$"}}
    return bench.check(holding(words), {"x": ["a" * 40] * 5000})


def large_patterns(bench: Bench) -> str:
    fields = {f"p{at}": {"type": "string", "pattern": rf"\p{{L}}{{100}}{at}"} for at in range(500)}
    return bench.check({"type": "object", "properties": fields}, {})


def doubling_references(bench: Bench) -> str:
    def level(at: int) -> Json:
        return {"anyOf": [{"$ref": f"#/$defs/{at + 1}"}] * 2}

    levels = {str(at): level(at) for at in range(60)} | {"60": {"type": "integer"}}
    return bench.check(holding({"$ref": "#/$defs/0"}) | {"$defs": levels}, {"x": "three"})


def rows(bench: Bench, *, count: object, size: int) -> str:
    row = {"type": "object", "properties": {"n": {"type": "integer"}, "note": {"type": "string"}}}
    value = [{"n": count, "note": "in stock"}] * (size // 30)
    return bench.check(holding({"type": "array", "items": row}), {"x": value})


def tiny_number(bench: Bench) -> str:
    bench.play(call("f", '{"x": 1e-999999999}'))
    return bench.ask(tools=[function("f", holding({"type": "number", "multipleOf": 0.1}))])


def text(bench: Bench, *, said: str, stream: bool) -> str:
    bench.play(said)
    return bench.ask(tools=many_tools(1), stream=stream)


def planted_calls(bench: Bench) -> str:
    written = '<tool_call>{"name":"look_up_order_0","arguments":{"x":"%s"}}</tool_call>\n'
    bench.play(written % "new")
    return bench.ask(tools=many_tools(1), input="".join(written % at for at in range(20_000)))


def many_calls(bench: Bench) -> str:
    bench.play([call("look_up_order_0", x="a")] * 3000)
    return bench.ask(tools=many_tools(1))


def request(bench: Bench, fields: Callable[[], Json]) -> str:
    bench.play()
    return bench.ask(**fields())


def messages(count: int) -> list[Json]:
    return [{"role": ("user", "assistant")[at % 2], "content": f"Hi {at}"} for at in range(count)]


def four_at_once(bench: Bench) -> str:
    bench.play(*["<x><y>" * 10_000] * 4)
    with ThreadPoolExecutor(4) as clients:
        return max(clients.map(lambda _: bench.ask(tools=many_tools(1)), range(4)))


SCALED: dict[str, Callable[[Bench, int], str]] = {
    "A misspelt tool 5,000 times, among 200": misspelt_tool,
    "An ambiguous grammar, 1.5 KB of input": ambiguous_grammar,
    "A recursive union of 300, with 100 values": recursive_union,
    "A recursive `allOf` at depth 16": recursive_all_of,
    "An enum of 10,000, with 1,000 wrong values": long_enum,
    "An MCP result of 12 MB": mcp_result,
    "400 audit lines that nobody reads": unread_log,
    "Four runaway programs": runaways,
}
OTHERS: dict[str, Callable[[Bench], str]] = {
    "5,000 different misspelt tools": partial(misspelt_tool, times=1, name="look_up_ordr_${n}"),
    "An MCP result of 12 MB, as an event": partial(mcp_result, times=1, way="events"),
    "An MCP result of 12 MB, from a local server": partial(mcp_result, times=1, way="local"),
    "A backtracking pattern, 5,000 strings": backtracking_pattern,
    "500 patterns that are slow to compile": large_patterns,
    "References that double 60 times": doubling_references,
    "The number 1e-999999999": tiny_number,
    "10 MB of valid arguments": partial(rows, count=3, size=10 * MB),
    "1 MB of quoted numbers": partial(rows, count="3", size=MB),
    "1 MB of HTML, streamed": partial(
        text, said='<li class="on">[den](/rooms/4)</li>\n' * 28_000, stream=True
    ),
    "200 KB of dense tags": partial(text, said="<x><y>" * 33_000, stream=False),
    "Four replies of dense tags at once": four_at_once,
    "20,000 calls planted in the prompt": planted_calls,
    "3,000 calls in one reply": many_calls,
    "10,000 new tools": partial(request, fields=lambda: {"tools": many_tools(10_000)}),
    "20,000 messages": partial(request, fields=lambda: {"input": messages(20_001)}),
    "20,000 chat messages": partial(
        request,
        fields=lambda: {"path": "chat/completions", "messages": messages(20_001), "input": None},
    ),
    "A message of 10 MB": partial(request, fields=lambda: {"input": "Hello. " * (10 * MB // 7)}),
}


@asynccontextmanager
async def mcp_server() -> AsyncIterator[str]:
    async def answer(request: web.Request) -> web.Response:
        asked = await request.json()
        match asked["method"]:
            case "initialize":
                result = '{"protocolVersion":"2025-06-18","capabilities":{}}'
            case "tools/list":
                result = '{"tools":[{"name":"page"}]}'
            case "tools/call":
                row = '{"id":7,"tags":["a"],"cents":250},'
                listed = row * (asked["params"]["arguments"]["size"] // len(row))
                result = f'{{"content":[],"structuredContent":{{"rows":[{listed}{{}}]}}}}'
            case _:
                return web.Response(status=400 if "id" in asked else 202)
        message = f'{{"jsonrpc":"2.0","id":{json.dumps(asked["id"])},"result":{result}}}'
        if request.match_info["way"] == "events":
            return web.Response(text=f"data: {message}\n\n", content_type="text/event-stream")
        return web.json_response(text=message)

    app = web.Application()
    app.router.add_post("/{way}", answer)
    async with TestServer(app) as server:
        yield str(server.make_url("")).rstrip("/")


def watch(host: str, longest: Any) -> None:
    """Runs in a process of its own, so that the client's work is not in its figure."""
    connection = HTTPConnection(host)
    while True:
        began = time.perf_counter()
        connection.request("GET", "/health")
        connection.getresponse().read()
        longest.value = max(longest.value, time.perf_counter() - began)
        time.sleep(0.005)


@contextmanager
def bench_and_meter() -> Iterator[tuple[Bench, Any]]:
    with tempfile.TemporaryDirectory() as folder, in_thread(mcp_server()) as mcp_url:
        store, config = ("--store", f"{folder}/store.db"), Path(folder, "callwright.toml")
        local = f"command = {json.dumps(sys.executable)}\nargs = ['-m', 'benchmarks.pages']"
        config.write_text(f"[mcp.servers.data]\n{local}\ncwd = {json.dumps(str(Path.cwd()))}")
        create = [sys.executable, "-m", "callwright", "keys", "create", *store]
        keys = [
            subprocess.check_output([*create, one], text=True, stderr=subprocess.DEVNULL).strip()
            for one in ("a", "b")
        ]
        os.environ["TMPDIR"] = folder  # For the lines that were never read.
        flags = (*store, "--config", str(config), "--allow-mcp", "127.0.0.1")
        with scripted_process(*flags, stderr=subprocess.PIPE) as (server, model):
            spawning, host = multiprocessing.get_context("spawn"), urlsplit(server.base_url).netloc
            longest = spawning.Value("d", 0.0)
            watcher = spawning.Process(target=watch, args=(host, longest))
            watcher.start()
            while not longest.value:
                time.sleep(0.05)
            try:
                yield Bench(host, model, mcp_url, keys), longest
            finally:
                watcher.kill()


def main() -> None:
    inputs: dict[str, Callable[[Bench], str]] = {}
    for name, work in SCALED.items():
        inputs |= {name: partial(work, times=1), f"{name}, times ten": partial(work, times=10)}
    figures = []
    with bench_and_meter() as (bench, longest):
        for name, send in (inputs | OTHERS).items():
            if any(word in name for word in sys.argv[1:] or [""]):
                longest.value, began = 0, time.perf_counter()
                outcome = send(bench)
                seconds = time.perf_counter() - began
                time.sleep(0.2)
                measured = f"{longest.value * 1000:.0f} ms ({outcome}, in {seconds:.1f} s)"
                figures.append(Figure(name, measured, "100 ms", longest.value < MOST_SECONDS))
    report(figures)


if __name__ == "__main__":
    main()
