"""The server's CPU for each feature at a usual size and at ten times that, through each interface.

Then, as the feature `stored`, the store's size after a client has resent its history 200 times.

uv run python -m benchmarks.growth [FEATURE ...]
"""

import itertools
import json
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

from tabulate import tabulate
from websockets.sync.client import connect

from benchmarks.harness import Figure, Json, Server, report, scripted_process
from benchmarks.programs import PROGRAMMATIC, play, results_for
from benchmarks.workloads import history, prose, question, tool
from callwright.testing import ScriptedModel, call, program, reasoning

TRIES = 3  # The least of them counts.
MOST_GROWTH = 12  # For ten times the input. Caches make a large input a little dearer by the byte.
TURNS, MOST_ON_DISK = 200, 3

Stage = Callable[[Server, ScriptedModel, int], Callable[[], Json]]  # Returns what makes a request.
FEATURES: dict[str, tuple[int, Stage]] = {}
_unseen = itertools.count(100_000)


def feature(size: int) -> Callable[[Stage], Stage]:
    def register(stage: Stage) -> Stage:
        FEATURES[stage.__name__] = size, stage
        return stage

    return register


def _post(server: Server, path: str, body: Json) -> bytes:
    with urlopen(Request(f"{server.base_url}/{path}", json.dumps(body).encode())) as reply:
        return reply.read()


def _store_of(server: Server) -> sqlite3.Connection:
    arguments = server.process.cmdline()
    return sqlite3.connect(arguments[arguments.index("--store") + 1])


@feature(200)
def input_items(server, model, size):
    return lambda: {"input": [*history(size), question()]}


@feature(50)
def chain_length(server, model, size):
    previous = None
    for _ in range(size):
        previous = server.respond(input=prose(200, 0), previous_response_id=previous)["id"]
    return lambda: {"previous_response_id": previous}


@feature(200)
def conversation_items(server, model, size):
    made = json.loads(_post(server, "conversations", {}))
    items = history(size)
    for start in range(0, size, 20):
        _post(server, f"conversations/{made['id']}/items", {"items": items[start : start + 20]})
    return lambda: {"conversation": made["id"]}


@feature(100)
def known_tools(server, model, size):
    model.always(call("tool_1", query="a"))
    return lambda: {"tools": [tool(number) for number in range(size)]}


@feature(100)
def unseen_tools(server, model, size):
    return lambda: {"tools": [tool(next(_unseen)) for _ in range(size)]}


@feature(900)
def searched_tools(server, model, size):
    play(model, call("search_tools", query="customer order"))
    deferred = [tool(number) | {"defer_loading": True} for number in range(size)]
    return lambda: {"tools": [{"type": "tool_search"}, *deferred]}


@feature(20_000)
def result_words(server, model, size):
    given = history(4)[:3]
    return lambda: {"input": [*given[:2], given[2] | {"output": prose(size, 0)}]}


