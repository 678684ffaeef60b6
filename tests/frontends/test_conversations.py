"""Conversations, their items, and references to stored items."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from support.chunks import delta, finish
from support.processes import eventually
from support.tools import LAMP, PROGRAMS, SET_LAMP, TOOLS, for_programs, output, user

from callwright.testing import Chunks, HttpError, call, program, reasoning

pytestmark = [pytest.mark.each_database, pytest.mark.each_mode]


@pytest.fixture
def conversations(plain):
    return plain.sdk.conversations


def texts(page):
    return [item.content[0].text for item in page]


def test_a_conversation_is_created_changed_and_deleted(conversations, plain):
    made = conversations.create(metadata={"topic": "lamps"})

    assert conversations.retrieve(made.id) == made
    assert conversations.update(made.id, metadata={"a": "b"}).metadata == {"a": "b"}
    assert conversations.retrieve(made.id).metadata == {"a": "b"}
    assert list(conversations.items.list(made.id)) == []
    assert conversations.delete(made.id).deleted
    for use in (conversations.retrieve, conversations.delete, conversations.items.list):
        with pytest.raises(openai.NotFoundError, match=made.id):
            use(made.id)
    with pytest.raises(openai.NotFoundError, match=made.id):
        plain.ask(conversation=made.id)


@pytest.mark.native_only
def test_a_conversation_gains_each_input_and_output(conversations, client, model):
    model.replies([reasoning("Dim it."), call("set_lamp", **LAMP)], "Done.")
    chat = conversations.create(items=[user("I am in the den.")]).id

    first = client.ask("Dim it.", conversation=chat, tools=TOOLS, instructions="Be brief.")
    second = client.ask([output(first.made[0], "ok")], conversation={"id": chat})

    items = list(conversations.items.list(chat, order="asc"))
    assert [item.type for item in items] == [
        *["message", "message", "reasoning"],
        *["function_call", "function_call_output", "message"],
    ]
    assert (items[-1].id, second.conversation.id) == (second.output[0].id, chat)
    assert [one["role"] for one in model.requests[1].messages] == ["user", "assistant", "tool"]
    assert model.requests[1].messages[0] == user("I am in the den.\n\nDim it.")


def test_a_program_resumes_from_a_conversation(conversations, plain, model):
    model.replies(program("return tools.set_lamp({room: 'den', level: 4})"), "Done.")
    settings = {
        "conversation": conversations.create().id,
        "tools": [PROGRAMS, for_programs(SET_LAMP)],
    }

    first = plain.ask(**settings)
    second = plain.ask([output(first.made[0], "lit")], **settings)

    assert (second.output[0].result, second.text) == ("lit", "Done.")
    assert len(conversations.items.list(settings["conversation"]).data) == 6


@pytest.mark.parametrize("limit", [1, 7, 25, 100])
def test_items_page_in_both_orders(conversations, limit):
    numbers = [str(number) for number in range(25)]
    chat = conversations.create(items=map(user, numbers[:20])).id
    added = conversations.items.create(chat, items=map(user, numbers[20:]))

    assert texts(added.data) == numbers[20:]
    assert texts(conversations.items.list(chat, limit=limit, order="asc")) == numbers
    assert texts(conversations.items.list(chat, limit=limit)) == numbers[::-1]


def test_a_deleted_item_is_no_longer_shown_to_the_model(conversations, plain, model):
    model.always("Hi")
    chat = conversations.create(items=[user("Keep."), user("Forget.")]).id
    unwanted = conversations.items.list(chat).data[0]

    assert conversations.items.retrieve(unwanted.id, conversation_id=chat) == unwanted
    assert conversations.items.delete(unwanted.id, conversation_id=chat).id == chat
    plain.ask("Go.", conversation=chat)

    assert model.requests[0].messages == [user("Keep.\n\nGo.")]
    with pytest.raises(openai.NotFoundError):
        conversations.items.retrieve(unwanted.id, conversation_id=chat)


@pytest.mark.parametrize(
    ("items", "param"),
    [
        ([user("a")] * 21, "items"),
        ([user("a") | {"id": "m1"}] * 2, "items"),
        ([user("a") | {"id": "first"}], "items"),
        ([user("a"), {"role": "user"}], "items[1].content"),
        ([{"type": "compaction_trigger"}], "items[0]"),
    ],
)
def test_a_bad_write_adds_nothing(conversations, items, param):
    chat = conversations.create(items=[user("a") | {"id": "first"}]).id

    with pytest.raises(openai.BadRequestError) as refused:
        conversations.items.create(chat, items=items)

    assert refused.value.param == param
    assert len(conversations.items.list(chat).data) == 1


def test_loosely_written_items_are_listed_in_the_sdks_shapes(conversations, plain, model):
    model.always("Hi")
    image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": None}
    said = {"type": "output_text", "text": "b", "annotations": None, "logprobs": None}
    items = [
        {"role": "assistant", "content": [{"type": "input_text", "text": "a"}, said]},
        user([said, image]),
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": [said, image]},
    ]

    for listed in (
        conversations.items.list(conversations.create(items=items).id, order="asc").data,
        plain.sdk.responses.input_items.list(plain.ask(items).id, order="asc").data,
    ):
        assert [part.type for part in listed[0].content] == ["output_text"] * 2
        assert [part.type for part in listed[3].output] == ["input_text", "input_image"]


def test_a_failed_or_unstored_response_leaves_the_conversation_as_it_was(
    conversations, streaming, model
):
    model.replies(HttpError(400, {"error": "No."}), Chunks(delta(content="Hal"), 0.01), "A", "B")
    chat = conversations.create(items=[user("Start.")]).id

    with pytest.raises(openai.BadRequestError):
        streaming.ask("Refused.", conversation=chat)
    assert streaming.ask("Broken.", conversation=chat).status == "failed"
    streaming.ask("Unstored.", conversation=chat, store=False)
    streaming.ask("Again.", conversation=chat)

    assert model.requests[2].messages == [user("Start.\n\nUnstored.")]
    assert texts(conversations.items.list(chat, order="asc")) == ["Start.", "Again.", "B"]


def test_one_response_at_a_time_writes_a_conversation(conversations, plain, model):
    model.replies(Chunks(delta(content="Slow"), 60, finish()))
    model.always("Next.")
    asked = {"model": "m", "input": "Hi", "conversation": conversations.create().id}
    responses = plain.sdk.responses

    def is_free():
        try:
            return plain.ask(**asked)
        except openai.BadRequestError as refused:
            assert refused.code == "conversation_locked"

    with responses.create(**asked, stream=True):
        assert not is_free()
        assert responses.input_tokens.count(**asked).input_tokens == 10

    assert eventually(is_free).text == "Next."


def test_a_branch_starts_from_the_conversation_as_it_was(conversations, plain, model):
    model.replies("One.", "Two.", "Branch.")
    chat = conversations.create(items=[user("0")]).id
    first = plain.ask("1", conversation=chat)
    plain.ask("2", conversation=chat)

    plain.ask("3", previous_response_id=first.id)

    assert [one["content"] for one in model.requests[2].messages] == ["0\n\n1", "One.", "3"]
    with pytest.raises(openai.BadRequestError, match="not both"):
        plain.ask(conversation=chat, previous_response_id=first.id)


@pytest.mark.native_only
@pytest.mark.parametrize("kind", [{"type": "item_reference"}, {"type": None}, {}])
def test_a_reference_stands_for_an_input_an_output_or_a_conversations_item(
    conversations, plain, model, kind
):
    model.replies([reasoning("Dim it."), call("set_lamp", **LAMP)], "Done.")
    chat = conversations.create(items=[{"role": "developer", "content": "Be brief."}]).id
    first = plain.ask("Dim the den.", tools=TOOLS)
    stored = [*conversations.items.list(chat), *plain.sdk.responses.input_items.list(first.id)]

    references = [kind | {"id": item.id} for item in stored + first.output]
    plain.ask([*references, output(first.made[0], "ok")])

    rule, request, reply, result = model.requests[1].messages
    assert [one["content"] for one in (rule, request, result)] == [
        "Be brief.",
        "Dim the den.",
        "ok",
    ]
    assert reply["reasoning_content"] == "Dim it."


def test_a_reference_to_what_is_not_stored_is_named(plain, model):
    model.always("Hi")
    deleted = plain.ask()
    plain.sdk.responses.delete(deleted.id)

    for item_id in (plain.ask(store=False).output[0].id, deleted.output[0].id, "msg_1"):
        with pytest.raises(openai.NotFoundError, match=item_id):
            plain.ask([{"type": "item_reference", "id": item_id}])


@pytest.mark.native_only
def test_of_concurrent_writes_with_one_id_only_one_is_taken(conversations, plain, model):
    model.always("Hi")
    chat = conversations.create().id

    def add(number):
        try:
            items = [user("own"), user("shared") | {"id": f"msg_{number % 2}"}]
            return bool(conversations.items.create(chat, items=items))
        except openai.BadRequestError:
            return False

    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(add, range(12))) == 2
    assert texts(conversations.items.list(chat, order="asc")) == ["own", "shared"] * 2
    assert plain.ask(conversation=chat).text == "Hi"


@pytest.mark.native_only
def test_an_id_that_is_added_during_its_response_stands_once(conversations, plain, model):
    chat, item = conversations.create().id, user("Once.") | {"id": "msg_1"}
    model.replies(lambda asked: conversations.items.create(chat, items=[item]) and "Hi", "Fine.")

    plain.ask([item], conversation=chat)

    assert texts(conversations.items.list(chat, order="asc")) == ["Once.", "Hi"]
    assert plain.ask(conversation=chat).text == "Fine."
