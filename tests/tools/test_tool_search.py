"""Deferred tools: hidden until a search finds them, and callable from then on."""

import json

import openai
import pytest
from support.shop import trusted
from support.tools import LAMP, PROGRAMS, SAVE_NOTE, SET_LAMP, for_programs, output, tool, user

from callwright.testing import call, program
from callwright.tools import ranking

pytestmark = pytest.mark.each_mode

SEARCH = {"type": "tool_search"}


def deferred(declared, description=None):
    return declared | {"defer_loading": True, "description": description}


def search(query):
    return call("search_tools", query=query)


def namespace(name, description, *tools):
    return {"type": "namespace", "name": name, "description": description, "tools": list(tools)}


CRM = namespace(
    "crm",
    "Customers and their orders.",
    deferred(tool("listOpenOrders", customer_id="string")),
    deferred({"type": "custom", "name": "run_sql"}, "Query the warehouse."),
    tool("ping"),
)


@pytest.mark.native_only
def test_a_tool_is_withheld_until_found_and_stays_loaded(model, client):
    tools = [SEARCH, deferred(SET_LAMP), deferred(SAVE_NOTE)]
    model.replies(search("dim the lamps"), call("set_lamp", **LAMP), call("set_lamp", **LAMP))

    first = client.ask(tools=tools)
    second = client.ask([output(first.made[0], "ok")], tools=tools, previous_response_id=first.id)

    assert first.kinds == ["tool_search_call", "tool_search_output", "function_call"]
    assert [one.name for one in first.output[1].tools] == ["set_lamp"]
    assert first.made[0].namespace == "set_lamp"
    assert second.calls == [("set_lamp", LAMP)]
    before, after, later = model.requests
    assert list(before.tools) == ["search_tools"]
    assert "level" not in json.dumps(before.body)
    assert list(after.tools) == list(later.tools) == ["set_lamp", "search_tools"]
    assert later.messages[3]["tool_calls"][0]["function"]["name"] == "set_lamp"
    assert "defer_loading" not in json.dumps(later.body)


@pytest.mark.native_only
def test_a_namespace_shows_its_description_and_comes_back_around_its_tools(model, plain):
    model.replies(search("open order"), call("crm__listOpenOrders", customer_id="c1"))

    answer = plain.ask(tools=[SEARCH, CRM])

    offered = model.requests[0].tools
    assert list(offered) == ["crm__ping", "search_tools"]
    assert "crm (2 tools): Customers and their orders." in offered["search_tools"]["description"]
    assert "listOpenOrders" not in offered["search_tools"]["description"]
    found = answer.output[1].tools[0]
    assert (found.type, found.name, found.tools[0].name) == ("namespace", "crm", "listOpenOrders")
    assert (answer.made[0].namespace, answer.made[0].name) == ("crm", "listOpenOrders")


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("converting currencies", "convertCurrency"),
        ("http header", "parseHTTPHeaders"),
        ("celsius", "get_weather"),
        ("postal code", "get_weather"),
        ("get", "get"),
        ("天气", "forecast_cn"),
    ],
)
def test_ranking_reads_names_descriptions_and_parameters(model, plain, query, best):
    tools = [
        deferred(tool("convertCurrency")),
        deferred(tool("parseHTTPHeaders")),
        deferred(tool("get_weather", postal_code="string", unit={"enum": ["celsius"]}), "Get it."),
        deferred(tool("get"), "Fetch one of the very many pages that the site has."),
        deferred(tool("forecast_cn"), "查询城市的天气"),
    ]
    model.replies(search(query), "Found.")

    assert plain.ask(tools=[SEARCH, *tools]).output[1].tools[0].name == best


@pytest.mark.parametrize("query", ["submarine", "", "the", "?!"])
def test_a_search_that_finds_nothing_says_so(model, plain, query):
    model.replies(search(query), "I cannot.")

    answer = plain.ask(tools=[SEARCH, deferred(SET_LAMP)])

    assert answer.output[1].tools == []
    assert "No tool was found" in model.requests[1].last_message


def test_a_call_before_loading_is_sent_to_the_search(model, plain):
    model.replies(call("set_lamp", **LAMP), search("set_lamp"), call("set_lamp", **LAMP))

    answer = plain.ask(tools=[SEARCH, deferred(SET_LAMP)])

    assert "search_tools" in model.requests[1].last_message
    assert answer.calls == [("set_lamp", LAMP)]


