"""A history that outgrows the model: counting, truncation and compaction."""

import json

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.shop import trusted
from support.tools import LAMP, SET_LAMP, TOOLS, output, user

from callwright.loop.transcript.window import truncated
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message
from callwright.protocol.model import Thought
from callwright.testing import HttpError, Reply, call, reasoning

pytestmark = pytest.mark.each_mode

TOO_LONG = HttpError(400, {"error": {"message": "This model's maximum context length is 8 tokens"}})
RULE = {"role": "developer", "content": "Be brief."}


def rounds(count):
    """Requests that each led to a call, a long result and an answer."""
    return [
        item
        for at in range(count)
        for item in (
            user(f"request {at}."),
            {"type": "function_call", "call_id": f"c{at}", "name": "f", "arguments": "{}"},
            {"type": "function_call_output", "call_id": f"c{at}", "output": "word " * 200},
            {"role": "assistant", "content": f"answer {at}."},
        )
    ]


def prompt(asked):
    return json.dumps(asked.messages)


def reading_at_most(characters, reply="Fine."):
    return lambda asked: TOO_LONG if len(prompt(asked)) > characters else reply


def compact(client, items, **fields):
    compacted = client.sdk.responses.compact(model="m", input=items, **fields)
    return [item.to_dict() for item in compacted.output]


@pytest.mark.native_only
def test_the_count_is_of_the_prompt_that_the_request_would_send(plain, model):
    model.replies("Hi", Reply("A", usage=(42, 1)), "Fine.")
    asked = {"model": "m", "input": "More.", "instructions": "Be brief.", "tools": TOOLS}
    asked["previous_response_id"] = plain.ask().id

    counted = plain.sdk.responses.input_tokens.count(**asked)
    plain.ask(**asked)

    _, counting, real = model.requests
    assert counted.input_tokens == 42
    assert (counting.messages, counting.tools) == (real.messages, real.tools)


def test_nothing_is_cut_unless_the_request_allows_it(client, model):
    model.always(reading_at_most(5000))

    with pytest.raises(openai.BadRequestError) as refused:
        client.ask(rounds(10))

    assert (refused.value.code, len(model.requests)) == ("context_length_exceeded", 1)


@pytest.mark.parametrize("room", [11000, 5000, 200])
def test_truncation_drops_the_oldest_and_keeps_the_rules(client, model, room):
    model.always(reading_at_most(room))

    answer = client.ask([RULE, *rounds(10), user("Last.")], truncation="auto")

    shown = model.requests[-1]
    assert (answer.text, answer.truncation) == ("Fine.", "auto")
    assert [one["role"] for one in shown.messages[:2]] == ["system", "user"]
    assert (shown.last_message, "request 0." in prompt(shown)) == ("Last.", False)
    assert ("request 9." in prompt(shown)) == (room > 200)
    assert len(list(client.sdk.responses.input_items.list(answer.id))) == 42


def test_a_request_that_is_too_long_by_itself_is_refused(client, model):
    model.always(reading_at_most(500))

    with pytest.raises(openai.BadRequestError) as refused:
        client.ask([*rounds(10), user("word " * 200)], truncation="auto")

    assert refused.value.code == "context_length_exceeded"


@given(st.lists(st.sampled_from("udatccoo"), max_size=30), st.floats(0, 1))
def test_truncation_never_parts_a_call_from_its_output(kinds, share):
    roles = {"u": "user", "d": "developer", "a": "assistant"}
    history, waiting = [], []
    for at, kind in enumerate([*kinds, *"o" * len(kinds)]):
        if kind == "c":
            history.append(FunctionCall("{}", "f", call_id=str(at)))
            waiting.append(str(at))
        elif kind != "o":
            history.append(Message(roles[kind], str(at)) if kind in roles else Thought(str(at)))
        elif waiting:
            history.append(FunctionCallOutput("ok", call_id=waiting.pop(at % len(waiting))))

    kept = truncated(history, share)

    calls, outputs = (
        {item.call_id for item in kept if isinstance(item, kind)}
        for kind in (FunctionCall, FunctionCallOutput)
    )
    messages = [item for item in history if isinstance(item, Message)]
    rules = [message for message in messages if message.role == "developer"]
    requests = [message for message in messages if message.role == "user"]
    assert calls == outputs
    assert all(item in kept for item in [*rules, *requests[-1:], *history[-1:]])


def test_a_summary_replaces_all_but_the_rules_and_the_last_request(client, model):
    model.replies("Three things were done.", "Fine.")

    compacted = compact(client, [RULE, *rounds(3)])
    client.ask([*compacted, user("Go on.")])

    rule, rest = model.requests[1].messages
    assert [item["type"] for item in compacted] == ["compaction"]
    assert "answer 0." in prompt(model.requests[0])
    assert rule["content"] == "Be brief."
    assert rest["content"].startswith("request 2.")
    assert rest["content"].endswith("Three things were done.\n\nGo on.")


