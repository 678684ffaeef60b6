"""A client that knows nothing of programs gets them all the same, and sees only its own calls."""

import json
import uuid

import pytest
from support import inspector
from support.client import Client, answer_from
from support.shop import PIXEL, decision, mcp, trusted
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, TOOLS, for_programs, output, user
from support.wire import events_in

from callwright.testing import call, program, reasoning, scripted_server

OFFERED = {"upstream": {"programs": "offered"}, "allow_mcp": ["127.0.0.1"]}
NOTES = program("""
    const first = await Promise.all(["a", "b"].map((text) => tools.save_note({text})));
    return [...first, await tools.save_note({text: first[0]})].join();
""")
NOTE = program("return await tools.save_note({text: 'c'})")
SUM, BROKEN = program("return 6 * 7"), program("return nothing.here")
SHIP = program("return await tools.mcp__shop__ship({order: 7})")
SHIP_BETWEEN = program("""
    await tools.save_note({text: "a"});
    return await tools.mcp__shop__ship({order: 7});
""")
DIM = call("set_lamp", **LAMP)
WAYS = ["resent", "bare", "chain", "conversation"]


@pytest.fixture(scope="module")
def server():
    with scripted_server(**OFFERED) as running:
        yield running


class Agent:
    """The usual tool loop, with one way of keeping its history."""

    def __init__(self, client, way="resent", tools=TOOLS, **fields):
        self.client, self.way, self.answers, self.unsent = client, way, [], []
        self.fields = {"tools": tools, "store": way in ("chain", "conversation")} | fields
        if way == "conversation":
            self.fields["conversation"] = client.sdk.conversations.create().id

    def step(self, *items, **fields):
        self.unsent += items
        answer = self.client.ask(self.unsent, **self.fields | fields)
        assert not any(one["type"].startswith("program") or "caller" in one for one in answer.items)
        self.answers.append(answer)
        if self.way == "chain":
            self.fields["previous_response_id"] = answer.id
        if self.way == "resent":
            self.unsent += answer.items
        elif self.way == "bare":
            self.unsent += filter(None, map(bare, answer.items))
        else:
            self.unsent = []
        for one in answer.made:
            self.unsent.append(output(one, json.loads(one.arguments).get("text", "lit") + "!"))
        self.unsent += map(decision, answer.of_type("mcp_approval_request"))
        return answer

    def say(self, text):
        answer = self.step(user(text))
        while answer.of_type("function_call", "mcp_approval_request"):
            answer = self.step()
        return answer.text

    @property
    def rounds(self):
        return [len(one.made) for one in self.answers]


def bare(item):
    """Only a call's id survives, and its arguments are rewritten."""
    if item["type"] == "message":
        return {"role": "assistant", "content": item["content"][0]["text"]}
    if item["type"] == "function_call":
        return {key: item[key] for key in ("type", "call_id", "name")} | {"arguments": '{"x": 1}'}
    return item if item["type"].startswith("mcp") else None


def calls_shown(asked):
    return [one["function"]["name"] for m in asked.messages for one in m.get("tool_calls", ())]


def results_shown(asked):
    return [one["content"] for one in asked.messages if one["role"] == "tool"]


def offered(asked):
    return [one["function"]["name"] for one in asked.body.get("tools", ())]


def assert_prefix_is_stable(model):
    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert after.messages[: len(before.messages)] == before.messages


@pytest.mark.parametrize("way", WAYS)
def test_the_client_sees_calls_and_the_model_its_program(model, client, way):
    model.replies(["Saving.", NOTES], "Saved.", "Welcome.")
    agent = Agent(client, way)

    assert [agent.say("Save."), agent.say("Thanks.")] == ["Saved.", "Welcome."]

    assert agent.rounds == [2, 1, 0, 0]
    assert [one.name for one in agent.answers[0].tools] == ["set_lamp", "save_note"]
    assert calls_shown(model.requests[2]) == ["run_program"]
    assert results_shown(model.requests[2]) == ["a!,b!,a!!"]
    assert_prefix_is_stable(model)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "turns",
    [
        [NOTES, NOTE],
        [NOTE, SUM, NOTE],
        [BROKEN, NOTES],
        [["First.", BROKEN], ["Again.", SUM], ["Now.", NOTE]],
        [["First.", BROKEN], NOTE],
        [SUM, ["Dimming.", DIM], SUM, [DIM, DIM]],
        [DIM, NOTE, DIM],
        [SHIP, SHIP, NOTE],
        [SUM, call("mcp__shop__ship", order=7), SUM, SHIP],
        [SHIP_BETWEEN, NOTES],
    ],
)
def test_later_requests_show_the_model_what_it_did(model, plain, shop, way, turns):
    model.replies(*turns, "Done.", "Welcome.")
    agent = Agent(plain, way, [*TOOLS, trusted(shop.url)])

    assert [agent.say("Go."), agent.say("Thanks.")] == ["Done.", "Welcome."]

    assert_prefix_is_stable(model)
    assert len(shop.calls) == str(turns).count("mcp__shop__ship")