def test_a_thousand_tools_make_a_small_prompt_and_one_index(model, plain, monkeypatch):
    built = []
    monkeypatch.setattr(
        ranking, "Index", lambda tools, new=ranking.Index: built.append(1) or new(tools)
    )
    tools = [deferred(tool(f"read_meter_{n}", day="string"), "Read a meter.") for n in range(1000)]

    for number in (17, 900):
        model.replies(search(f"meter {number}"), call(f"read_meter_{number}", day="Monday"))
        assert plain.ask(tools=[SEARCH, *tools]).calls[0][0] == f"read_meter_{number}"

    assert all(len(json.dumps(one.body)) < len(json.dumps(tools)) / 20 for one in model.requests)
    assert built == [1]


@pytest.mark.native_only
def test_deferred_mcp_tools(model, client, shop):
    tools = [SEARCH, trusted(shop.url, defer_loading=True, server_description="The shop.")]
    model.replies(search("ship"), call("mcp__shop__ship", order=1), "Done.", "Again.")

    first = client.ask(tools=tools, store=False)
    client.ask([user("Hello"), *first.items, user("More.")], tools=tools)

    assert (
        "mcp__shop (6 tools): The shop." in model.requests[0].tools["search_tools"]["description"]
    )
    assert shop.calls == [("ship", {"order": 1})]
    assert list(model.requests[3].tools) == ["mcp__shop__ship", "search_tools"]


@pytest.mark.native_only
def test_a_program_uses_a_tool_once_it_is_loaded(model, plain):
    tools = [SEARCH, PROGRAMS, deferred(for_programs(SAVE_NOTE))]
    code = program("return await tools.save_note({text: 'hi'})")
    model.replies(code, search("note"), code, "Saved.")

    first = plain.ask(tools=tools)
    second = plain.ask([output(first.made[0], "ok")], tools=tools, previous_response_id=first.id)

    assert "search_tools" in first.of_type("program_output")[0].result
    assert "tools.save_note(" in model.requests[2].tools["run_program"]["description"]
    assert second.output[0].result == "ok"


def test_a_search_that_the_client_runs_may_bring_undeclared_tools(model, client):
    parameters = tool("_", goal="string")["parameters"]
    tools = [SEARCH | {"execution": "client", "description": "Look.", "parameters": parameters}]
    model.replies(search("lamp"), call("search_tools", goal="light"), call("set_lamp", **LAMP))

    first = client.ask(tools=tools)
    asked = first.output[0]
    found = {"type": "tool_search_output", "call_id": asked.call_id, "tools": [deferred(SET_LAMP)]}
    second = client.ask([found], tools=tools, previous_response_id=first.id)

    assert (asked.execution, asked.arguments) == ("client", {"goal": "light"})
    assert second.calls == [("set_lamp", LAMP)]


@pytest.mark.native_only
def test_a_found_tool_that_is_no_longer_declared_is_gone(model, plain):
    model.replies(search("lamp"), "Found.", "Hello.")
    first = plain.ask(tools=[SEARCH, deferred(SET_LAMP)])

    plain.ask(tools=[SAVE_NOTE], previous_response_id=first.id)

    assert list(model.requests[2].tools) == ["save_note"]


@pytest.mark.native_only
def test_additional_tools_come_from_an_item(model, client):
    added = {"type": "additional_tools", "role": "developer", "tools": [SET_LAMP, SEARCH, CRM]}
    model.replies(call("set_lamp", **LAMP))

    assert client.ask([added, user("Dim it.")]).calls == [("set_lamp", LAMP)]
    assert list(model.requests[0].tools) == ["set_lamp", "crm__ping", "search_tools"]


def test_forcing_a_deferred_tool_loads_it(model, plain):
    model.replies(call("set_lamp", **LAMP))
    choice = {"type": "function", "name": "set_lamp"}

    answer = plain.ask(tools=[SEARCH, deferred(SET_LAMP)], tool_choice=choice)

    assert answer.calls == [("set_lamp", LAMP)]


@pytest.mark.native_only
def test_a_function_may_be_named_like_the_search(model, plain):
    model.replies(lambda asked: call(next(iter(asked.tools)), query="a"))

    answer = plain.ask(tools=[tool("search_tools", query="string"), SEARCH, deferred(SET_LAMP)])

    assert answer.calls == [("search_tools", {"query": "a"})]


def test_deferring_needs_a_search(model, plain):
    with pytest.raises(openai.BadRequestError, match="tool_search"):
        plain.ask(tools=[deferred(SET_LAMP)])
