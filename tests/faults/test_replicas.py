"""Three replicas behind nginx, while one is killed and PostgreSQL restarts."""

import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from urllib.parse import urlsplit

from openai import OpenAI
from support.client import Client
from support.keys import keys
from support.postgres import free_port
from support.processes import eventually, serve
from support.shop import decision, mcp
from support.tools import PROGRAMS, SAVE_NOTE, for_programs, output

from callwright.testing import program

CLIENTS = 12
CODE = """
    const order = %s;
    const before = await tools.save_note({text: `packing ${order}`});
    let shipping;
    try { shipping = await tools.mcp__shop__ship({order}); } catch { shipping = "in doubt"; }
    return [before, shipping, await tools.save_note({text: `sent ${order}`})].join("/");
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    upstream callwright { %s }
    server {
        listen 127.0.0.1:%d;
        location / { proxy_pass http://callwright; proxy_http_version 1.1; }
    }
}
"""


@contextmanager
def nginx(folder, replicas):
    port = free_port()
    servers = " ".join(f"server {urlsplit(one.base_url).netloc};" for one in replicas)
    (folder / "nginx.conf").write_text(NGINX % (servers, port))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "log"]) as process:
        try:
            eventually(listens)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def reply(asked):
    is_result = asked.messages[-1]["role"] == "tool"
    return asked.last_message if is_result else program(CODE % asked.last_message.split()[-1])


def finish_order(client, tools, order):
    """As an application would: after a failure, it sends the same request again."""
    given, previous = str(order), None
    while True:
        answer = client.ask(given, tools=tools, previous_response_id=previous)
        if answer.status == "failed":
            time.sleep(0.2)
            continue
        given = [output(call, "noted") for call in answer.made]
        given += map(decision, answer.of_type("mcp_approval_request"))
        if not given:
            return answer.text
        previous = answer.id


def test_paused_programs_finish_and_no_approved_call_runs_twice(upstream, cluster, shop, tmp_path):
    (model, url), store = upstream, cluster.new_database()
    model.always(reply)
    key = keys(store, "create", "orders").strip()
    tools = [PROGRAMS, for_programs(SAVE_NOTE), mcp(shop.url, allowed_callers=["programmatic"])]
    flags = ("--upstream", url, "--store", store, "--allow-mcp", "127.0.0.1")
    orders, results, done = count(1), {}, threading.Event()

    def work(client):
        while not done.is_set():
            order = next(orders)
            results[order] = finish_order(client, tools, order)

    def progress():
        goal = len(results) + 60
        eventually(lambda: len(results) >= goal or any(one.done() for one in workers), 120)

    with ExitStack() as stack, (tmp_path / "replicas.log").open("w") as log:
        replicas = [stack.enter_context(serve(*flags, stderr=log)) for _ in range(3)]
        front = stack.enter_context(nginx(tmp_path, replicas))
        client = Client(OpenAI(base_url=front, api_key=key, max_retries=30))
        pool = stack.enter_context(ThreadPoolExecutor(CLIENTS))
        stack.callback(done.set)
        workers = [pool.submit(work, client) for _ in range(CLIENTS)]
        progress()
        replicas[0].kill()
        progress()
        cluster.crash()
        time.sleep(2)
        cluster.start()
        progress()

    for worker in workers:
        worker.result()
    runs, outcomes = Counter(given["order"] for _, given in shop.calls), Counter(results.values())
    assert max(runs.values()) == 1
    assert outcomes.keys() <= {"noted/shipped/noted", "noted/in doubt/noted"}
    assert all(runs[order] for order, result in results.items() if "shipped" in result)
    print(f"\n{len(results)} programs finished, {len(runs)} calls ran, none twice: {outcomes}")