@pytest.mark.parametrize("way", ["resent", "chain", "conversation"])
def test_an_answer_carries_the_program_that_made_no_call(model, client, way):
    model.replies([reasoning("Sum."), SUM], [reasoning("Say it."), "42."], "Welcome.")
    agent = Agent(client, way)

    assert [agent.say("Multiply."), agent.say("Thanks.")] == ["42.", "Welcome."]

    assert results_shown(model.requests[2]) == ["42"]
    assert_prefix_is_stable(model)


@pytest.mark.parametrize("turn", [[DIM, SUM, NOTES], [NOTES, SUM, DIM, NOTE], [SUM, DIM, BROKEN]])
def test_no_result_is_lost_of_a_turn_with_several_calls(model, plain, turn):
    model.replies(turn, "Done.", "Welcome.")
    agent = Agent(plain, "bare")

    agent.say("Go.")
    agent.say("Thanks.")

    assert len(results_shown(model.requests[1])) == len(turn)
    assert {"42", "lit!"} < set(results_shown(model.requests[1]))
    assert_prefix_is_stable(model)


@pytest.mark.parametrize("way", WAYS)
def test_an_approval_inside_a_program(model, client, shop, way):
    model.replies(SUM, SHIP_BETWEEN, "Shipped.", "Welcome.")
    agent = Agent(client, way, [*TOOLS, mcp(shop.url)])

    assert [agent.say("Ship."), agent.say("Thanks.")] == ["Shipped.", "Welcome."]

    assert (results_shown(model.requests[-1]), len(shop.calls)) == (["42", "shipped"], 1)
    assert_prefix_is_stable(model)


def test_a_finished_program_does_not_run_again_for_a_client_that_drops_mcp_calls(
    model, plain, shop
):
    model.replies(SHIP_BETWEEN, NOTES, "Done.")
    agent = Agent(plain, tools=[*TOOLS, trusted(shop.url)])

    answer = agent.step(user("Go."))
    while not answer.text:
        agent.unsent = [one for one in agent.unsent if one.get("type") != "mcp_call"]
        answer = agent.step()

    assert (results_shown(model.requests[-1]), len(shop.calls)) == (["shipped", "a!,b!,a!!"], 1)


def test_a_retry_gets_the_same_items(model, client, shop):
    model.replies(SUM, SHIP, "Shipped.")
    fields = {"tools": [trusted(shop.url)], "extra_headers": {"Idempotency-Key": uuid.uuid4().hex}}

    first, second = (client.ask("Ship.", store=False, **fields) for _ in range(2))

    assert (first.kinds, len(shop.calls)) == (["mcp_list_tools", "mcp_call", "message"], 1)
    assert second.items == first.items


@pytest.mark.each_database
def test_any_replica_goes_on(start, store):
    (writer, one), (reader, other) = (start(store=store, **OFFERED) for _ in range(2))
    writer.replies(NOTES)
    reader.replies("Saved.")
    agent = Agent(one, "bare")

    agent.step(user("Save."))
    agent.client = other

    assert [agent.step().text for _ in range(2)] == ["", "Saved."]
    assert results_shown(reader.requests[0]) == ["a!,b!,a!!"]


@pytest.mark.parametrize("store", [True, False])
def test_over_a_websocket(server, model, store):
    model.replies(BROKEN, NOTES, "Saved.", "Welcome.")

    class Socket:
        def ask(self, input, **fields):
            connection.send({"type": "response.create", "model": "m", "input": input, **fields})
            events = [json.loads(connection.recv_bytes())]
            while events[-1]["type"] not in ("response.completed", "error"):
                events.append(json.loads(connection.recv_bytes()))
            return answer_from(events)

    with server.client.responses.connect() as connection:
        agent = Agent(Socket(), "chain", store=store)
        assert [agent.say("Save."), agent.say("Thanks.")] == ["Saved.", "Welcome."]

    assert agent.rounds == [2, 1, 0, 0]
    assert_prefix_is_stable(model)


