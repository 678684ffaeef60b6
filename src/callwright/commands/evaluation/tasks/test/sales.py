"""A sales pipeline. No result schemas, page tokens, and errors as values."""

from typing import Literal

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

USERS = table(
    "userId fullName",
    ("005Kd", "Marta Zielinska"),
    ("005Rw", "Owen Gallagher"),
    ("005Tb", "Kenji Mori"),
)
DEALS = table(
    "dealId account stage value ownerId",
    (9103, "Alder Foods", "proposal", 18000, "005Kd"),
    (9116, "Brightwave", "negotiation", 62500, "005Rw"),
    (9122, "Cobalt Mining", "lead", 9400, "005Tb"),
    (9135, "Dunmore Dairy", "lead", 27000, "005Rw"),
    (9141, "Everline Rail", "negotiation", 140000, "005Kd"),
    (9158, "Foxglove Media", "proposal", 7600, "005Tb"),
    (9164, "Granite Bank", "won", 48000, "005Rw"),
    (9177, "Harbor Optics", "proposal", 33000, "005Kd"),
    (9183, "Isola Hotels", "lead", 71000, "005Tb"),
    (9190, "Juno Fitness", "won", 12500, "005Kd"),
)


@tool
def queryDeals(pageToken: str | None = None):
    """List deals, a page at a time."""
    tokens = ["", "CiAKGjB", "CiAKGjQ", None]
    if (pageToken or "") not in tokens:
        return {"error": {"code": 400, "message": "Bad page token"}}
    at = tokens.index(pageToken or "")
    return {"records": DEALS[at * 4 : at * 4 + 4], "nextPageToken": tokens[at + 1]}


@tool
def readDeal(dealId: int):
    """Read a deal."""
    missing = {"error": {"code": 404, "message": "No such deal"}}
    return next(({"record": deal} for deal in DEALS if deal["dealId"] == dealId), missing)


@tool
def queryUsers():
    """List the sales reps."""
    return USERS


@action
def changeOwner(dealId: int, ownerId: str):
    """Hand a deal to another rep."""
    if all(user["userId"] != ownerId for user in USERS):
        return {"error": {"code": 404, "message": "No such user"}}
    one(DEALS, dealId=dealId)["ownerId"] = ownerId
    return {"success": True}


@action
def moveStage(dealId: int, stage: Literal["lead", "proposal", "negotiation", "won", "lost"]):
    """Set a deal's stage."""
    one(DEALS, dealId=dealId)["stage"] = stage
    return {"success": True}


def all_deals():
    page = queryDeals()
    yield from page["records"]
    while page["nextPageToken"]:
        page = queryDeals(page["nextPageToken"])
        yield from page["records"]


@task("action", "they signed!! mark 9116 as won")
def won():
    moveStage(9116, "won")


@task(
    "chain",
    "What's the name of the rep who owns deal 9158?",
    says=["Kenji"],
    never=["Marta", "Owen"],
)
def owner():
    owner_id = readDeal(9158)["record"]["ownerId"]
    return one(queryUsers(), userId=owner_id)["fullName"]


@task("chain", "Marta is taking over deal 9135, can you switch it to her?")
def hand_over():
    changeOwner(9135, one(queryUsers(), fullName="Marta Zielinska")["userId"])


@task(
    "paging",
    "Which accounts have a deal worth over 50,000? Don't list any others.",
    says=["Brightwave", "Everline", "Isola"],
    never=["Alder", "Cobalt", "Dunmore", "Foxglove", "Granite", "Harbor", "Juno"],
)
def large():
    return [deal["account"] for deal in all_deals() if deal["value"] > 50000]


@task("paging", "Move all of Kenji Mori's deals that are at the lead stage to lost.")
def drop_leads():
    kenji = one(queryUsers(), fullName="Kenji Mori")["userId"]
    for deal in all_deals():
        if deal["ownerId"] == kenji and deal["stage"] == "lead":
            moveStage(deal["dealId"], "lost")


@task(
    "missing",
    "Deal 9177 needs a different owner, please reassign it.",
    says=[ASKS, ("who", "whom", "which", "new owner", "rep")],
)
def to_whom():
    return "Who should get it?"


@task("no-tool", "Remind me, what is B2B short for?", says=["business to business"])
def abbreviation():
    return "Business-to-business."
