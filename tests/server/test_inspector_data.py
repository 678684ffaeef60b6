"""What the inspector's page is given, from each database."""

import pytest
from support import scenes
from support.http import request
from support.processes import eventually
from support.tools import SET_LAMP, output

from callwright.testing import call

pytestmark = pytest.mark.each_database


@pytest.fixture
def get(server):
    return lambda path: request(server.base_url.replace("/v1", f"/inspector/responses{path}"))


def kinds(steps):
    return " ".join(step["kind"] for step in steps)


def test_the_list_pages_from_the_newest(get, model, plain):
    first, second, third = (one.id for one in scenes.late_orders(model, plain, keeps_history=True))

    newest, older = get("?limit=2")[1], get(f"?limit=1&before={second}")[1]

    links = [(one["id"], one["follows"]) for one in newest["responses"] + older["responses"]]
    assert links == [(third, second), (second, first), (first, None)]
    assert newest["has_more"]
    assert [get(path)[0] for path in ("?limit=0", "?before=%00", "/resp_0")] == [400, 400, 404]


def test_a_conversation_with_a_search(get, model, plain):
    tools = [{"type": "tool_search"}, SET_LAMP | {"defer_loading": True}]
    fields = {"tools": tools, "conversation": plain.sdk.conversations.create().id}
    model.replies(call("search_tools", query="lamp"), call("set_lamp", room="den", level=4), "Ok.")
    first = plain.ask(**fields)

    steps = get(f"/{plain.ask([output(first.made[0], 'Set.')], **fields).id}")[1]

    assert kinds(steps) == "said response turn call turn call response turn said"
    assert [(step["name"], step["result"]["text"]) for step in steps if "name" in step] == [
        ("search_tools", "These tools are now loaded: set_lamp."),
        ("set_lamp", "Set."),
    ]


def test_a_response_outlives_the_one_that_it_continues(get, model, plain):
    _, second, third = scenes.late_orders(model, plain)
    plain.sdk.responses.delete(second.id)

    assert kinds(get(f"/{third.id}")[1]) == "response result turn said"


def test_a_background_response(get, model, plain):
    model.replies("Hi.")
    queued = plain.ask(background=True)

    eventually(lambda: kinds(get(f"/{queued.id}")[1]) == "said response turn said")


def test_a_question_is_shown_for_later_responses_until_its_own_is_deleted(get, model, plain):
    first, *_ = scenes.late_orders(model, plain)

    def questions():
        return [one["question"] for one in get("?limit=2")[1]["responses"]]

    assert questions() == ["Which orders of customer c_204 are late?"] * 2
    plain.sdk.responses.delete(first.id)
    assert questions() == ["", ""]