@pytest.mark.parametrize("way", WAYS)
def test_without_parallel_calls_a_round_goes_out_call_by_call(model, client, way):
    model.replies(NOTES, "Saved.", "Welcome.")
    agent = Agent(client, way, parallel_tool_calls=False)

    agent.say("Save.")
    agent.say("Thanks.")

    assert (agent.rounds, results_shown(model.requests[2])) == ([1, 1, 1, 0, 0], ["a!,b!,a!!"])


LAMP_ONLY = {"type": "function", "name": "set_lamp"}


def only(name, mode="auto"):
    return {"type": "allowed_tools", "mode": mode, "tools": [{"type": "function", "name": name}]}


@pytest.mark.parametrize("choice", ["required", LAMP_ONLY, only("set_lamp", "required")])
def test_a_tool_choice_leaves_out_programs(model, plain, choice):
    model.replies(DIM)

    assert Agent(plain).step(user("Go."), tool_choice=choice).calls == [("set_lamp", LAMP)]
    assert "run_program" not in offered(model.requests[0])


@pytest.mark.parametrize("choice", ["none", LAMP_ONLY])
def test_a_tool_choice_stops_a_program_that_would_break_it(model, plain, choice):
    model.replies(NOTES, "Stopped." if choice == "none" else DIM)
    agent = Agent(plain)
    agent.step(user("Save."))

    answer = agent.step(tool_choice=choice)

    assert answer.calls == ([] if choice == "none" else [("set_lamp", LAMP)])
    assert results_shown(model.requests[1]) == ["a!", "b!"]
    assert "cut short" in str(model.requests[1].messages)


def test_a_program_runs_with_the_allowed_tools(model, plain):
    model.replies(NOTES, "Saved.")

    Agent(plain, tool_choice=only("save_note")).say("Save.")

    assert results_shown(model.requests[1]) == ["a!,b!,a!!"]
    assert "set_lamp" not in str(model.requests[0].body)


def test_a_program_cannot_call_a_tool_that_is_not_allowed(model, plain):
    model.replies(NOTE, "I cannot.")

    answer = Agent(plain).step(user("Save."), tool_choice=only("set_lamp"))

    assert (answer.calls, answer.text) == ([], "I cannot.")
    assert "is not allowed now" in model.requests[1].last_message


@pytest.mark.parametrize("mode_of_choice", ["auto", "required"])
def test_a_paused_program_ends_when_its_tool_is_no_longer_allowed(model, plain, mode_of_choice):
    model.replies(NOTES, DIM)
    agent = Agent(plain)
    agent.step(user("Save."))

    answer = agent.step(tool_choice=only("set_lamp", mode_of_choice))

    assert answer.calls == [("set_lamp", LAMP)]
    assert "save_note" in model.requests[1].last_message


def test_a_call_is_still_required_after_a_program_has_ended(model, plain):
    model.replies(NOTE, "Saved.", DIM)
    agent = Agent(plain)
    agent.step(user("Save."))

    assert agent.step(tool_choice="required").calls == [("set_lamp", LAMP)]


def test_a_tool_for_direct_calls_stays_direct(model, plain):
    model.replies(NOTE, "I cannot.")

    Agent(plain, tools=[SET_LAMP, SAVE_NOTE | {"allowed_callers": ["direct"]}]).say("Save.")

    assert "Call it directly" in model.requests[1].last_message


@pytest.mark.parametrize("source", ["function", "mcp"])
def test_an_image_reaches_the_model(model, plain, shop, source):
    model.replies(NOTE if source == "function" else program("await tools.mcp__shop__photo({})"))
    model.always("I see.")
    agent = Agent(plain, tools=[*TOOLS, trusted(shop.url)])
    if agent.step(user("Look.")).made:
        image = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}
        agent.unsent[-1]["output"] = [image]
        agent.step()

    agent.say("Thanks.")

    assert PIXEL in str(model.requests[1].messages)
    assert_prefix_is_stable(model)


