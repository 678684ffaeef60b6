"""An MCP call runs only when approved, as it was shown, and at most once."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from support.shop import Shop, decision, mcp, trusted
from support.tools import PROGRAMS, SAVE_NOTE, for_programs, output, user

from callwright.testing import call, program

pytestmark = pytest.mark.each_mode

SHIP = call("mcp__shop__ship", order=7)
SHIPPED = [("ship", {"order": 7})]
IN_PROGRAMS = {"allowed_callers": ["programmatic"]}


@pytest.fixture
def asked(model, plain, shop):
    """The history up to an approval request, and that request."""
    model.replies(SHIP)
    model.always("Done.")
    answer = plain.ask("Ship 7.", tools=[mcp(shop.url)], store=False)
    return [user("Ship 7."), *answer.items], answer.output[-1]


@pytest.mark.native_only
def test_a_call_waits_for_approval_and_then_runs(model, client, shop):
    model.replies(SHIP, "Shipped.")
    first = client.ask(tools=[mcp(shop.url)])
    request = first.output[-1]
    assert (request.type, request.name, shop.calls) == ("mcp_approval_request", "ship", [])

    second = client.ask([decision(request)], tools=[mcp(shop.url)], previous_response_id=first.id)

    assert second.kinds == ["mcp_call", "message"]
    assert second.output[0].approval_request_id == request.id
    assert shop.calls == SHIPPED
    assert [one["role"] for one in model.requests[1].messages] == ["user", "assistant", "tool"]


def test_a_denial_reaches_the_model(model, plain, shop, asked):
    history, request = asked

    answer = plain.ask(
        [*history, decision(request, False, reason="Too dear.")], tools=[mcp(shop.url)]
    )

    assert (answer.kinds, shop.calls) == (["message"], [])
    assert "denied" in model.requests[1].last_message
    assert "Too dear." in model.requests[1].last_message


def test_an_approval_listed_twice_or_left_in_the_history_runs_once(plain, shop, asked):
    history, request = asked
    history += [decision(request), decision(request)]
    history += plain.ask(history, tools=[mcp(shop.url)], store=False).items

    later = plain.ask([*history, user("Thanks.")], tools=[mcp(shop.url)], store=False)

    assert (later.kinds, shop.calls) == (["message"], SHIPPED)


def test_an_approval_sent_to_two_replicas_at_once_runs_once(start, shop, tmp_path):
    replicas = [start(store=str(tmp_path / "db"), allow_mcp=["127.0.0.1"]) for _ in range(2)]
    replicas[0][0].replies(SHIP)
    first = replicas[0][1].ask(tools=[mcp(shop.url)], store=False)
    history = [user("Hello"), *first.items, decision(first.output[-1])]

    def approve(replica):
        model, client = replica
        model.always("Done.")
        return client.ask(history, tools=[mcp(shop.url)], store=False).output[0]

    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(approve, replicas * 3))

    assert shop.calls == SHIPPED
    assert [one.output for one in made] == ["shipped"] * 6


def test_deleting_the_response_does_not_renew_an_approval(plain, shop, asked):
    history, request = asked
    plain.sdk.responses.delete(plain.ask([*history, decision(request)], tools=[mcp(shop.url)]).id)

    plain.ask([*history, decision(request)], tools=[mcp(shop.url)])

    assert shop.calls == SHIPPED


def test_a_dead_server_uses_up_no_approval(start):
    model, client = start(allow_mcp=["127.0.0.1"])
    model.replies(SHIP)
    model.always("Done.")
    shop = Shop()
    with shop.serving("sse") as url:
        first = client.ask(tools=[mcp(url)])
    approve = {"input": [decision(first.output[-1])], "previous_response_id": first.id}
    assert client.ask(tools=[mcp(url)], **approve).output[0].status == "failed"

    with shop.serving("sse", port=int(url.split(":")[2].split("/")[0])):
        client.ask(tools=[mcp(url)], **approve)

    assert shop.calls == SHIPPED


@pytest.mark.parametrize("change", [{"arguments": '{"order": 8}'}, {"name": "wait"}, {"id": "é-é"}])
def test_a_changed_request_is_refused(plain, shop, asked, change):
    history, request = asked
    history[-1] |= change
    approval = decision(request) | {"approval_request_id": history[-1]["id"]}

    with pytest.raises(openai.BadRequestError, match="does not match"):
        plain.ask([*history, approval], tools=[mcp(shop.url)])

    assert shop.calls == []


def test_an_approval_is_for_one_address(plain, shop, asked):
    history, request = asked

    with pytest.raises(openai.BadRequestError, match="does not match"):
        plain.ask([*history, decision(request)], tools=[mcp(f"{shop.url}?account=other")])


def test_mistakes_in_answering_are_named(plain, shop, asked):
    history, request = asked
    unknown = decision(request) | {"approval_request_id": "mcpr_0"}

    for items, tools, message in [
        ([user("Well?")], [mcp(shop.url)], "No approval response found"),
        ([unknown], [mcp(shop.url)], "No MCP approval request found with id mcpr_0"),
        ([decision(request), decision(request, False)], [mcp(shop.url)], "approved and denied"),
        ([decision(request)], [], "'tools' lacks that server"),
        ([decision(request)], [mcp(shop.url, allowed_tools=["find"])], "no longer allowed"),
    ]:
        with pytest.raises(openai.BadRequestError, match=message):
            plain.ask(history + items, tools=tools)

    assert shop.calls == []


@pytest.mark.parametrize(
    ("rules", "run_at_once"),
    [
        ({"never": {"tool_names": ["ship"]}}, ["ship"]),
        ({"never": {"read_only": True}}, ["find"]),
        ({"always": {"tool_names": ["ship"]}}, []),
        ({"always": {"tool_names": ["ship"]}, "never": {"tool_names": ["ship", "find"]}}, ["find"]),
        ({"never": {}}, []),
        ("always", []),
    ],
)
def test_rules_for_each_tool(model, plain, shop, rules, run_at_once):
    model.replies([SHIP, call("mcp__shop__find", sku="a")])

    answer = plain.ask(tools=[mcp(shop.url, require_approval=rules)])

    assert [name for name, _ in shop.calls] == run_at_once
    assert len(answer.of_type("mcp_approval_request")) == 2 - len(run_at_once)


@pytest.mark.parametrize("server_pattern", ["*", "127.0.0.*", "depot"])
def test_the_operator_outranks_the_request(start, shop, server_pattern):
    rules = [
        {"server": server_pattern, "tools": ["sh*"], "action": "require_approval"},
        {"server": server_pattern, "tools": ["find"], "action": "forbid"},
        {"server": "elsewhere.example", "action": "forbid"},
    ]
    settings = {"rules": rules, "servers": {"depot": {"url": shop.url}}}
    model, client = start(allow_mcp=["127.0.0.1"], mcp=settings)
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in ("find", "ship")]
    own_listing = {"type": "mcp_list_tools", "id": "l1", "server_label": "shop", "tools": tools}
    model.replies(call("mcp__shop__find", sku="a"), SHIP)

    answer = client.ask([own_listing, user("Go.")], tools=[trusted(shop.url)])

    assert (answer.kinds, shop.calls) == (["mcp_approval_request"], [])
    assert list(model.requests[0].tools) == ["mcp__shop__ship"]


@pytest.mark.native_only
def test_a_program_with_only_mcp_tools_ends_in_one_request(model, client, shop):
    code = """
        const found = await tools.mcp__shop__find({sku: "a"});
        const stock = await Promise.all(["a", "b"].map(sku => tools.mcp__shop__stock({sku})));
        return [found.rows[0], JSON.parse(found).rows[0], stock[0].units + stock[1].units];
    """
    model.replies(program(code), "Done.")

    answer = client.ask(tools=[PROGRAMS, trusted(shop.url, **IN_PROGRAMS)])

    assert answer.kinds[1:] == ["program", *["mcp_call"] * 3, "program_output", "message"]
    assert answer.fields["output"][2]["caller"]["caller_id"] == answer.output[1].call_id
    assert model.requests[1].last_message == "[7,7,84]"
    assert len(model.requests[1].messages) == 3
    assert "Promise<{units?: number" in model.requests[0].tools["run_program"]["description"]


@pytest.mark.parametrize("stored", [True, False])
def test_a_program_pauses_for_approval_and_for_the_client(model, client, shop, stored):
    tools = [PROGRAMS, mcp(shop.url, **IN_PROGRAMS), for_programs(SAVE_NOTE)]
    code = """
        const [shipped] = await Promise.all([
            tools.mcp__shop__ship({order: 7}), tools.save_note({text: "first"})]);
        return await tools.save_note({text: shipped});
    """
    model.replies(program(code), "Done.")
    history, previous = [], None

    def send(*items):
        nonlocal previous
        history.extend(items)
        state = {"previous_response_id": previous} if stored else {"store": False}
        answer = client.ask(list(items) if stored else history, tools=tools, **state)
        history.extend(answer.items)
        previous = answer.id
        return answer

    first = send(user("Ship 7."))
    second = send(output(first.made[0], "ok"), decision(first.output[2]))
    third = send(output(second.made[0], "saved"))

    assert first.kinds[1:] == ["program", "mcp_approval_request", "function_call"]
    assert second.kinds == ["mcp_call", "function_call"]
    assert second.calls == [("save_note", {"text": "shipped"})]
    assert third.output[0].result == "saved"
    assert shop.calls == SHIPPED


def test_a_denial_and_an_error_throw_in_a_program(model, plain, shop):
    tools = [PROGRAMS, mcp(shop.url, **IN_PROGRAMS)]
    code = """
        const ends = await Promise.allSettled([7, 0].map(order => tools.mcp__shop__ship({order})));
        return ends.map(end => end.reason.message).join(" | ");
    """
    model.replies(program(code), "Done.")
    first = plain.ask(tools=tools)
    seven, zero = first.of_type("mcp_approval_request")

    plain.ask([decision(zero), decision(seven, False)], tools=tools, previous_response_id=first.id)

    assert (
        model.requests[1].last_message == "The user denied this call, so it was not run. | no stock"
    )


def test_max_tool_calls_ends_a_program(model, plain, shop):
    model.replies(program("for (;;) await tools.mcp__shop__find({sku: 'a'})"), "I had to stop.")

    answer = plain.ask(tools=[PROGRAMS, trusted(shop.url, **IN_PROGRAMS)], max_tool_calls=3)

    assert len(shop.calls) == 3
    assert "max_tool_calls" in answer.of_type("program_output")[0].result
