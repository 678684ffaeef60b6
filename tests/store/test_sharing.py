"""What a client sends again is stored once for its tenant, and goes with its last response."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.json import Decoder
from support.http import request
from support.keys import holder
from support.stores import copies, rows
from support.tools import PROGRAMS, SAVE_NOTE, for_programs, output, user

from callwright.store.packing import Packer, as_list, unpacked
from callwright.testing import program

pytestmark = pytest.mark.each_database

FILLER = " and so on" * 120
NOTES = SAVE_NOTE | {"description": f"the-description{FILLER}"}


def turns(count):
    return [
        {"role": role, "content": f"{role}-{number:03}{FILLER}"}
        for number in range(count)
        for role in ("assistant", "user")
    ]


def given_to(client, response):
    listed = client.sdk.responses.input_items.list(response.id, order="asc", limit=100)
    return [{"role": item.role, "content": item.content[0].text} for item in listed]


@pytest.mark.parametrize(
    "resent",
    [
        lambda items: items,
        lambda items: items[-12:],
        lambda items: [{"role": "developer", "content": f"It is {len(items)} o'clock."}, *items],
    ],
    ids=["whole", "a window", "after a line that changes"],
)
def test_a_resent_history_and_its_setup_are_stored_once(start, store, resent):
    model, client = start(store=store)
    schema = {"type": "string", "description": f"the-format{FILLER}"}
    fields = {"tools": [NOTES], "instructions": f"the-instructions{FILLER}"}
    fields["text"] = {"format": {"type": "json_schema", "name": "word", "schema": schema}}
    model.always('"Hi"')

    for count in range(1, 13):
        last = client.ask(sent := resent(turns(count)), **fields)

    texts = ("assistant-000", "assistant-007", "the-description", "the-instructions", "the-format")
    assert [copies(store, text) for text in texts] == [1] * 5
    assert given_to(client, last) == sent
    base_url = str(client.sdk.base_url)
    assert request(f"{base_url}responses/{last.id}") == (200, last.fields)
    assert "the-instructions" in str(request(f"{base_url[:-3]}inspector/responses/{last.id}"))


def test_the_rounds_of_a_program_and_their_events_share_one_tool_list(start, store):
    model, client = start(store=store, stream=True)
    model.replies(program("for (const text of 'abc') await tools.save_note({text})"), "Done.")
    fields = {"tools": [PROGRAMS, for_programs(NOTES)], "background": True}

    answer = client.ask(**fields)
    while answer.made:
        answer = client.ask([output(answer.made[0], "")], previous_response_id=answer.id, **fields)

    assert (answer.text, copies(store, "the-description")) == ("Done.", 1)
    assert answer.events[0]["response"]["tools"] == answer.fields["tools"]
    assert answer.tools[1].description == NOTES["description"]


def test_deleting_one_harms_no_other_and_the_last_takes_the_text_along(start, store):
    model, client = start(store=store)
    model.always("Hi")
    kept = {count: client.ask(turns(count), tools=[NOTES]) for count in range(1, 9)}

    for count in (1, 8, 4, 2, 7, 3, 6, 5):
        client.sdk.responses.delete(kept.pop(count).id)

        assert all(given_to(client, one) == turns(length) for length, one in kept.items())
        left = [number for number in range(8) if copies(store, f"user-{number:03}")]
        assert left == list(range(max(kept, default=0)))
    assert [rows(store, table) for table in ("parts", "holds", "loose_parts")] == [[], [], []]


def test_tenants_share_no_part(start, store):
    model, client = start(store=store)
    model.always("Hi")
    one, other = holder(client, store, "one"), holder(client, store, "other")
    first, _ = one.ask(turns(3)), other.ask(turns(3))

    assert copies(store, "assistant-001") == 2
    one.sdk.responses.delete(first.id)
    assert copies(store, "assistant-001") == 1


def test_replicas_write_and_delete_the_same_history_at_once(start, store):
    replicas = [start(store=store), start(store=store)]

    def churn(number):
        model, client = replicas[number % 2]
        model.always("Hi")
        response = client.ask(history := turns(3 + number % 3), tools=[NOTES])
        is_whole = given_to(client, response) == history
        client.sdk.responses.delete(response.id)
        return is_whole

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(churn, range(40)))
    assert rows(store, "parts") == []


def test_a_chain_and_a_reference_reach_shared_items(start, store):
    model, client = start(store=store)
    model.always("Hi")
    first = client.ask(turns(4))
    last = client.sdk.responses.input_items.list(first.id).data[0]

    client.ask("More", previous_response_id=first.id)
    client.ask([{"type": "item_reference", "id": last.id}])

    said = {"role": "assistant", "content": "Hi"}
    assert model.requests[1].messages == [*model.requests[0].messages, said, user("More")]
    assert model.requests[2].messages == turns(4)[-1:]


@given(st.lists(st.sampled_from(["", "a", "b", '"', "é" * 300, "c" * 300]), max_size=200))
def test_any_list_comes_back_as_it_was(texts):
    objects, packer, decoder = (
        [{"text": one} for one in texts],
        Packer("t"),
        Decoder(list[dict | bytes]),
    )

    packed = packer.pack([json.dumps(one).encode() for one in objects])

    contents = {digest: as_list(entries) for digest, entries in packer.parts.items()}
    assert unpacked(decoder.decode(packed), contents, decoder) == objects


def test_very_many_items_make_a_bounded_number_of_parts():
    objects, packer = [{"number": number} for number in range(100_000)], Packer("t")
    decoder = Decoder(list[dict | bytes])

    packed = packer.pack([b'{"number":%d}' % number for number in range(100_000)])

    contents = {digest: as_list(entries) for digest, entries in packer.parts.items()}
    assert unpacked(decoder.decode(packed), contents, decoder) == objects
    assert len(contents) < 8192


def test_a_long_history_grows_by_few_parts():
    before, after = Packer("t"), Packer("t")
    items = [b'{"number":%d}' % number for number in range(4000)]

    row = before.pack(items)
    after.pack([b"{}", *items[100:2000], b"{}", *items[2000:], b"{}"])

    assert (len(row) < 1500, len(after.parts.keys() - before.parts.keys()) < 40) == (True, True)
