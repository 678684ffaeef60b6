"""What the model and later responses know of the calls that Callwright ran itself."""

import openai
import pytest
from support.processes import eventually
from support.shop import decision, mcp, trusted
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, for_programs, output, user

from callwright.testing import HttpError, call, program, reasoning

pytestmark = pytest.mark.each_mode

FIND = call("mcp__shop__find", sku="tea")
SHIP = call("mcp__shop__ship", order=7)
SEARCH = call("search_tools", query="note")
DOWN = HttpError(500, {"error": {"message": "down"}}, {"Retry-After": "0"})


def calls_per_turn(request):
    return [len(one["tool_calls"]) for one in request.messages if one["role"] == "assistant"]


@pytest.mark.native_only
@pytest.mark.parametrize(
    "turn",
    [
        [FIND, SHIP, FIND],
        [FIND, call("set_lamp", **LAMP), SHIP],
        [SEARCH, SEARCH, FIND],
        [FIND, program("return 1"), SEARCH],
    ],
)
def test_the_calls_of_one_turn_go_back_as_one_turn(model, plain, shop, turn):
    deferred = SAVE_NOTE | {"defer_loading": True}
    tools = [trusted(shop.url), SET_LAMP, deferred, {"type": "tool_search"}, PROGRAMS]
    model.replies([reasoning("All at once."), *turn], FIND, call("set_lamp", **LAMP))
    items = [user("Go")]

    while len(model.requests) < 3:
        answer = plain.ask(items, tools=tools, store=False)
        items += [*answer.items, *(output(made, "ok") for made in answer.made)]

    before, after = model.requests[1:]
    assert calls_per_turn(after) == [3, 1]
    assert after.messages[: len(before.messages)] == before.messages
    assert len({one["tool_call_id"] for one in after.messages if one["role"] == "tool"}) == 4


def test_a_listing_does_not_hide_the_status_of_a_fault(model, plain, shop):
    model.replies(HttpError(400, {"error": {"message": "maximum context length is 8 tokens"}}))

    with pytest.raises(openai.BadRequestError, match="context window"):
        plain.ask(tools=[trusted(shop.url)])


@pytest.mark.each_database
def test_a_conversation_keeps_a_call_that_ran_before_a_fault(model, plain, shop):
    state = {"conversation": plain.sdk.conversations.create().id, "tools": [mcp(shop.url)]}
    model.replies(SHIP)
    model.always(DOWN)
    approval = decision(plain.ask(**state).output[-1])
    assert plain.ask([approval], **state).status == "failed"
    model.always("Shipped.")

    assert plain.ask([approval], **state).kinds == ["message"]
    assert (model.requests[-1].last_message, len(shop.calls)) == ("shipped", 1)


def test_a_program_goes_on_from_a_round_that_was_cancelled(model, plain, shop):
    tools = [PROGRAMS, for_programs(trusted(shop.url)), for_programs(SAVE_NOTE)]
    code = """const results = await Promise.allSettled([
        tools.mcp__shop__wait({seconds: 60}), tools.save_note({text: "a"})]);
    return results.map((one) => one.status)"""
    model.replies(program(code), "Done.")
    running = plain.sdk.responses.create(model="m", input="Go", tools=tools, background=True)
    eventually(lambda: shop.calls)
    note = plain.sdk.responses.cancel(running.id).output[-1]

    answer = plain.ask([output(note, "ok")], tools=tools, previous_response_id=running.id)

    assert (answer.output[0].result, len(shop.calls)) == ('["rejected","fulfilled"]', 1)
