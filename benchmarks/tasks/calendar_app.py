"""A work calendar with an address book."""

from datetime import date, datetime
from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import ASKS, NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = "User: Elena Marsh. Today is Tuesday, 2026-11-10. All times are local."
PEOPLE = table(
    "name email company phone",
    ("Sam Whitlock", "swhitlock@corvid.example", "Corvid Labs", "555-0142"),
    ("Sam Ibarra", "sam.i@pinegate.example", "Pinegate", "555-0177"),
    ("Priya Raman", "praman@ourco.example", "Ourco", None),
    ("Jonas Eklund", "je@nordfrakt.example", "Nordfrakt", "555-0119"),
)
EVENTS = table(
    "id summary day start minutes organizer",
    ("ev4k1", "Team standup", "2026-11-10", "09:15", 15, "praman@ourco.example"),
    ("ev7m3", "Freight contract", "2026-11-10", "14:00", 60, "je@nordfrakt.example"),
    ("ev2q8", "Budget review", "2026-11-11", "10:30", 45, "praman@ourco.example"),
    ("ev9d5", "Vendor demo", "2026-11-11", "13:00", 30, "swhitlock@corvid.example"),
    ("ev6x2", "Hiring sync", "2026-11-11", "16:00", 25, "praman@ourco.example"),
    ("ev3b7", "Roadmap", "2026-11-13", "09:00", 90, "praman@ourco.example"),
    ("ev8n4", "Pricing call", "2026-11-13", "13:30", 30, "sam.i@pinegate.example"),
    ("ev5w6", "Retro", "2026-11-13", "15:00", 60, "praman@ourco.example"),
)


class Person(TypedDict):
    name: str
    email: str
    company: str
    phone: str | None


class People(TypedDict):
    results: list[Person]


class Event(TypedDict):
    id: str
    summary: str
    start: str
    minutes: int
    organizer: str


class Agenda(TypedDict):
    items: list[Event]


class Outcome(TypedDict):
    id: str
    status: str


@tool
def contacts_search(query: str) -> People:
    """Search contacts by name, email or company."""
    words = query.lower().split()
    return {
        "results": [p for p in PEOPLE if all(w in str(list(p.values())).lower() for w in words)]
    }


@tool
def events_list(day: date) -> Agenda:
    """The user's events on one day."""
    items = [
        {
            "id": e["id"],
            "summary": e["summary"],
            "start": f"{day}T{e['start']}:00",
            "minutes": e["minutes"],
            "organizer": e["organizer"],
        }
        for e in EVENTS
        if e["day"] == str(day)
    ]
    return {"items": items}


@action(ignore=["summary"])
def events_create(summary: str, day: date, time: str, minutes: int, guest_email: str) -> Outcome:
    """Create a meeting and invite one contact. `time` is HH:MM, 24-hour."""
    one(PEOPLE, email=guest_email)
    if datetime.fromisoformat(f"{day}T{time}").strftime("%H:%M") != time:
        raise ValueError("time must be HH:MM")
    return {"id": "ev1z9", "status": "confirmed"}


@action
def events_respond(event_id: str, response: Literal["accepted", "declined"]) -> Outcome:
    """Accept or decline an event."""
    one(EVENTS, id=event_id)
    return {"id": event_id, "status": response}


def agenda(day):
    return events_list(date(2026, 11, day))["items"]


@task("lookup", "what's Jonas Eklund's phone number", says=["0119"])
def phone():
    return contacts_search("Jonas Eklund")["results"][0]["phone"]


@task("chain", "Set up 30 minutes with Sam from Pinegate on November 12 at 3pm, call it Catch-up.")
def catch_up():
    sam = one(contacts_search("Sam")["results"], company="Pinegate")
    events_create("Catch-up", date(2026, 11, 12), "15:00", 30, sam["email"])


@task("chain", "I need to ring whoever organized tomorrow's vendor demo. Number?", says=["0142"])
def organizer():
    email = one(agenda(11), summary="Vendor demo")["organizer"]
    return contacts_search(email)["results"][0]["phone"]


@task("sum", "How many minutes of meetings do I have tomorrow altogether?", says=[100])
def busy_minutes():
    return sum(event["minutes"] for event in agenda(11))


@task("filter", "I'm leaving at noon on Friday the 13th. Decline everything that afternoon.")
def leave_early():
    for event in agenda(13):
        if event["start"] >= "2026-11-13T12:00":
            events_respond(event["id"], "declined")


@task("condition", "Accept tomorrow's budget review if it's an hour or less, otherwise decline it.")
def accept_if_short():
    event = one(agenda(11), summary="Budget review")
    events_respond(event["id"], "accepted" if event["minutes"] <= 60 else "declined")


@task("missing", "Schedule a one-on-one with Priya Raman.", says=[ASKS])
def when():
    return "On which day, at what time and for how long?"


@task("unknown", "Get me the email address for Beatrice Lund", says=[NOT_FOUND])
def unknown_contact():
    return contacts_search("Beatrice Lund")["results"] or "I found no such contact."
