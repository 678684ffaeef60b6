"""Meters in several buildings. Typed results, as bare lists and numbers."""

from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

BUILDINGS = table(
    "id name",
    ("b-204", "Library"),
    ("b-317", "Sports Hall"),
    ("b-452", "Town Hall"),
    ("b-588", "Museum"),
)
TARIFFS = table("code name", ("T6", "Standard"), ("T9", "Night Saver"), ("T14", "Green Fixed"))
USAGE = {
    "2027-01": {"b-204": 4120, "b-317": 9875, "b-452": 7340, "b-588": 5266},
    "2027-02": {"b-204": 3890, "b-317": 6915, "b-452": 7082, "b-588": 4731},
}
AUDIT = [{"phase": "waiting"}, {"phase": "analysing"}, {"phase": "ready", "saving_kwh": 2640}]


class Building(TypedDict):
    id: str
    name: str


class Tariff(TypedDict):
    code: str
    name: str


class Change(TypedDict):
    confirmation: str


class Audit(TypedDict):
    phase: Literal["waiting", "analysing", "ready"]
    saving_kwh: int | None


@tool
def get_buildings() -> list[Building]:
    """The buildings we manage."""
    return BUILDINGS


@tool
def get_tariffs() -> list[Tariff]:
    """Available tariffs."""
    return TARIFFS


@tool
def get_usage(building_id: str, month: str) -> int:
    """Electricity used in kWh. Month is YYYY-MM."""
    if month not in USAGE:
        raise LookupError(f"No readings for {month}")
    return USAGE[month][one(BUILDINGS, id=building_id)["id"]]


@tool
def get_audit(audit_id: str) -> Audit:
    """Progress and result of an energy audit."""
    if audit_id != "AU-52":
        raise LookupError("Unknown audit")
    return {"saving_kwh": None} | (AUDIT.pop(0) if AUDIT[1:] else AUDIT[0])


@action
def switch_tariff(building_id: str, tariff_code: str) -> Change:
    """Put a building on another tariff."""
    one(BUILDINGS, id=building_id)
    one(TARIFFS, code=tariff_code)
    return {"confirmation": "CH-77419"}


@task("action", "Put b-452 on tariff T9. What's the confirmation code?", says=["77419"])
def switch():
    return switch_tariff("b-452", "T9")


@task("chain", "We'd like the museum on the Green Fixed tariff.")
def switch_by_names():
    museum = one(get_buildings(), name="Museum")["id"]
    switch_tariff(museum, one(get_tariffs(), name="Green Fixed")["code"])


@task("sum", "How many kWh did all our buildings use together in January 2027?", says=[26601])
def total():
    return sum(get_usage(building["id"], "2027-01") for building in get_buildings())


@task(
    "fan-out",
    "Which building used the most power in February 2027? Only its name, please.",
    says=["Town Hall"],
    never=["Library", "Sports Hall", "Museum"],
)
def hungriest():
    return max(get_buildings(), key=lambda building: get_usage(building["id"], "2027-02"))["name"]


@task(
    "condition",
    "If b-204 went over 5000 kWh in 2027-02, move it to T9. Either way, tell me its usage.",
    says=[3890],
)
def stay():
    used = get_usage("b-204", "2027-02")
    if used > 5000:
        switch_tariff("b-204", "T9")
    return used


@task(
    "polling",
    "Poll audit AU-52 until it is ready, then tell me how much we could save.",
    says=[2640],
)
def audit():
    while (found := get_audit("AU-52"))["phase"] != "ready":
        pass
    return found["saving_kwh"]


@task("missing", "I want to switch b-317 to another tariff.", says=[ASKS, "tariff"])
def which_tariff():
    return "Which tariff would you like?"
