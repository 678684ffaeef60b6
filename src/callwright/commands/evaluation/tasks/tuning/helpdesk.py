"""A support queue. No result schemas, cursors, and errors as values."""

from typing import Literal

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

AGENTS = table(
    "agent_id name team",
    (7104, "Priya Nair", "billing"),
    (7231, "Tom Becker", "technical"),
    (7388, "Lucia Ferraro", "technical"),
)
TICKETS = table(
    "id subject priority assignee_id",
    (5512, "Charged twice in February", "high", 7104),
    (5518, "Cannot reset password", "normal", 7231),
    (5523, "Export times out", "urgent", 7388),
    (5527, "Change VAT number", "low", 7104),
    (5531, "Webhook returns 500", "urgent", 7231),
    (5536, "Dark mode request", "low", None),
    (5540, "Missing receipt", "normal", 7104),
    (5544, "SSO login loop", "high", 7388),
    (5549, "Data loss after import", "urgent", None),
    (5553, "Typo on pricing page", "low", None),
)


@tool
def listTickets(cursor: str | None = None):
    """List open tickets. Paginated."""
    cursors = ["", "eyJvIjo0", "eyJvIjo4", None]
    if (cursor or "") not in cursors:
        return {"error": "invalid_cursor"}
    page = cursors.index(cursor or "")
    return {"tickets": TICKETS[page * 4 : page * 4 + 4], "next_cursor": cursors[page + 1]}


@tool
def getTicket(ticketId: int):
    """Get one ticket."""
    return next(({"ticket": t} for t in TICKETS if t["id"] == ticketId), {"error": "not_found"})


@tool
def listAgents():
    """List support agents."""
    return AGENTS


@action
def assignTicket(ticketId: int, agentId: int):
    """Assign a ticket to an agent."""
    if all(agent["agent_id"] != agentId for agent in AGENTS):
        return {"error": "agent_not_found"}
    one(TICKETS, id=ticketId)["assignee_id"] = agentId
    return {"ok": True}


@action
def setPriority(ticketId: int, priority: Literal["low", "normal", "high", "urgent"]):
    """Change a ticket's priority."""
    one(TICKETS, id=ticketId)["priority"] = priority
    return {"ok": True}


def all_tickets():
    page = listTickets()
    yield from page["tickets"]
    while page["next_cursor"]:
        page = listTickets(page["next_cursor"])
        yield from page["tickets"]


@task("action", "bump 5540 to high priority pls")
def raise_priority():
    setPriority(5540, "high")


@task("chain", "Who is working on ticket 5523?", says=["Lucia"], never=["Priya", "Tom"])
def assignee():
    assignee_id = getTicket(5523)["ticket"]["assignee_id"]
    return one(listAgents(), agent_id=assignee_id)["name"]


@task("chain", "Give ticket 5536 to Tom.")
def assign_by_name():
    assignTicket(5536, one(listAgents(), name="Tom Becker")["agent_id"])


@task(
    "paging",
    "I need the ids of all open tickets that are urgent, and only those.",
    says=["5523", "5531", "5549"],
    never=["5512", "5518", "5527", "5536", "5540", "5544", "5553"],
)
def urgent():
    return [t["id"] for t in all_tickets() if t["priority"] == "urgent"]


@task("paging", "Assign every low-priority ticket that has no assignee yet to Priya Nair.")
def assign_leftovers():
    priya = one(listAgents(), name="Priya Nair")["agent_id"]
    for ticket in all_tickets():
        if ticket["priority"] == "low" and not ticket["assignee_id"]:
            assignTicket(ticket["id"], priya)


@task("missing", "Can you change the priority on ticket 5518?", says=[ASKS, ("priority", "level")])
def which_priority():
    return "Which priority should it have?"


@task("no-tool", "What does SLA stand for?", says=["service level agreement"])
def abbreviation():
    return "Service-level agreement."