@feature(1000)
def answer_words(server, model, size):
    model.always([reasoning(prose(size // 2, 1)), prose(size // 2, 2)])
    return lambda: {"tools": [tool(0)]}


@feature(2000)
def argument_words(server, model, size):
    model.always(call("tool_0", query=prose(size, 0), limit="5"))
    return lambda: {"tools": [tool(0)]}


@feature(20)
def parallel_calls(server, model, size):
    model.always([call("tool_0", query=str(number)) for number in range(size)])
    return lambda: {"tools": [tool(0)]}


@feature(200)
def structured_rows(server, model, size):
    model.always(json.dumps({"rows": [{"query": "a", "limit": "1"}] * size}))
    rows = {"type": "array", "items": tool(0)["parameters"]}
    schema = {"type": "object", "properties": {"rows": rows}}
    return lambda: {"text": {"format": {"type": "json_schema", "name": "rows", "schema": schema}}}


@feature(200)
def program_calls_at_once(server, model, size):
    calls = f"Array.from({{length: {size}}}, (_, id) => tools.price({{id}}))"
    play(model, program(f"return (await Promise.all({calls})).length"))

    def resumption():
        paused = server.respond(input="Go", tools=PROGRAMMATIC)
        given = {"input": results_for(paused), "previous_response_id": paused["id"]}
        return given | {"tools": PROGRAMMATIC}

    return resumption


@feature(50)
def program_mcp_rounds(server, model, size):
    play(model, program(f"for (let i = 0; i < {size}; i++) await tools.mcp__local__echo({{i}})"))
    local = {"type": "mcp", "server_label": "local", "require_approval": "never"}
    return lambda: {"tools": [PROGRAMMATIC[0], local | {"allowed_callers": ["programmatic"]}]}


@feature(100_000)
def stored_responses(server, model, size):
    """Copies one response under other ids, which spread over the whole of the index."""
    previous = server.respond(input="Hi")["id"]
    with closing(_store_of(server)) as store, store:
        names = [name for _, name, *_ in store.execute("PRAGMA table_info(responses)")]
        columns = ["'resp_' || hex(randomblob(18))" if one == "id" else one for one in names]
        store.execute(
            f"""
            WITH RECURSIVE copies (n) AS (
                SELECT count(*) FROM responses UNION ALL SELECT n + 1 FROM copies WHERE n < ?
            )
            INSERT INTO responses SELECT {", ".join(columns)} FROM responses, copies WHERE id = ?
            """,
            (size, previous),
        )
    return lambda: {"previous_response_id": previous}


def _json(server: Server, fields: Json) -> Json:
    return json.loads(_post(server, "responses", fields))


def _sse(server: Server, fields: Json) -> Json:
    stream = _post(server, "responses", fields | {"stream": True})
    return json.loads(stream.rpartition(b"\ndata: ")[2])["response"]


def _websocket(server: Server, fields: Json) -> Json:
    with connect(f"ws{server.base_url.removeprefix('http')}/responses", max_size=None) as socket:
        socket.send(json.dumps(fields | {"type": "response.create"}))
        while (event := json.loads(socket.recv()))["type"] != "response.completed":
            assert event["type"] not in ("error", "response.incomplete"), event
        return event["response"]


INTERFACES = {"JSON": _json, "SSE": _sse, "WebSocket": _websocket}


def _cpu_ms(
    server: Server, send: Callable[[Server, Json], Json], make: Callable[[], Json]
) -> float:
    def succeed(fields: Json) -> None:
        response = send(server, {"model": "scripted", "input": "Go"} | fields)
        ends = {item.get("status") or "completed" for item in [response, *response["output"]]}
        assert ends == {"completed"}, response

    return min(server.cpu_of(partial(succeed, make())) for _ in range(TRIES)) * 1000


_MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("local")
@server.tool()
def echo(i: int) -> int:
    return i
server.run()
"""


@contextmanager
def _serving() -> Iterator[tuple[Server, ScriptedModel]]:
    with tempfile.TemporaryDirectory() as folder:
        servers = {"local": {"command": sys.executable, "args": ["-c", _MCP_SERVER]}}
        (file := Path(folder, "mcp.json")).write_text(json.dumps({"mcpServers": servers}))
        with scripted_process("--mcp-servers", str(file)) as running:
            yield running


_RESENDERS: dict[str, Callable[[list[Json]], list[Json]]] = {
    "whole": lambda items: items,
    "its last 50 turns": lambda items: items[-199:],
    "after a line that changes": lambda items: [question() | {"role": "developer"}, *items],
}


def _stored() -> Iterator[Figure]:
    """An agent with 20 tools, whose turns are a question, a call, its result and an answer."""
    items, tools = history(4 * TURNS), [tool(number) for number in range(20)]
    for name, resent in _RESENDERS.items():
        with scripted_process() as (server, model):
            for end in range(3, len(items), 4):
                model.reset()
                model.replies(items[end]["content"][0]["text"])
                server.respond(input=resent(items[:end]), tools=tools)
            with closing(_store_of(server)) as store:
                [(size,)] = store.execute(
                    "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                )
        ratio = size / len(json.dumps(items, ensure_ascii=False).encode())
        title, measured = f"Store over history, resent {name}", f"{ratio:.1f} ({size / 1e6:.1f} MB)"
        yield Figure(title, measured, str(MOST_ON_DISK), ratio <= MOST_ON_DISK)


def _single_requests(names: list[str]) -> Figure:
    rows, growths = [], []
    for name in names:
        (size, stage), costs = FEATURES[name], {one: [] for one in INTERFACES}
        with _serving() as (server, model):
            for scaled in (size, size * 10):
                model.reset()
                model.always("Done.")
                make = stage(server, model, scaled)
                for one, send in INTERFACES.items():
                    costs[one].append(_cpu_ms(server, send, make))
        title = name.replace("_", " ")
        rows.append(
            [title, size, *(f"{usual:.1f} → {large:.1f}" for usual, large in costs.values())]
        )
        growths += [(large / usual, f"{title}, {one}") for one, (usual, large) in costs.items()]
    print(tabulate(rows, ["Milliseconds of CPU", "Usual size", *INTERFACES], "github"), end="\n\n")
    worst, where = max(growths)
    return Figure(f"Most growth ({where})", f"{worst:.1f}", str(MOST_GROWTH), worst <= MOST_GROWTH)


def main(names: list[str]) -> None:
    names = names or [*FEATURES, "stored"]
    features = [name for name in names if name != "stored"]
    figures = [_single_requests(features)] if features else []
    report([*figures, *(_stored() if "stored" in names else ())])


if __name__ == "__main__":
    main(sys.argv[1:])