def test_a_second_compaction_builds_on_the_first(plain, model):
    model.replies("First summary.", "Noted.", "Second summary.", "Fine.")
    between = plain.ask([*compact(plain, [RULE, *rounds(2)]), user("Next.")])

    plain.ask([RULE, *compact(plain, None, previous_response_id=between.id)])

    assert "First summary." in prompt(model.requests[2])
    last = prompt(model.requests[3])
    assert [last.count(one) for one in ("Be brief.", "First s", "Next.", "Second s")] == [
        1,
        0,
        1,
        1,
    ]


def test_tools_that_were_loaded_outlast_a_compaction(plain, model):
    tools = [{"type": "tool_search"}, SET_LAMP | {"defer_loading": True}]
    model.replies(
        call("search_tools", query="lamp"), "Found.", "Summary.", call("set_lamp", **LAMP)
    )
    first = plain.ask(tools=tools)

    answer = plain.ask(compact(plain, None, previous_response_id=first.id), tools=tools)

    assert answer.calls == [("set_lamp", LAMP)]


@pytest.mark.native_only
@pytest.mark.parametrize(("count", "room"), [(12, 4000), (2, 2400)])
@pytest.mark.parametrize("overflow", [TOO_LONG, Reply("Cut o", finish_reason="length")])
def test_a_history_beyond_the_context_is_summed_up_in_parts(plain, model, count, room, overflow):
    def summarise(asked):
        if len(text := prompt(asked)) > room:
            return overflow
        return " ".join(f"request {at}." for at in range(count) if f"request {at}." in text)

    model.always(summarise)

    answer = plain.ask(compact(plain, rounds(count)))

    assert answer.text == " ".join(f"request {at}." for at in range(count))


@pytest.mark.native_only
def test_a_model_that_calls_a_tool_instead_of_summing_up_is_asked_again(plain, model):
    model.replies(["Let me look.", call("f")], "Summary.", "Fine.")
    model.always(call("f"))

    plain.ask(compact(plain, rounds(1)))

    assert model.requests[2].last_message.endswith("Summary.")
    with pytest.raises(openai.InternalServerError, match="no summary"):
        compact(plain, rounds(1))


def test_a_summary_has_a_limit_that_reasoning_does_not_use_up(plain, model):
    def until_cut(*parts):
        return lambda asked: Reply(
            *parts, finish_reason="length", usage=(9, asked.body["max_tokens"])
        )

    model.replies(until_cut(reasoning("Hm."), "The us"), until_cut("And so on. " * 100), "Fine.")

    plain.ask(compact(plain, [user("Hi")]))

    assert [asked.body["max_tokens"] for asked in model.requests[:2]] == [256, 1024]
    assert model.requests[2].last_message.endswith("And so on.")


def test_a_compaction_item_that_was_changed_is_refused(client, model):
    model.replies("Summary.")
    (item,) = compact(client, rounds(1))

    with pytest.raises(openai.BadRequestError) as refused:
        client.ask([item | {"encrypted_content": item["encrypted_content"][:-8]}])

    assert refused.value.code == "invalid_encrypted_content"


def test_a_trigger_asks_for_a_compaction_and_nothing_else(client, model):
    model.replies("Summary.", "Fine.")
    chat = client.sdk.conversations.create(items=rounds(2)).id

    answer = client.ask([{"type": "compaction_trigger"}], conversation=chat)
    client.ask("Go on.", conversation=chat)

    assert (answer.kinds, answer.usage.total_tokens) == (["compaction"], 15)
    assert "word" not in prompt(model.requests[1])
    assert len(client.sdk.conversations.items.list(chat).data) == 11


@pytest.mark.native_only
@pytest.mark.parametrize("carried", ["by id", "whole", "from the compaction on"])
def test_a_threshold_compacts_within_a_response_and_only_when_passed(client, model, carried):
    model.replies("Summary.", call("set_lamp", **LAMP), "Done.")
    settings = {"context_management": [{"type": "compaction", "compact_threshold": 500}]}
    history = [*rounds(3), user("Dim the den.")]

    first = client.ask(history, tools=TOOLS, **settings)
    result = [output(first.made[0], "ok")]
    if carried == "by id":
        second = client.ask(result, previous_response_id=first.id, **settings)
    else:
        second = client.ask(
            (history if carried == "whole" else []) + first.items + result, **settings
        )

    assert (first.kinds, second.kinds) == (["compaction", "function_call"], ["message"])
    assert first.usage.total_tokens == 30
    assert [one["role"] for one in model.requests[2].messages] == ["user", "assistant", "tool"]
    assert model.requests[2].messages[0]["content"].startswith("Dim the den.")


def test_a_context_that_ends_before_the_threshold_is_compacted_too(client, model):
    model.always(reading_at_most(5000))
    rules = [{"type": "compaction"}]

    assert client.ask(rounds(10), context_management=rules).kinds == ["compaction", "message"]
    with pytest.raises(openai.BadRequestError, match="context"):
        client.ask("word " * 2000, context_management=rules)


def test_a_threshold_is_also_watched_between_a_responses_own_calls(plain, model, shop):
    model.replies(call("mcp__shop__find", sku="x" * 4000), "Summary.", "Seven.")
    rules = [{"type": "compaction", "compact_threshold": 500}]

    answer = plain.ask(tools=[trusted(shop.url)], context_management=rules)

    assert answer.kinds == ["mcp_list_tools", "mcp_call", "compaction", "message"]
