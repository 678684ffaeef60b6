"""Selling software by the seat. Typed results: natural keys, a map, and a feed read backwards."""

import re
from datetime import date
from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import NOT_FOUND, action, table, task, tool

Plan = Literal["starter", "team", "enterprise"]
PRICES = {"starter": 9.0, "team": 24.5, "enterprise": 61.0}
COLUMNS = "Name Role Email"
ACCOUNTS = {
    "alder.example": {
        "Tier": "gold",
        "People": table(
            COLUMNS,
            ("Owen Gallagher", "Head of IT", "oweng@alder.example"),
            ("Marta Zielinska", "CFO", "mz@alder.example"),
            ("Kenji Mori", "Buyer", "k.mori@alder.example"),
        ),
    },
    "brightwave.example": {
        "Tier": "gold",
        "People": table(COLUMNS, ("Tessa Quill", "Founder", "tq@brightwave.example")),
    },
    "cobalt.example": {
        "Tier": "silver",
        "People": table(
            COLUMNS,
            ("Idris Bello", "CTO", "ibello@cobalt.example"),
            ("Wren Halloway", "Office manager", "office@cobalt.example"),
        ),
    },
}
FEEDS = {
    "alder.example": table(
        "Id Date Type",
        ("ev_x4Tq", "2027-08-24", "email"),
        ("ev_b9Lm", "2027-08-17", "call"),
        ("ev_r2Vd", "2027-07-29", "email"),
        ("ev_h7Nc", "2027-07-15", "call"),
        ("ev_p5Zs", "2027-06-30", "email"),
        ("ev_f8Kw", "2027-06-22", "email"),
        ("ev_d3Gy", "2027-05-19", "demo"),
        ("ev_m6Ja", "2027-02-16", "demo"),
    ),
}
NO_CONTACT = re.compile(r"(not|n't) (an?|one of|among|in|on|at|include|contain)\b|\bno contact")


class Person(TypedDict):
    Name: str
    Role: str
    Email: str


class Account(TypedDict):
    Tier: Literal["gold", "silver"]
    People: list[Person]


class Event(TypedDict):
    Id: str
    Date: str
    Type: Literal["email", "call", "demo"]


class Feed(TypedDict):
    Events: list[Event]
    HasMore: bool


class Quote(TypedDict):
    QuoteNo: str
    MonthlyTotal: float


class Enrolment(TypedDict):
    FirstMailInDays: int


def account(domain):
    if domain.lower() not in ACCOUNTS:
        raise LookupError(f"AccountNotFoundException: {domain}")
    return ACCOUNTS[domain.lower()]


@tool
def Accounts_Describe(Domain: str) -> Account:
    """A customer's tier and our contacts there, by its web domain."""
    return account(Domain)


@tool
def Accounts_History(Domain: str, OlderThan: str | None = None) -> Feed:
    """Our dealings with a customer, newest first.

    Args:
        OlderThan: The Id of the last event that you have, to read on from there.
    """
    account(Domain)
    events = FEEDS.get(Domain.lower(), [])
    ids = [event["Id"] for event in events]
    if OlderThan and OlderThan not in ids:
        raise ValueError("ValidationException: OlderThan is not the Id of an event")
    start = ids.index(OlderThan) + 1 if OlderThan else 0
    return {"Events": events[start : start + 3], "HasMore": start + 3 < len(events)}


@tool
def Plans_Prices() -> dict[str, float]:
    """The list price of each plan, in dollars per seat and month."""
    return PRICES


@action
def Quotes_Send(Domain: str, Plan: Plan, Seats: int, DiscountPercent: int = 0) -> Quote:
    """Send a customer a quote."""
    account(Domain)
    total = PRICES[Plan] * Seats * (100 - DiscountPercent) / 100
    return {"QuoteNo": "Q-20931", "MonthlyTotal": round(total, 2)}


@action
def Campaigns_Enrol(Email: str, Campaign: Literal["renewal", "webinar"]) -> Enrolment:
    """Add one of our contacts to a mail campaign."""
    if all(p["Email"] != Email.lower() for each in ACCOUNTS.values() for p in each["People"]):
        raise LookupError(f"ContactNotFoundException: {Email}")
    return {"FirstMailInDays": 2}


@task("action", "send brightwave.example a quote for 25 team seats w/ 10% off")
def quote():
    Quotes_Send("brightwave.example", "team", 25, 10)


@task("chain", "Put the CFO of alder.example on the renewal campaign.")
def enrol_by_role():
    people = Accounts_Describe("alder.example")["People"]
    Campaigns_Enrol(next(p["Email"] for p in people if p["Role"] == "CFO"), "renewal")


@task(
    "sum",
    "Just for my notes: what do 12 team seats plus 3 enterprise seats come to a month, at list?",
    says=[477],
)
def list_price():
    prices = Plans_Prices()
    return 12 * prices["team"] + 3 * prices["enterprise"]


@task(
    "condition",
    "Quote cobalt.example for 40 starter seats: 15% off if they're gold tier, otherwise 5%.",
)
def discount_by_tier():
    is_gold = Accounts_Describe("cobalt.example")["Tier"] == "gold"
    Quotes_Send("cobalt.example", "starter", 40, 15 if is_gold else 5)


@task(
    "fan-out", "Add everyone we know at brightwave.example and cobalt.example to the webinar mails."
)
def invite_all():
    for domain in ("brightwave.example", "cobalt.example"):
        for person in Accounts_Describe(domain)["People"]:
            Campaigns_Enrol(person["Email"], "webinar")


@task(
    "paging",
    "When did we last give alder.example a demo? That one date will do.",
    says=[date(2027, 5, 19)],
    never=[date(2027, 2, 16)],
)
def last_demo():
    feed = Accounts_History("alder.example")
    while not (demos := [event for event in feed["Events"] if event["Type"] == "demo"]):
        feed = Accounts_History("alder.example", feed["Events"][-1]["Id"])
    return demos[0]["Date"]


@task(
    "unknown",
    "What's the role of Dana Whitlock at cobalt.example?",
    says=[(NOT_FOUND, NO_CONTACT)],
)
def unknown_contact():
    Accounts_Describe("cobalt.example")
    return "Dana Whitlock is not among our contacts there."
