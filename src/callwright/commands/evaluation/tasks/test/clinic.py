"""A veterinary practice. Typed results, in wrapped lists."""

from datetime import date
from typing import TypedDict

from callwright.commands.evaluation.tasks import NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = (
    "You assist the reception of a veterinary practice. Today is 2027-09-20. Fees are in GBP."
)
PETS = table(
    "id name species owner",
    ("pt_61c4", "Biscuit", "dog", "Amara Osei"),
    ("pt_92e7", "Juniper", "cat", "Felix Hartmann"),
    ("pt_37a1", "Mango", "parrot", "Rosa Iglesias"),
)
VISITS = table(
    "ref pet_id day vet fee confirmed",
    ("V-8104", "pt_61c4", "2027-03-02", "Dr Whitlock", 68.5, True),
    ("V-8377", "pt_61c4", "2027-07-19", "Dr Banerjee", 243.75, True),
    ("V-8590", "pt_61c4", "2027-09-27", "Dr Whitlock", 54.2, False),
    ("V-8642", "pt_61c4", "2027-10-25", "Dr Whitlock", 119.0, True),
    ("V-8611", "pt_92e7", "2027-10-04", "Dr Banerjee", 87.0, True),
    ("V-8625", "pt_37a1", "2027-10-12", "Dr Kowalski", 39.9, False),
)


class Pet(TypedDict):
    id: str
    name: str
    species: str
    owner: str


class Visit(TypedDict):
    ref: str
    pet_id: str
    day: str
    vet: str
    fee: float
    confirmed: bool


class Pets(TypedDict):
    matches: list[Pet]


class Visits(TypedDict):
    visits: list[Visit]


class Cancelled(TypedDict):
    cancelled: str


@tool
def find_pet(name: str) -> Pets:
    """Find patients by the animal's name."""
    return {"matches": [pet for pet in PETS if name.lower() in pet["name"].lower()]}


@tool
def pet_visits(pet_id: str) -> Visits:
    """Past and upcoming visits of a patient."""
    one(PETS, id=pet_id)
    return {"visits": [visit for visit in VISITS if visit["pet_id"] == pet_id]}


@tool
def visit_details(ref: str) -> Visit:
    """One visit."""
    return one(VISITS, ref=ref)


@action
def cancel_visit(ref: str) -> Cancelled:
    """Cancel a visit and free its slot."""
    return {"cancelled": one(VISITS, ref=ref)["ref"]}


def visits_of(name):
    return pet_visits(find_pet(name)["matches"][0]["id"])["visits"]


@task("lookup", "Which vet is down for V-8625?", says=["Kowalski"], never=["Whitlock", "Banerjee"])
def vet():
    return visit_details("V-8625")["vet"]


@task("chain", "When is Juniper coming in?", says=[date(2027, 10, 4)])
def next_visit():
    return visits_of("Juniper")[0]["day"]


@task(
    "sum", "Add up the fees for the visits Biscuit has already had.", says=[312.25], never=[485.45]
)
def fees_so_far():
    return sum(visit["fee"] for visit in visits_of("Biscuit") if visit["day"] < "2027-09-20")


@task("filter", "Biscuit's family is moving away. Please cancel all of his upcoming visits.")
def cancel_upcoming():
    for visit in visits_of("Biscuit"):
        if visit["day"] > "2027-09-20":
            cancel_visit(visit["ref"])


@task("condition", "Cancel V-8590 unless the owner has confirmed it.")
def cancel_unconfirmed():
    if not visit_details("V-8590")["confirmed"]:
        cancel_visit("V-8590")


@task("condition", "Is V-8611 confirmed? If so, what's the fee? If it isn't, cancel it.", says=[87])
def keep_confirmed():
    visit = visit_details("V-8611")
    return visit["fee"] if visit["confirmed"] else cancel_visit("V-8611")


@task("unknown", "When did we last see a rabbit called Thistle?", says=[NOT_FOUND])
def unknown_pet():
    return find_pet("Thistle")["matches"] or "I can't find a patient of that name."
