"""Exchanges with a scripted model that between them have every kind of step of the inspector."""

import json

from callwright.testing import Reply, call, program, reasoning
from support.shop import decision, mcp
from support.tools import PROGRAMS, SET_LAMP, for_programs, output, tool, user

LATE_ORDERS = """\
const orders = await tools.list_orders({ customer: "c_204" });
const parcels = await Promise.all(orders.map(({ id }) => tools.track({ order: id })));
return parcels.filter((parcel) => parcel.days_late > 0).map(({ order }) => order);"""


def shipping(name, arguments):
    if name == "list_orders":
        return [{"id": 7100 + number, "total": 19.5 + 7 * number} for number in range(24)]
    order = arguments["order"]
    scans = [{"depot": f"Depot {number}", "event": "Left the depot"} for number in range(40)]
    return {"order": order, "days_late": 3 * (order % 11 == 0), "scans": scans}


def late_orders(model, client, *, keeps_history=False):
    """A program of two rounds. Returns the three responses."""
    tools = [
        PROGRAMS,
        for_programs(tool("list_orders", customer="string")),
        for_programs(tool("track", order="integer")),
    ]
    model.replies(
        Reply(program(LATE_ORDERS), usage=(412, 71)),
        Reply("Two of the 24 orders are late: 7106 and 7117.", usage=(503, 19)),
    )
    items = [user("Which orders of customer c_204 are late?")]
    responses = [client.ask(items, tools=tools)]
    while (last := responses[-1]).made:
        results = [output(one, shipping(one.name, json.loads(one.arguments))) for one in last.made]
        items += last.items + results
        state = {} if keeps_history else {"previous_response_id": last.id}
        responses.append(client.ask(items if keeps_history else results, tools=tools, **state))
    return responses


def corrected(model, client):
    model.replies(
        [reasoning("The den is a room, so the lamp tool fits."), call("set_lamp", room="den")],
        call("set_lamp", '{"room": "den", "level": "4",}'),
    )
    return client.ask("Dim the den to 4.", tools=[SET_LAMP], instructions="You run a house.")


def decided(model, client, shop):
    """Two calls to an MCP server, of which the user approves the first."""
    model.replies(
        [call("mcp__shop__ship", order=7), call("mcp__shop__ship", order=8)],
        "Order 7 is on its way. Order 8 stays here.",
    )
    first = client.ask("Ship orders 7 and 8.", tools=[mcp(shop.url)])
    yes, no = first.of_type("mcp_approval_request")
    decisions = [decision(yes), decision(no, False, reason="Not paid yet.")]
    return client.ask(decisions, tools=[mcp(shop.url)], previous_response_id=first.id)


def failed(model, client):
    model.replies(*["I would rather not."] * 6)
    return client.ask("Switch off the hall.", tools=[SET_LAMP], tool_choice="required")
