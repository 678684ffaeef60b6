"""Workers, draining and retention."""

import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import openai
import psutil
import pytest
from support.chunks import delta, finish
from support.client import Client
from support.http import request
from support.processes import eventually, serve
from support.tools import user

from callwright.testing import Chunks


def workers_of(served):
    children = psutil.Process(served.process.pid).children()
    return [one for one in children if is_running(one) and "spawn_main" in str(one.cmdline())]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.each_database
def test_workers_share_state_are_replaced_and_end_with_their_parent(upstream, store):
    model, url = upstream
    model.always("Hi")
    with serve("--upstream", url, "--store", store, "--workers", 2) as served:
        first = served.client.ask()
        originals = workers_of(served)
        assert len(originals) == 2
        for worker in originals:
            worker.kill()
        eventually(lambda: not any(map(is_running, originals)))

        again = Client(served.client.sdk.with_options(max_retries=2))  # Its connection is dead.
        assert again.ask(previous_response_id=first.id).text == "Hi"
        with urllib.request.urlopen(served.base_url.replace("/v1", "/metrics")) as reply:
            labels = b'model="other",status="completed",upstream="default"'
            assert b"callwright_response_seconds_count{%b} 2.0" % labels in reply.read()
        replacements = eventually(lambda: len(found := workers_of(served)) == 2 and found)
        served.kill()
        eventually(lambda: not any(map(is_running, replacements)))


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_lets_responses_end_and_fails_those_that_take_too_long(upstream, tmp_path, workers):
    model, url = upstream
    model.always(lambda asked: Chunks(delta(content="Hi"), float(asked.last_message), finish()))
    (tmp_path / "config.toml").write_text(f"drain_seconds = 2\nworkers = {workers}")
    flags = ("--upstream", url, "--store", tmp_path / "s.db", "--config", tmp_path / "config.toml")
    with serve(*flags) as served, ThreadPoolExecutor() as pool:
        sdk = served.client.sdk
        quick, slow = (pool.submit(Client(sdk, stream=True).ask, pause) for pause in ("0.7", "60"))
        behind = sdk.responses.create(model="m", input="60", background=True)
        eventually(lambda: len(model.requests) == 3)

        served.process.send_signal(signal.SIGTERM)

        assert served.process.wait() == 0
    assert (quick.result().status, slow.result().status) == ("completed", "failed")
    with serve(*flags, "--workers", 1) as again:
        for response in (slow.result(), behind):
            assert "stopped" in again.client.sdk.responses.retrieve(response.id).error.message


@pytest.mark.each_database
def test_retention_deletes_what_is_old(start, store):
    model, client = start(store=store, retention_days=2 / 86400)
    model.always("Hi")
    conversation = client.sdk.conversations.create(items=[user("Old")])
    [item] = client.sdk.conversations.items.list(conversation.id)
    old = client.ask()

    for path in (f"responses/{old.id}", f"conversations/{conversation.id}"):
        eventually(lambda path=path: request(f"{client.sdk.base_url}{path}")[0] == 404)

    assert client.sdk.responses.retrieve(client.ask().id).output_text == "Hi"
    with pytest.raises(openai.NotFoundError):
        client.ask([{"type": "item_reference", "id": item.id}])
