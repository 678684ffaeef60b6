"""`kill -9` in the middle of MCP calls, while the official SDK retries by itself."""

import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from openai import OpenAI
from support.client import Client
from support.postgres import free_port
from support.processes import eventually, serve
from support.shop import decision, mcp, trusted
from support.tools import PROGRAMS, user

from callwright.testing import call, program

KILLS = 10
CLIENTS_PER_KILL = 8  # New ones each time: those before wait for a dead server's leases.
ANY_CALLER = {"allowed_callers": ["direct", "programmatic"]}
CODE = "for (const seconds of %s) await tools.mcp__shop__wait({seconds}); return 'done'"


def seconds_of(order, step=0):
    """A call takes a while, and its argument tells it from every other."""
    return round(0.2 + order / 1e6 + step / 1e7, 7)


def reply(asked):
    if asked.messages[-1]["role"] == "tool":
        return asked.last_message
    order = int(asked.last_message)
    if order % 2:
        return program(CODE % [seconds_of(order, step) for step in range(2)])
    return call("mcp__shop__wait", seconds=seconds_of(order))


def finish_order(client, url, order):
    """Direct or in a program, approved or trusted, stored or not."""
    tools = [PROGRAMS, (mcp if order & 2 else trusted)(url, **ANY_CALLER)]
    history = [user(str(order))]
    while True:
        answer = client.ask(history, tools=tools, store=bool(order & 4))
        assert answer.status == "completed"
        if not (requests := answer.of_type("mcp_approval_request")):
            return answer.text
        history += [*answer.items, *map(decision, requests)]


@pytest.mark.each_database
@pytest.mark.timeout(600)
def test_no_call_runs_twice_and_each_is_in_the_trail(upstream, shop, store, database, tmp_path):
    (model, url), config, trail = upstream, tmp_path / "config.toml", tmp_path / "audit.jsonl"
    model.always(reply)
    config.write_text(f"[audit]\nfile = {json.dumps(str(trail))}\ncontent = true")
    port, orders, results, moments = free_port(), count(), {}, random.Random(1)
    flags = ("--upstream", url, "--store", store, "--allow-mcp", "127.0.0.1", "--config", config)
    client = Client(OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="-", max_retries=30))

    def work(killed):
        while not killed.is_set():
            order = next(orders)
            results[order] = finish_order(client, shop.url, order)

    with ThreadPoolExecutor(KILLS * CLIENTS_PER_KILL) as pool:
        workers = []
        for _ in range(KILLS):
            with serve(*flags, "--port", port) as served:
                goal, killed = len(shop.calls) + 2 * CLIENTS_PER_KILL, threading.Event()
                workers += [pool.submit(work, killed) for _ in range(CLIENTS_PER_KILL)]
                try:
                    eventually(lambda goal=goal: len(shop.calls) >= goal, 60)
                    time.sleep(moments.uniform(0, 0.3))
                finally:
                    killed.set()
                served.kill()
        with serve(*flags, "--port", port):
            for worker in workers:
                worker.result()

    runs = Counter(given["seconds"] for _, given in shop.calls)
    lines = [json.loads(line) for line in trail.read_text().splitlines()]
    outcomes = Counter(line["outcome"] for line in lines)
    started = [line for line in lines if line["outcome"] == "started"]
    # The trail has no arguments of an unstored response, so those calls are only counted.
    named = {json.loads(line["arguments"])["seconds"] for line in started if "arguments" in line}
    stored = {seconds_of(order, step) for order in results if order & 4 for step in range(2)}
    in_doubt = sum("outcome is unknown" in text for text in results.values())
    assert max(runs.values()) == 1
    assert stored & runs.keys() <= named
    assert len({line["call_id"] for line in started}) == len(started) >= len(runs)
    assert outcomes["unknown"] and not outcomes["not_run"]
    for order, text in results.items():
        assert "outcome is unknown" in text or runs[seconds_of(order, order % 2)]
    print(
        f"\n{database}: {KILLS} kills, {len(results)} orders finished, {len(runs)} calls ran, none "
        f"twice; {in_doubt} orders were told of an unknown outcome; the trail has {dict(outcomes)}"
    )
