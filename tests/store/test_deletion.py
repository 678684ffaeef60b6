"""What is deleted is gone: from the API, the model's prompts, the inspector and the files."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import openai
import pytest
from support.chunks import delta, finish
from support.inspector import rows, titles
from support.processes import eventually
from support.shop import trusted
from support.stores import copies, is_gone, query
from support.tools import PROGRAMS, SAVE_NOTE, TOOLS, for_programs, output, user

from callwright.testing import Chunks, call, program

pytestmark = pytest.mark.each_database


@pytest.fixture
def own(start, store):
    model, client = start(store=store)
    model.always("Hi")
    return model, client


@pytest.mark.parametrize("repeats", [1, 2000])
def test_a_response(own, store, repeats):
    model, client = own
    model.replies("the-answer " * repeats)
    client.stream = True
    fields = {"instructions": "the-rule " * repeats, "background": True}
    response = client.ask("the-question " * repeats, **fields)
    other = client.ask("Another")

    client.sdk.responses.delete(response.id)

    assert all(is_gone(store, text) for text in ("the-question", "the-answer", "the-rule"))
    assert client.sdk.responses.retrieve(other.id).output_text == "Hi"


def test_a_chain_that_another_replica_remembers_ends_with_a_deletion(own, start, store):
    model, client = own
    chain = [client.ask("0")]
    for number in "123":
        chain.append(client.ask(number, previous_response_id=chain[-1].id))
    client.ask("A branch", previous_response_id=chain[1].id)
    asked = [" ".join(one["content"] for one in asked.messages) for asked in model.requests[-2:]]
    assert asked == ["0 Hi 1 Hi 2 Hi 3", "0 Hi 1 Hi A branch"]

    start(store=store)[1].sdk.responses.delete(chain[0].id)

    for response in chain[1:]:
        with pytest.raises(openai.BadRequestError, match="which was deleted"):
            client.ask(previous_response_id=response.id)


def test_a_conversation_takes_its_responses_along(own, store):
    _, client = own
    chat = client.sdk.conversations.create(items=[user("the-start")]).id
    client.ask("the-question", conversation=chat, instructions="the-rule " * 500)
    other = client.ask("Another", conversation=client.sdk.conversations.create().id)

    client.sdk.conversations.delete(chat)

    assert [one["id"] for one in rows(client)] == [other.id]
    assert all(is_gone(store, text) for text in ("the-start", "the-question", "the-rule"))


def test_a_response_under_way_does_not_outlive_its_conversation(own, store):
    model, client = own
    model.replies(Chunks(delta(content="So far"), 60, finish()))
    chat = client.sdk.conversations.create().id
    client.ask("the-question", conversation=chat, background=True)
    eventually(lambda: model.requests)

    client.sdk.conversations.delete(chat)

    assert eventually(lambda: rows(client) == [])
    assert is_gone(store, "the-question")


def test_nor_does_one_that_begins_during_the_deletion(own, store, database):
    if database != "postgresql":
        pytest.skip("SQLite has one writer at a time")
    _, client = own
    chat = client.sdk.conversations.create(items=[user("Hi")]).id

    def until_waiting(count):
        eventually(lambda: len(query(store, "SELECT 1 FROM pg_locks WHERE NOT granted")) == count)

    with asyncio.Runner() as runner, ThreadPoolExecutor(2) as pool:
        holder = runner.run(asyncpg.connect(store))
        runner.run(holder.execute("BEGIN; SELECT 1 FROM conversation_items FOR UPDATE"))
        deleting = pool.submit(client.sdk.conversations.delete, chat)
        until_waiting(1)
        asking = pool.submit(client.ask, "the-question", conversation=chat)
        until_waiting(2)
        runner.run(holder.close())

    assert deleting.result().deleted
    assert is_gone(store, "the-question")
    assert isinstance(asking.exception(), openai.BadRequestError)


@pytest.mark.parametrize("text", ["the-start", "the-question", "the-own-id", "the-answer"])
def test_an_item_of_a_conversation(own, store, text):
    model, client = own
    model.replies("Hi", "the-answer")
    client.stream, items = True, client.sdk.conversations.items
    chat = client.sdk.conversations.create(items=[user("the-start")]).id
    client.ask([], conversation=chat)
    given = [user("the-own-id") | {"id": "mine"}, user("Kept"), user("the-question")]
    response = client.ask(given, conversation=chat, background=True)
    branch = client.ask("A branch", previous_response_id=response.id)
    client.ask("Further", previous_response_id=branch.id)
    client.ask("Later", conversation=chat)
    ids = {item.content[0].text: item.id for item in items.list(chat)}

    items.delete(ids[text], conversation_id=chat)

    assert is_gone(store, text)
    client.ask("Again", previous_response_id=branch.id)
    heard = str(model.requests[-1].messages)
    assert [one for one in ids if one not in heard] in ([text, "Later"], ["Later", text])
    listed = {item.id for item in client.sdk.responses.input_items.list(branch.id)}
    assert (ids["Kept"] in listed, ids[text] in listed) == (True, False)
    with pytest.raises(openai.NotFoundError):
        client.ask([{"type": "item_reference", "id": ids[text]}])


def test_a_question_that_several_responses_took_up(own, store):
    model, client = own
    chat = client.sdk.conversations.create(items=[user("the-question")]).id
    items = client.sdk.conversations.items
    [question] = items.list(chat)
    for _ in range(3):  # A response that fails adds nothing to its conversation.
        model.replies(*[""] * 6)
        failed = client.ask([], conversation=chat)
        items.create(chat, items=[{"role": "developer", "content": "Try again."}])
    client.ask([], previous_response_id=failed.id)
    assert titles(client, "the-question") == ["the-question"] * 3

    items.delete(question.id, conversation_id=chat)

    assert is_gone(store, "the-question")


def test_a_question_that_a_chain_took_over(own, store):
    model, client = own
    model.replies(*[""] * 6)
    failed = client.ask("the-question")
    client.ask([], previous_response_id=failed.id)

    client.sdk.responses.delete(failed.id)

    assert is_gone(store, "the-question")


def test_an_item_is_not_deleted_under_a_response_that_would_store_it_again(start, store, shop):
    model, client = start(store=store, allow_mcp=["127.0.0.1"])
    chat, items = client.sdk.conversations.create().id, client.sdk.conversations.items
    model.replies(call("mcp__shop__find", sku="a1"), Chunks(delta(content="So far"), 60, finish()))
    running = client.sdk.responses.create(
        model="m", input="Hi", conversation=chat, tools=[trusted(shop.url)], background=True
    )
    eventually(lambda: len(model.requests) == 2)
    [made] = [item for item in items.list(chat) if item.type == "mcp_call"]

    with pytest.raises(openai.BadRequestError, match="being written"):
        items.delete(made.id, conversation_id=chat)
    client.sdk.responses.cancel(running.id)
    items.delete(made.id, conversation_id=chat)

    assert made.id not in [item.id for item in client.sdk.responses.retrieve(running.id).output]


@pytest.mark.parametrize("deleted", ["item", "response"])
def test_a_program_does_not_come_back_by_the_ids_of_its_calls(own, deleted):
    model, client = own
    model.replies(program("await tools.save_note({text: 'a'}); return 'the-' + 'result'"))
    chat, tools = client.sdk.conversations.create().id, [PROGRAMS, for_programs(SAVE_NOTE)]
    first = client.ask(conversation=chat, tools=tools)
    result = output(first.made[0], "ok")

    if deleted == "item":
        client.sdk.conversations.items.delete(first.output[0].id, conversation_id=chat)
        client.ask([result], conversation=chat, tools=tools)
    else:
        client.sdk.responses.delete(first.id)
        client.ask([user("Hello"), first.items[1], result], tools=tools)

    heard = str(model.requests[-1].messages)
    assert ("cut short" in heard, "the-" in heard) == (True, False)


def test_a_call_that_was_rejected_and_repaired(own, store):
    model, client = own
    model.replies(call("set_lamp", room="the-room"), call("set_lamp", room="the-room", level="4"))
    chat, items = client.sdk.conversations.create().id, client.sdk.conversations.items
    [made] = client.ask(conversation=chat, tools=TOOLS).made
    client.ask([output(made, "ok")], conversation=chat)

    items.delete(made.id, conversation_id=chat)

    assert is_gone(store, "the-room")
    assert [(row["reasks"], row["repairs"]) for row in rows(client)] == [(1, 1)]


def test_items_of_one_response_at_once(own, store):
    _, client = own
    chat, items = client.sdk.conversations.create().id, client.sdk.conversations.items
    client.ask([user(f"the-text {number}") for number in range(6)], conversation=chat)

    with ThreadPoolExecutor(7) as pool:
        list(
            pool.map(lambda one: items.delete(one.id, conversation_id=chat), items.list(chat).data)
        )

    assert is_gone(store, "the-text")


def test_what_is_past_its_retention(start, store):
    model, client = start(store=store)
    model.always("Hi")
    chat = client.sdk.conversations.create(items=[user("the-text")]).id
    client.ask("the-text " * 500)
    client.ask("the-text", conversation=chat)
    assert copies(store, "the-text")

    start(store=store, retention_days=0.2 / 86400)

    eventually(lambda: is_gone(store, "the-text"))
