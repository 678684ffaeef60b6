"""How long the inspector's list, searches and trace take with 100,000 stored responses.

uv run python -m benchmarks.inspector [URL of an empty PostgreSQL database]
"""

import asyncio
import json
import random
import re
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import asyncpg

from benchmarks.harness import Figure, Json, report, scripted_process
from benchmarks.workloads import tool
from callwright.store.copying import copy_store
from callwright.testing import call

RESPONSES, COPIES, TRIES, MOST_MS = 100_000, 100, 7, 200
QUESTION_WORDS, ANSWER_WORDS = 25, 150

SEARCHES = {
    "The list": "",
    "A common word": "model",
    "A tool and a user": "tool:tool_3 user:u_13",
    # These find nothing, and so read the whole store.
    "An absent word": "enormous",
    "An absent word in another script": "天気",
    "Two common words and an absent one": "the model enormous",
    "Two words, absent together": "u_13 tool_4",
    "An absent `metadata` value": "metadata.ticket:t-0",
    "An absent status": "status:waiting",
}

_MANUAL = sorted(Path(__file__).parents[1].glob("docs/*.md"))
_WORDS = re.findall(r"\b[A-Za-z]+\b[.,]?", " ".join(page.read_text("utf-8") for page in _MANUAL))
_IDS = ("id", "previous_id", "question", "follows")


def _english(words: int, chance: random.Random) -> str:
    start = chance.randrange(len(_WORDS) - words)
    return " ".join(_WORDS[start : start + words])


def _fill(store: str) -> None:
    """Questions of a call and an answer, and then copies of their rows under earlier ids."""
    chance, tools = random.Random(0), [tool(number) for number in range(10)]
    with scripted_process("--store", store) as (server, model):
        for number in range(RESPONSES // COPIES // 2):
            model.reset()
            made = call(f"tool_{number % 10}", query=_english(4, chance))
            model.replies(made, _english(ANSWER_WORDS, chance))
            whose = {"user": f"u_{number % 100}", "metadata": {"ticket": f"T-{number + 1}"}}
            first = server.respond(input=_english(QUESTION_WORDS, chance), tools=tools, **whose)
            result = {"type": "function_call_output", "call_id": first["output"][0]["call_id"]}
            given = {"input": [result | {"output": "Done."}], "previous_response_id": first["id"]}
            server.respond(tools=tools, **given, **whose)
    with closing(sqlite3.connect(store)) as database, database:
        for table in ("responses", "summaries"):
            names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(f":start || substr({n}, 10)" if n in _IDS else n for n in names)
            copying = f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE id > 'resp_01'"
            database.executemany(copying, [{"start": f"resp_{n:04x}"} for n in range(1, COPIES)])
        assert database.execute("SELECT count(*) FROM summaries").fetchone() == (RESPONSES,)


async def _copy(store: str, url: str) -> None:
    await copy_store(Path(store), url)
    connection = await asyncpg.connect(url)
    await connection.execute("VACUUM ANALYZE")  # As the server would have done by itself.
    await connection.close()


def _timed(name: str, url: str) -> tuple[Figure, Json]:
    times = []
    for _ in range(TRIES):
        began = time.perf_counter()
        with urlopen(url) as reply:
            answer = json.load(reply)
        times.append((time.perf_counter() - began) * 1000)
    median = statistics.median(times)
    measured = f"{median:.0f} ms (at most {max(times):.0f})"
    return Figure(name, measured, f"{MOST_MS} ms", median <= MOST_MS), answer


def _figures(database: str, store: str) -> Iterator[Figure]:
    with scripted_process("--store", store) as (server, _):
        root, found = server.base_url.replace("/v1", "/inspector"), []
        for name, search in SEARCHES.items():
            url = f"{root}/questions?{urlencode({'search': search})}"
            figure, page = _timed(f"{database}: {name}", url)
            assert len(page["questions"]) == (0 if "absent" in name else 50)
            found += page["questions"]
            yield figure
        yield _timed(f"{database}: A trace", f"{root}/responses/{found[0]['last']}")[0]


def main(postgres_url: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _fill(store := str(Path(folder, "store.db")))
        figures = list(_figures("SQLite", store))
        if postgres_url:
            asyncio.run(_copy(store, postgres_url))
            figures += _figures("PostgreSQL", postgres_url)
    report(figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
