"""Programs, tool search and MCP, as Messages asks for them."""

import json

import pytest
from support.http import request
from support.shop import PIXEL
from support.talks import MessagesTalk, anthropic_sdk
from support.tools import LAMP, SAVE_NOTE, SET_LAMP, user

from callwright.testing import HttpError, call, program

CODE = {"type": "code_execution_20260120", "name": "code_execution"}
FOR_PROGRAMS = SAVE_NOTE | {"allowed_callers": [CODE["type"]]}
TWO_NOTES = "return await tools.save_note({text: await tools.save_note({text: 'a'})})"
DEFERRED = [one | {"defer_loading": True} for one in (SET_LAMP, SAVE_NOTE)]
TOOLSET = {"type": "mcp_toolset", "mcp_server_name": "shop"}
FIND = call("mcp__shop__find", '{"sku":"a1"}')  # Spaced as the SDK will send it back.
DIM = call("set_lamp", **LAMP)


class Threaded(MessagesTalk):
    """Sends only what is new, and the tools only once."""

    def go_on(self, **fields):
        said = super().go_on(**{"thread": {"type": "create"}} | self.fields | fields)
        self.fields["thread"] = {"type": "continue", "previous_message_id": self.last.id}
        self.fields.pop("tools", None)
        self.history = []
        return said


@pytest.fixture(params=["json", "sse", "thread"])
def begin(request, server, model):
    kind = Threaded if request.param == "thread" else MessagesTalk
    return lambda *tools, sdk=server.client, **fields: kind(
        sdk, stream=request.param == "sse", tools=tools, **fields
    )


@pytest.fixture
def servers(shop):
    return [{"type": "url", "name": "shop", "url": shop.url, "authorization_token": "s3cret-t0k"}]


def search(kind):
    return {"type": f"tool_search_tool_{kind}_20251119", "name": f"tool_search_tool_{kind}"}


def contents(asked):
    return [one["content"] for one in asked.messages]


def test_a_program_pauses_for_its_calls_and_ends_with_its_result(begin, model):
    model.replies(program(TWO_NOTES), "Saved.", "You are welcome.")
    talk = begin(CODE, FOR_PROGRAMS)

    talk.say(tool_choice={"type": "tool", "name": "code_execution"})
    code, made = talk.last.content
    assert (code.input, made.caller.tool_id) == ({"code": TWO_NOTES}, code.id)
    assert talk.answer("b", container=talk.last.container.id).calls == [
        ("save_note", {"text": "b"})
    ]
    talk.answer("c")
    result, _ = talk.last.content
    assert (result.tool_use_id, result.content.stdout, result.content.return_code) == (
        code.id,
        "c",
        0,
    )
    talk.say("Thanks.")

    assert contents(model.requests[2]) == ["Hello", "", "c", "Saved.", "Thanks."]
    assert model.requests[2].messages[:3] == model.requests[1].messages


def test_a_client_may_drop_the_code_and_the_caller(server, model):
    model.replies(program(TWO_NOTES), "Saved.", "You are welcome.")
    talk = MessagesTalk(server.client, tools=[CODE, FOR_PROGRAMS])
    talk.say()
    del talk.history[1]["content"][0], talk.history[1]["content"][0]["caller"]

    talk.answer("b")
    talk.answer("c")
    talk.say("Thanks.")

    assert contents(model.requests[2]) == ["Hello", "", "c", "Saved.", "Thanks."]


def test_a_program_that_fails_has_a_return_code(begin, model):
    model.replies(program("return nothing.here"), "Sorry.", "Fine.")
    talk = begin(CODE)

    talk.say()
    outcome = talk.last.content[1].content
    talk.say("Well.")

    assert (outcome.return_code, "nothing" in outcome.stderr) == (1, True)
    assert model.requests[2].messages[:3] == model.requests[1].messages


@pytest.mark.parametrize(("kind", "key"), [("bm25", "query"), ("regex", "pattern")])
def test_a_hosted_search_loads_a_tool_for_good(begin, model, kind, key):
    model.replies("Hi", call("search_tools", query="lamp"), DIM, "Done.")
    talk = begin(search(kind), *DEFERRED)
    talk.say()

    talk.say("Dim.")
    asked, found, _ = talk.last.content
    assert (asked.name, asked.input) == (search(kind)["name"], {key: "lamp"})
    assert [one.tool_name for one in found.content.tool_references] == ["set_lamp"]
    talk.answer("lit")

    assert list(model.requests[3].tools) == ["set_lamp", "search_tools"]
    assert model.requests[3].messages[:5] == model.requests[2].messages


def test_the_model_is_told_in_every_turn_that_it_cannot_search_the_web(begin, model):
    model.always("Hi")
    talk = begin({"type": "web_search_20250305", "name": "web_search"})

    for _ in range(3):
        talk.say()

    assert [contents(one)[0] for one in model.requests] == ["You cannot search the web."] * 3


def test_a_system_message_may_add_tools(begin, model):
    model.replies("Hi")
    talk = begin(*DEFERRED)
    defined = {"type": "tool_definition", "definition": {"name": "ring", "input_schema": {}}}
    web = defined | {"definition": {"type": "web_search_20250305", "name": "web_search"}}
    added = [defined, web, {"type": "tool_reference", "name": "save_note"}]
    changes = [{"type": "tool_addition", "tool": one} for one in added]
    talk.history += [user("Hello"), {"role": "system", "content": changes}]

    talk.go_on()

    assert list(model.requests[0].tools) == ["ring", "save_note"]
    assert contents(model.requests[0])[0] == "You cannot search the web."


