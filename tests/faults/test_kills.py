"""`kill -9` under load loses nothing that a client was told."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import openai
import pytest
from support.processes import eventually, serve
from support.tools import user

ROUNDS = 100
CLIENTS = 8


def chat(sdk, number, acknowledged):
    """Talks until the server dies. Every other client streams, and half resend their history."""
    previous, said, resends = openai.omit, [], number < CLIENTS // 2
    with suppress(openai.APIConnectionError, httpx2.TransportError):
        while True:
            said = [*said, str(random.random()) * 60]
            given = [user(text) for text in (said if resends else said[-1:])]
            fields = {"model": "m", "input": given, "previous_response_id": previous}
            if number % 2:
                events = sdk.responses.create(**fields, stream=True)
                response = next(one.response for one in events if one.type == "response.completed")
            else:
                response = sdk.responses.create(**fields)
            acknowledged[response.id] = response.output_text, said
            previous = openai.omit if resends else response.id


def stored_as(sdk, response_id):
    given = sdk.responses.input_items.list(response_id, order="asc", limit=100)
    said = [item.content[0].text for item in given if item.role == "user"]
    return sdk.responses.retrieve(response_id).output_text, said


@pytest.mark.each_database
@pytest.mark.timeout(1800)
def test_no_acknowledged_response_is_lost(upstream, store, database):
    model, url = upstream
    model.always(lambda asked: asked.last_message[-20:])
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
        stored = {one: stored_as(served.client.sdk, one) for one in acknowledged}
    assert stored == acknowledged
    print(f"\n{database}: {ROUNDS} kills, {len(acknowledged)} acknowledged responses, none lost")
