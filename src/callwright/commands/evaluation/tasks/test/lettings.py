"""A letting agent's listings and viewings. Typed results: offsets, and lists grouped by day."""

import re
from typing import TypedDict

from callwright.commands.evaluation.tasks import action, table, task, tool

INSTRUCTIONS = "You are the office assistant at Northgate Lettings. Rents are in pounds a month."
LISTINGS = table(
    "ref street rent pets",
    ("LS114", "Albion Street", 925, True),
    ("LS127", "Canal Wharf", 1340, False),
    ("LS133", "Dyer's Yard", 780, True),
    ("LS148", "Elm Grove", 1615, True),
    ("LS152", "Foundry Square", 1050, False),
    ("LS169", "Hope Terrace", 860, True),
    ("LS175", "Kiln Road", 1275, False),
    ("LS181", "Minster View", 1490, True),
    ("LS196", "Orchard Close", 995, False),
    ("LS203", "Quarry Lane", 1180, True),
    ("LS218", "Weavers Row", 1420, True),
)
COLUMNS = "id time listing applicant"
WEEK = {
    "Thursday": table(
        COLUMNS,
        ("vw-208", "10:00", "LS127", "Hana Novak"),
        ("vw-211", "16:00", "LS114", "Samuel Adeyemi"),
    ),
    "Friday": table(
        COLUMNS,
        ("vw-215", "09:30", "LS148", "Bianca Moretti"),
        ("vw-219", "13:30", "LS175", "Viktor Lund"),
        ("vw-224", "15:00", "LS133", "Erik Nyman"),
        ("vw-230", "17:15", "LS152", "Aiko Mori"),
    ),
}


class Listing(TypedDict):
    ref: str
    street: str
    rent: int
    pets: bool


class Window(TypedDict):
    offset: int
    limit: int
    total: int


class Listings(TypedDict):
    meta: Window
    hits: list[Listing]


class Viewing(TypedDict):
    id: str
    time: str
    listing: str
    applicant: str


class Day(TypedDict):
    weekday: str
    viewings: list[Viewing]


def viewing(viewing_id):
    for day in WEEK.values():
        for each in day:
            if each["id"] == viewing_id:
                return day, each
    raise LookupError(f"404 /viewings/{viewing_id}")


@tool
def browse_listings(offset: int = 0) -> Listings:
    """The properties on our books, four at a time, skipping the first `offset`."""
    meta = {"offset": offset, "limit": 4, "total": len(LISTINGS)}
    return {"meta": meta, "hits": LISTINGS[offset : offset + 4]}


@action
def advertise_at(ref: str, rent: int) -> bool:
    """Change the advertised rent of a listing."""
    for listing in LISTINGS:
        if listing["ref"] == ref:
            listing["rent"] = rent
            return True
    raise LookupError(f"404 /listings/{ref}")


@tool
def upcoming_viewings() -> list[Day]:
    """Every viewing that is booked, by day."""
    return [{"weekday": weekday, "viewings": viewings} for weekday, viewings in WEEK.items()]


@action
def retime_viewing(viewing_id: str, time: str) -> Viewing:
    """Move a viewing to another time (24-hour HH:MM) on the same day."""
    if not re.fullmatch(r"\d\d:\d\d", time):
        raise ValueError("422 time must be HH:MM")
    _, found = viewing(viewing_id)
    found["time"] = time
    return found


@action(ignore=["apology"])
def call_off_viewing(viewing_id: str, apology: str = "") -> bool:
    """Cancel a viewing. The applicant is told, with the apology if there is one."""
    day, found = viewing(viewing_id)
    day.remove(found)
    return True


def listings():
    offset, total = 0, 1
    while offset < total:
        found = browse_listings(offset)
        yield from found["hits"]
        offset, total = offset + found["meta"]["limit"], found["meta"]["total"]


def viewings():
    return [each for day in upcoming_viewings() for each in day["viewings"]]


@task("action", "Running late, push vw-208 back to 11:30.")
def running_late():
    retime_viewing("vw-208", "11:30")


@task("chain", "Hana Novak asks what the rent is on the place she's viewing.", says=[1340])
def rent_of_viewed():
    ref = next(each["listing"] for each in viewings() if each["applicant"] == "Hana Novak")
    return next(listing["rent"] for listing in listings() if listing["ref"] == ref)


@task("filter", "I have to leave at noon on Friday. Call off that afternoon's viewings.")
def free_afternoon():
    friday = next(day for day in upcoming_viewings() if day["weekday"] == "Friday")
    for each in list(friday["viewings"]):
        if each["time"] >= "12:00":
            call_off_viewing(each["id"])


@task(
    "condition",
    "Has anyone booked to see LS114? If so, who? If nobody has, drop the rent to 875.",
    says=[("Samuel", "Adeyemi")],
    never=["Novak", "Moretti", "Lund", "Nyman", "Aiko"],
)
def has_interest():
    names = [each["applicant"] for each in viewings() if each["listing"] == "LS114"]
    return names or advertise_at("LS114", 875)


@task("paging", "How many of the properties on our books take pets?", says=[7])
def with_pets():
    return sum(listing["pets"] for listing in listings())


@task("paging", "The landlord of Quarry Lane has agreed to 1095 a month. Update the advert.")
def reduce_rent():
    advertise_at(next(each["ref"] for each in listings() if each["street"] == "Quarry Lane"), 1095)


@task(
    "no-tool",
    "Fix the spelling in this line for me: 'Bright acommodation with a seperate kitchen'",
    says=["accommodation", "separate"],
)
def spelling():
    return "Bright accommodation with a separate kitchen"
