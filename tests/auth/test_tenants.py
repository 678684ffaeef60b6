"""No id and no seal of one tenant means anything to another."""

import openai
import pytest
from support.http import request
from support.inspector import rows
from support.keys import holder
from support.tools import LAMP, PROGRAMS, SET_LAMP, for_programs, output, user

from callwright.testing import call, program, reasoning

pytestmark = pytest.mark.each_database


@pytest.fixture
def tenants(start, store):
    """The model, an owner, another key of the owner's tenant, and a stranger."""
    model, client = start(store=store, allow_mcp=["127.0.0.1"])
    owner = holder(client, store, "owner")
    return (
        model,
        owner,
        holder(client, store, "mate", "--tenant", "owner"),
        holder(client, store, "x"),
    )


def test_responses_and_their_items(tenants):
    model, owner, mate, stranger = tenants
    model.always("Hi")
    response = owner.ask()
    reference = [{"type": "item_reference", "id": response.output[0].id}, user("More")]

    responses = stranger.sdk.responses
    for use in (responses.retrieve, responses.delete, responses.cancel, responses.input_items.list):
        with pytest.raises(openai.NotFoundError):
            use(response.id)
    with pytest.raises(openai.NotFoundError):
        responses.retrieve(response.id, stream=True)
    with pytest.raises(openai.BadRequestError, match="not found"):
        stranger.ask(previous_response_id=response.id)
    with pytest.raises(openai.NotFoundError):
        stranger.ask(reference)
    inspector = str(stranger.sdk.base_url).replace("v1/", "inspector")
    key = {"api-key": stranger.sdk.api_key}
    assert [row["status"] for row in rows(stranger)] == ["failed", "failed"]  # Its own two errors.
    assert rows(stranger, "hello") == rows(stranger, response.id) == []
    for path in (f"responses/{response.id}", f"questions/{response.id}"):
        assert request(f"{inspector}/{path}", headers=key)[0] == 404
        assert request(f"{inspector}/{path}")[0] == 401
    assert request(f"{inspector}/questions")[0] == 401
    assert mate.ask(reference).text == "Hi"
    assert mate.sdk.responses.retrieve(response.id).output_text == "Hi"


def test_conversations(tenants):
    _, owner, mate, stranger = tenants
    conversation = owner.sdk.conversations.create(items=[user("A secret")]).id
    [item] = mate.sdk.conversations.items.list(conversation)

    theirs = stranger.sdk.conversations
    for use in (
        lambda: theirs.retrieve(conversation),
        lambda: theirs.update(conversation, metadata={}),
        lambda: theirs.delete(conversation),
        lambda: theirs.items.list(conversation),
        lambda: theirs.items.create(conversation, items=[user("Hi")]),
        lambda: theirs.items.retrieve(item.id, conversation_id=conversation),
        lambda: theirs.items.retrieve(item.id, conversation_id=theirs.create().id),
        lambda: theirs.items.delete(item.id, conversation_id=conversation),
        lambda: stranger.ask(conversation=conversation),
        lambda: stranger.ask([{"type": "item_reference", "id": item.id}]),
    ):
        with pytest.raises(openai.NotFoundError):
            use()


def test_a_paused_program(tenants):
    model, owner, mate, stranger = tenants
    model.replies(program("return await tools.set_lamp({room: 'den', level: 4})"), "Done.")
    fields = {"tools": [PROGRAMS, for_programs(SET_LAMP)], "store": False}
    paused = owner.ask(**fields)
    history = [user("Hi"), *paused.items, output(paused.made[0], "ok")]

    with pytest.raises(openai.BadRequestError, match="fingerprint"):
        stranger.ask(history, **fields)
    assert mate.ask(history, **fields).text == "Done."


def test_sealed_reasoning(tenants):
    model, owner, mate, stranger = tenants
    model.replies([reasoning("A secret thought."), call("set_lamp", **LAMP)])
    model.always("Done.")
    first = owner.ask(tools=[SET_LAMP], store=False)
    sealed = {key: first.items[0][key] for key in ("type", "summary", "encrypted_content")}
    history = [user("Hi"), sealed, first.items[1], output(first.made[0], "ok")]

    mate.ask(history, tools=[SET_LAMP])
    stranger.ask(history, tools=[SET_LAMP])

    assert ["secret thought" in str(one.messages) for one in model.requests[1:]] == [True, False]


def test_an_approval(tenants, shop):
    model, owner, mate, stranger = tenants
    model.replies(call("mcp__shop__ship", order=1), "Done.")
    fields = {"tools": [{"type": "mcp", "server_label": "shop", "server_url": shop.url}]}
    asked = owner.ask(**fields)
    approval = {"type": "mcp_approval_response", "approval_request_id": asked.output[-1].id}
    history = [user("Hi"), *asked.items, approval | {"approve": True}]

    with pytest.raises(openai.BadRequestError, match="does not match"):
        stranger.ask(history, **fields)
    assert not shop.calls
    mate.ask(history, **fields)
    assert len(shop.calls) == 1


def test_the_prompt_cache_of_an_upstream_that_can_keep_them_apart(tenants):
    model, *clients = tenants
    model.metadata["/v1/models"] = {"data": [{"id": "scripted", "owned_by": "vllm"}]}
    model.always("Hi")

    for client in clients:
        client.ask()

    owner, mate, stranger = (one.body["cache_salt"] for one in model.requests)
    assert owner == mate != stranger
