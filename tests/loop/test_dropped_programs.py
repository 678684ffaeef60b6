"""A client sends back a program's calls and their outputs, but not the program."""

import json

import pytest
from support.shop import decision, mcp, trusted
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, for_programs, output, user

from callwright.testing import call, program

TOOLS = [PROGRAMS, for_programs(SAVE_NOTE)]
NOTES = program("""
    const first = await Promise.all(["a", "b"].map((text) => tools.save_note({text})));
    return [...first, await tools.save_note({text: first[0]})].join();
""")


def bare(item):
    return {name: item[name] for name in ("type", "call_id", "name", "arguments")}


def only_calls(item):
    return bare(item) if item["type"] == "function_call" else None


def with_caller(item):
    return None if item["type"].startswith("program") else item


def with_result(item):
    return None if item["type"] == "program" else item | {"caller": None}


def rewritten(item):
    return only_calls(item) and bare(item) | {"arguments": '{"text": "", "more": false}'}


def go_on(client, history, keep, tools=TOOLS, **fields):
    """One request. What the client keeps of it joins the history, with the calls' outputs."""
    answer = client.ask(history, tools=tools, **{"store": False} | fields)
    kept = (one if one["type"] == "message" else keep(one) for one in answer.items)
    history += filter(None, kept)
    history += [output(one, json.loads(one.arguments).get("text", "") + "!") for one in answer.made]
    history += map(decision, answer.of_type("mcp_approval_request"))
    return answer


def calls_shown(request):
    return [one["function"]["name"] for m in request.messages for one in m.get("tool_calls", ())]


@pytest.mark.each_database
@pytest.mark.parametrize("keep", [only_calls, with_caller, with_result, rewritten])
def test_the_program_goes_on_and_its_calls_stay_folded(model, client, keep):
    model.replies(NOTES, "Saved.", "Welcome.")
    history = [user("Save.")]

    answers = [go_on(client, history, keep) for _ in range(3)]
    go_on(client, [*history, user("Thanks.")], keep)

    assert [len(one.made) for one in answers] == [2, 1, 0]
    _, before, after = model.requests
    assert (before.last_message, calls_shown(after)) == ("a!,b!,a!!", ["run_program"])
    assert after.messages[: len(before.messages)] == before.messages


def test_two_histories_take_their_own_ways(model, plain):
    model.replies(NOTES)
    model.always(lambda asked: asked.last_message)
    one = [user("Save.")]
    go_on(plain, one, only_calls)
    other = [*one[:-2], one[-1], one[-2] | {"output": "z"}]

    texts = [go_on(plain, history, only_calls).text for history in (one, other) * 2]

    assert texts == ["", "", "a!,b!,a!!", "z,b!,z!"]


def test_beside_a_direct_call_and_another_program(model, plain):
    short = program("return await tools.save_note({text: 'c'})")
    model.replies([NOTES, call("set_lamp", **LAMP), short], "Done.", "Welcome.")
    history, tools = [user("Go.")], [*TOOLS, SET_LAMP]

    for _ in range(3):
        go_on(plain, history, only_calls, tools)
    go_on(plain, [*history, user("Thanks.")], only_calls, tools)

    for request in model.requests[1:]:
        results = {one["content"] for one in request.messages if one["role"] == "tool"}
        assert results == {"!", "c!", "a!,b!,a!!"}


@pytest.mark.parametrize("declared", [trusted, mcp])
def test_mcp_calls_that_were_dropped_do_not_run_again(model, client, shop, declared):
    tools = [*TOOLS, for_programs(declared(shop.url))]
    code = "return await tools.save_note({text: await tools.mcp__shop__ship({order: 7})})"
    model.replies(program(code))
    model.always(lambda asked: asked.last_message)
    history = [user("Ship.")]

    def keep(item):
        return item if item["type"] == "mcp_approval_request" else only_calls(item)

    while not (text := go_on(client, history, keep, tools).text):
        pass

    assert (text, len(shop.calls)) == ("shipped!", 1)


def test_a_stored_chain_goes_on_from_a_history_without_its_program(model, plain):
    model.replies(NOTES, "Saved.", "Welcome.")
    history = [user("Save.")]
    go_on(plain, history, only_calls)
    second = go_on(plain, history, only_calls, store=True)

    third = plain.ask(history[-1:], tools=TOOLS, previous_response_id=second.id)
    plain.ask("Thanks.", tools=TOOLS, previous_response_id=third.id)

    assert model.requests[1].last_message == "a!,b!,a!!"
    assert calls_shown(model.requests[2]) == ["run_program"]


@pytest.mark.parametrize("keep", [only_calls, with_caller])
@pytest.mark.parametrize("cause", ["another store", "the user spoke", "a call is missing"])
def test_otherwise_the_calls_are_ordinary_ones_with_a_note(model, plain, start, keep, cause):
    model.replies(NOTES)
    history = [user("Save.")]
    go_on(plain, history, keep)
    if cause == "another store":
        model, plain = start()
    elif cause == "the user spoke":
        history.append(user("Stop."))
    else:
        history = [history[0], history[2], history[4]]
    model.replies("I stopped.")

    assert go_on(plain, history, keep).text == "I stopped."
    assert set(calls_shown(model.requests[-1])) == {"save_note"}
    assert "cut short" in str(model.requests[-1].messages)


def test_the_id_that_opens_a_program_is_in_no_file(start, store, tmp_path):
    model, client = start(store=store, audit={"file": str(tmp_path / "audit.jsonl")})
    model.replies(NOTES)

    made = go_on(client, [user("Save.")], only_calls).output[0]

    files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"save_note" in files
    assert not any(text.encode() in files for text in (made.call_id[5:], "Promise"))