@pytest.mark.parametrize("result", ["The user refused this.", '[{"id": 1}, {"i'])
def test_a_result_that_a_program_cannot_use_reaches_the_model(model, plain, result):
    model.replies(program("return (await tools.save_note({text: 'a'})).rows.length"), "I see.")
    agent = Agent(plain)
    agent.step(user("Save."))
    agent.unsent[-1]["output"] = result

    agent.step()

    assert result.replace('"', "") in model.requests[1].last_message.replace('"', "").replace(
        "\\", ""
    )


@pytest.mark.parametrize("tools", [[], [SET_LAMP], [SET_LAMP, SET_LAMP | {"name": "save_note"}]])
def test_other_tools_end_a_program_without_a_400(model, plain, tools):
    model.replies(NOTES, "I stopped.")
    agent = Agent(plain)
    agent.step(user("Save."))

    assert agent.step(tools=tools).text == "I stopped."
    assert "had already run" in str(model.requests[1].messages)


@pytest.mark.parametrize("cause", ["another store", "the user spoke", "a compaction"])
def test_otherwise_the_calls_are_ordinary_ones_with_a_note(model, plain, start, cause):
    model.replies(BROKEN, NOTES)
    agent = Agent(plain)
    agent.step(user("Save."))
    if cause == "another store":
        model, agent.client = start(**OFFERED)
    model.replies("I stopped.")

    if cause == "a compaction":
        plain.sdk.responses.compact(model="scripted", input=agent.unsent)
    else:
        assert agent.step(*[user("Stop.")] * (cause == "the user spoke")).text == "I stopped."

    assert calls_shown(model.requests[-1])[-2:] == ["save_note"] * 2
    assert "cut short" in str(model.requests[-1].messages)


def test_a_program_stays_stopped_once_the_user_has_spoken(model, plain, shop):
    code = "await tools.mcp__shop__ship({order: 7}); await tools.save_note({text: 'old'})"
    model.replies(program(code), NOTE, "Done.")
    agent = Agent(plain, tools=[*TOOLS, mcp(shop.url)])
    agent.step(user("Ship."))

    assert agent.say("But note something else.") == "Done."
    assert [made for one in agent.answers for made in one.calls] == [("save_note", {"text": "c"})]


def test_in_the_background(server, model):
    model.replies(BROKEN, NOTES, "Saved.")

    class Background:
        def ask(self, input, **fields):
            with server.client.responses.with_streaming_response.create(
                model="scripted", input=input, background=True, stream=True, **fields
            ) as reply:
                return answer_from(events_in(reply.read()))

    assert Agent(Background(), "chain").say("Save.") == "Saved."
    assert_prefix_is_stable(model)


def test_a_client_that_asks_for_programs_sees_them(model, plain):
    model.replies(NOTE)

    answer = plain.ask(tools=[PROGRAMS, for_programs(SAVE_NOTE)])

    assert (answer.kinds, answer.made[0].caller.type) == (["program", "function_call"], "program")


@pytest.mark.parametrize("last", [DIM, NOTE, "Done.", call("mcp__shop__ship", order=7)])
@pytest.mark.parametrize("stored", [True, False])
def test_no_file_has_a_program_or_the_id_that_opens_it(start, store, shop, tmp_path, last, stored):
    model, client = start(store=store, audit={"file": str(tmp_path / "audit.jsonl")}, **OFFERED)
    model.replies(BROKEN, last)

    item = Agent(client, tools=[*TOOLS, mcp(shop.url)]).step(user("Go."), store=stored).items[-1]

    secret = max(item.get("call_id", item["id"][40:]).partition("-")[0].split("_"), key=len)
    files = b"".join(path.read_bytes() for path in tmp_path.glob("audit*" if stored else "*"))
    assert len(secret) > 20
    assert not any(text.encode() in files for text in (secret, "nothing.here"))


@pytest.mark.parametrize("way", WAYS)
def test_the_inspector_shows_the_programs(server, model, way):
    model.replies(BROKEN, NOTES, "Saved.")
    agent = Agent(Client(server.client), way, store=True)
    agent.say("Save.")

    first = "said response turn program result turn program call call"
    assert inspector.kinds(agent.client, agent.answers[0].id) == first
    last = inspector.kinds(agent.client, agent.answers[2].id)
    assert last == f"{first} response call response result turn said"
