"""A software team's ticket tracker."""

from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = "Signed in as Noor Hakim (user id 17)."
Status = Literal["todo", "doing", "review", "done"]
USERS = table(
    "id name",
    (17, "Noor Hakim"),
    (23, "Ben Carver"),
    (31, "Lucia Ortega"),
    (38, "Wen Zhao"),
)
TICKETS = table(
    "key title status points assignee_id blocked_by",
    ("APP-204", "Login times out", "doing", 5, 23, None),
    ("APP-207", "Dark mode", "todo", 8, None, None),
    ("APP-211", "Upgrade payment SDK", "doing", 3, 38, None),
    ("APP-215", "Refund screen", "todo", 5, 31, "APP-211"),
    ("APP-218", "Typo on pricing page", "review", 1, 17, None),
    ("APP-220", "Avatar upload crash", "review", 2, 31, None),
    ("APP-223", "Offline cache", "todo", 13, 31, None),
    ("APP-226", "Push opt-in prompt", "review", 3, 17, None),
    ("APP-229", "Search filters", "doing", 8, 17, None),
)
EXPORT_STATES = ["pending", "running"]


class User(TypedDict):
    id: int
    name: str


class Summary(TypedDict):
    key: str
    title: str
    status: Status
    points: int


class Ticket(Summary):
    assignee_id: int | None
    blocked_by: str | None


class Results(TypedDict):
    total: int
    offset: int
    tickets: list[Summary]


class Export(TypedDict):
    export_id: str
    state: str
    file: str | None


@tool
def list_users() -> list[User]:
    """Members of the team."""
    return USERS


@tool
def list_tickets(assignee_id: int | None = None, offset: int = 0) -> Results:
    """Tickets of the current sprint, five at a time, optionally of one assignee."""
    found = [t for t in TICKETS if assignee_id in (None, t["assignee_id"])]
    rows = [{k: t[k] for k in ("key", "title", "status", "points")} for t in found]
    return {"total": len(rows), "offset": offset, "tickets": rows[offset : offset + 5]}


@tool
def get_ticket(key: str) -> Ticket:
    """A ticket with its assignee and blocker."""
    return one(TICKETS, key=key)


@action
def assign_ticket(key: str, user_id: int) -> Ticket:
    """Assign a ticket to a user."""
    ticket = one(TICKETS, key=key)
    ticket["assignee_id"] = one(USERS, id=user_id)["id"]
    return ticket


@action
def move_ticket(key: str, status: Status) -> Ticket:
    """Change a ticket's status."""
    ticket = one(TICKETS, key=key)
    ticket["status"] = status
    return ticket


@tool
def export_sprint(export_id: str | None = None) -> Export:
    """Start a CSV export of the sprint, or with its id, check whether it is ready."""
    if export_id and export_id != "exp_93":
        raise LookupError("Export not found")
    if EXPORT_STATES:
        return {"export_id": "exp_93", "state": EXPORT_STATES.pop(0), "file": None}
    return {"export_id": "exp_93", "state": "ready", "file": "sprint-k7d2.csv"}


def user_id_of(name):
    return one(list_users(), name=name)["id"]


@task("action", "APP-204 is ready for review, move it over")
def to_review():
    move_ticket("APP-204", "review")


@task(
    "chain", "Who is working on the ticket that's blocking APP-215? I need the name.", says=["Wen"]
)
def blocker_owner():
    blocker = get_ticket(get_ticket("APP-215")["blocked_by"])
    return one(list_users(), id=blocker["assignee_id"])["name"]


@task("sum", "How many points in total are assigned to Lucia this sprint?", says=[20])
def load():
    return sum(t["points"] for t in list_tickets(user_id_of("Lucia Ortega"))["tickets"])


@task("filter", "Mark all my tickets that are in review as done.")
def finish_mine():
    for ticket in list_tickets(17)["tickets"]:
        if ticket["status"] == "review":
            move_ticket(ticket["key"], "done")


@task(
    "paging", "Across the whole team, how many tickets in the sprint are still in todo?", says=[3]
)
def todo_count():
    tickets = list_tickets()["tickets"] + list_tickets(offset=5)["tickets"]
    return sum(t["status"] == "todo" for t in tickets)


@task("condition", "If nobody has picked up APP-207 yet, give it to Ben.")
def assign_if_free():
    if get_ticket("APP-207")["assignee_id"] is None:
        assign_ticket("APP-207", user_id_of("Ben Carver"))


@task("polling", "Export the sprint and give me the file name when it's ready.", says=["k7d2"])
def export():
    job = export_sprint()
    while job["state"] != "ready":
        job = export_sprint(job["export_id"])
    return job["file"]


@task("unknown", "Reassign APP-223 to Gustavo.", says=[NOT_FOUND])
def unknown_user():
    return [u for u in list_users() if "Gustavo" in u["name"]] or "There is no such user."