def test_mcp_calls_run_once_and_stay_in_the_history(begin, model, shop, servers):
    model.replies([FIND, call("mcp__shop__photo")], "Seven.", FIND, "Still seven.")
    talk = begin(TOOLSET, mcp_servers=servers)

    talk.say()
    made, result, _, photo, _ = talk.last.content
    assert (made.server_name, made.name, made.input) == ("shop", "find", {"sku": "a1"})
    assert (result.content[0].text, result.is_error) == ('{"rows":[7]}', False)
    assert photo.content[-1].source.data == PIXEL
    talk.say("Again.")

    assert [name for name, _ in shop.calls] == ["find", "photo", "find"]
    assert model.requests[2].messages[:-2] == model.requests[1].messages
    assert {one["authorization"] for one in shop.headers} == {"Bearer s3cret-t0k"}


@pytest.mark.parametrize(
    ("settings", "offered"),
    [
        ({"default_config": {"enabled": False}, "configs": {"find": {"enabled": True}}}, ["find"]),
        ({"configs": {"ship": {"enabled": False}}}, ["find"]),
        ({"configs": {"find": {"defer_loading": True}}}, ["ship"]),
        (
            {
                "default_config": {"defer_loading": True},
                "configs": {"find": {"defer_loading": False}},
            },
            ["find"],
        ),
    ],
)
def test_a_toolset_chooses_tool_by_tool(begin, model, shop, servers, settings, offered):
    model.always("Hi")
    del shop.tools[2:]
    talk = begin(TOOLSET | settings, mcp_servers=servers)

    talk.say()
    talk.say()

    assert list(model.requests[1].tools) == [f"mcp__shop__{name}" for name in offered]


def test_a_search_finds_an_mcp_tool(begin, model, shop, servers):
    model.replies(call("search_tools", query="find"), FIND, "Seven.", "Fine.")
    toolset = TOOLSET | {"default_config": {"defer_loading": True}}
    talk = begin(search("bm25"), toolset, mcp_servers=servers)

    talk.say()
    talk.say()

    assert list(model.requests[3].tools) == ["mcp__shop__find", "search_tools"]


@pytest.mark.parametrize(
    "reply", [call("mcp__shop__ship", order=7), program("await tools.mcp__shop__ship({order: 7})")]
)
def test_a_call_that_needs_the_operators_approval_is_refused(start, shop, servers, tmp_path, reply):
    model, client = start(
        allow_mcp=["127.0.0.1"],
        upstream={"programs": "offered"},
        mcp={"rules": [{"server": "127.0.0.1", "tools": ["ship"], "action": "require_approval"}]},
        audit={"file": str(tmp_path / "audit")},
    )
    model.replies(reply, "I may not.")
    talk = MessagesTalk(client.sdk, tools=[TOOLSET], mcp_servers=servers)

    assert talk.say().text == "I may not."

    assert (talk.last.content[1].is_error, shop.calls) == (True, [])
    assert "needs an approval" in model.requests[1].last_message
    line = json.loads((tmp_path / "audit").read_text())
    assert (line["outcome"], line["approval"]) == ("not_run", "denied")


def test_a_kept_program_may_mix_mcp_calls_with_the_clients(start, begin, shop, servers):
    model, client = start(allow_mcp=["127.0.0.1"], upstream={"programs": "offered"})
    code = """
        const {rows} = await tools.mcp__shop__find({sku: "a1"});
        return await tools.save_note({text: `${rows[0]}`});
    """
    model.replies(program(code), "Saved.")
    talk = begin(TOOLSET, SAVE_NOTE, sdk=client.sdk, mcp_servers=servers)

    assert talk.say().calls == [("save_note", {"text": "7"})]
    talk.answer("noted")

    assert (contents(model.requests[1]), len(shop.calls)) == (["Hello", "", "noted"], 1)


def test_a_fault_after_an_mcp_call_only_pauses_the_turn(begin, model, shop, servers):
    model.replies(["Looking.", FIND], HttpError(400, {"error": "No."}), "Seven.")
    talk = begin(TOOLSET, mcp_servers=servers)

    talk.say()

    assert talk.last.stop_reason == "pause_turn"
    assert (talk.go_on().text, len(shop.calls)) == ("Seven.", 1)


def test_a_retry_runs_no_call_again(server, model, shop, servers):
    model.replies(FIND, "Seven.")
    create = anthropic_sdk(server.client).beta.messages.create
    asked = {"model": "m", "max_tokens": 99, "messages": [user("Hi")], "mcp_servers": servers}

    first, again = (create(**asked, extra_headers={"Idempotency-Key": "find-a1"}) for _ in range(2))

    assert (again, len(shop.calls)) == (first, 1)


def test_the_inspector_shows_a_thread(server, model):
    model.replies(call("save_note", text="lamp"), DIM)
    talk = Threaded(server.client, tools=[SAVE_NOTE, DEFERRED[0]])
    talk.say()
    talk.answer([{"type": "tool_reference", "tool_name": "set_lamp"}])

    path = f"/inspector/responses/{talk.last.id.replace('msg_', 'resp_')}"
    status, trace = request(server.base_url.replace("/v1", path))

    assert status == 200
    assert all(said in json.dumps(trace) for said in ("Hello", "is now loaded", "den"))
