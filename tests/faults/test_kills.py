"""`kill -9` under load loses nothing that a client was told."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import openai
import pytest
from support.processes import eventually, serve

ROUNDS = 100
CLIENTS = 8


def chat(sdk, number, acknowledged):
    """Continues a chain until the server dies. Every other client streams."""
    previous = openai.omit
    with suppress(openai.APIConnectionError, httpx2.TransportError):
        while True:
            fields = {"model": "m", "input": str(random.random()), "previous_response_id": previous}
            if number % 2:
                events = sdk.responses.create(**fields, stream=True)
                response = next(one.response for one in events if one.type == "response.completed")
            else:
                response = sdk.responses.create(**fields)
            acknowledged[response.id] = fields["input"]
            previous = response.id


@pytest.mark.each_database
@pytest.mark.timeout(1800)
def test_no_acknowledged_response_is_lost(upstream, store, database):
    model, url = upstream
    model.always(lambda asked: asked.last_message)
    acknowledged, moments = {}, random.Random(1)

    for _ in range(ROUNDS):
        before = len(acknowledged)
        with (
            serve("--upstream", url, "--store", store) as served,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            chats = [pool.submit(chat, served.client.sdk, n, acknowledged) for n in range(CLIENTS)]
            eventually(lambda before=before: len(acknowledged) > before)
            time.sleep(moments.uniform(0, 0.25))
            served.kill()
        for one in chats:
            one.result()
        model.requests.clear()

    with serve("--upstream", url, "--store", store) as served:
        stored = {
            one: served.client.sdk.responses.retrieve(one).output_text for one in acknowledged
        }
    assert stored == acknowledged
    print(f"\n{database}: {ROUNDS} kills, {len(acknowledged)} acknowledged responses, none lost")
