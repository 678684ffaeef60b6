"""A courier firm's vans, drivers and fuel cards."""

from datetime import date
from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

VEHICLES = table(
    "id plate km",
    (311, "KD21 XRT", 84210),
    (312, "LM70 PWA", 131870),
    (315, "KD22 HJN", 59340),
    (318, "YB19 CVE", 162455),
    (322, "LM71 TTO", 97020),
    (323, "RN23 FGA", 22780),
    (327, "YB68 MKD", 148900),
    (330, "RN24 ZUL", 8115),
    (334, "KD20 BSY", 118630),
)
DETAILS = {
    311: ("drv_k2", "Luton", None),
    312: ("drv_p7", "Watford", "P0401 EGR flow low"),
    315: (None, "Luton", None),
    318: ("drv_m4", "Bedford", None),
    322: ("drv_t9", "Harlow", None),
    323: (None, "Watford", None),
    327: (None, "Bedford", None),
    330: (None, "Harlow", None),
    334: (None, "Luton", None),
}
DRIVERS = table(
    "driverId fullName mobile",
    ("drv_k2", "Kasia Wrobel", "07700 900412"),
    ("drv_p7", "Peter Nwosu", "07700 900185"),
    ("drv_m4", "Moira Duncan", "07700 900736"),
    ("drv_t9", "Tariq Hussain", "07700 900529"),
)
FILLS = {
    311: [("05-04", 52), ("05-09", 47), ("05-15", 61), ("05-21", 38), ("05-27", 55)],
    318: [("05-06", 66), ("05-19", 58)],
}


class VehicleRow(TypedDict):
    id: int
    plate: str
    km: int


class Assignment(TypedDict):
    driverId: str | None
    depot: str


class Vehicle(VehicleRow):
    assignment: Assignment
    activeFault: str | None


class Driver(TypedDict):
    driverId: str
    fullName: str
    mobile: str


class Fill(TypedDict):
    at: str
    litres: int


class FillPage(TypedDict):
    items: list[Fill]
    nextPageToken: str | None


class Booking(TypedDict):
    bookingRef: str


@tool
def listVehicles() -> list[VehicleRow]:
    """Every vehicle with its plate and odometer reading."""
    return VEHICLES


@tool
def getVehicle(vehicleId: int) -> Vehicle:
    """A vehicle's driver, depot and active fault code."""
    row = one(VEHICLES, id=vehicleId)
    driver, depot, fault = DETAILS[vehicleId]
    return {**row, "assignment": {"driverId": driver, "depot": depot}, "activeFault": fault}


@tool
def getDriver(driverId: str) -> Driver:
    """A driver's name and phone number."""
    return one(DRIVERS, driverId=driverId)


@tool
def listFuelFills(vehicleId: int, pageToken: str | None = None) -> FillPage:
    """This month's fuel fills of a vehicle, a page at a time."""
    one(VEHICLES, id=vehicleId)
    if pageToken and pageToken != "CgQx":
        raise ValueError("INVALID_ARGUMENT: bad pageToken")
    fills = [{"at": f"2026-{day}", "litres": n} for day, n in FILLS.get(vehicleId, [])]
    if pageToken:
        return {"items": fills[3:], "nextPageToken": None}
    return {"items": fills[:3], "nextPageToken": "CgQx" if fills[3:] else None}


@action
def bookWorkshop(vehicleId: int, day: date, job: Literal["service", "repair", "tyres"]) -> Booking:
    """Book a vehicle into the workshop."""
    one(VEHICLES, id=vehicleId)
    return {"bookingRef": f"WS-{vehicleId + 4400}"}


def id_of(plate):
    return one(listVehicles(), plate=plate)["id"]


@task("action", "Book vehicle 323 in for tyres on 8 June 2026.")
def tyres():
    bookWorkshop(323, date(2026, 6, 8), "tyres")


@task(
    "chain",
    "LM71 TTO is blocking the gate. Who drives it and what's their number?",
    says=["Tariq", "900529"],
)
def driver_phone():
    driver = getDriver(getVehicle(id_of("LM71 TTO"))["assignment"]["driverId"])
    return f"{driver['fullName']}, {driver['mobile']}"


@task(
    "filter",
    "Which van has done the most kilometres? Just the plate.",
    says=["YB19 CVE"],
    never=["RN23 FGA"],
)
def most_driven():
    return max(listVehicles(), key=lambda v: v["km"])["plate"]


@task("filter", "How many of our vehicles are over 100,000 km?", says=[4])
def over_limit():
    return sum(v["km"] > 100_000 for v in listVehicles())


@task("paging", "Total litres put into vehicle 311 this month?", says=[253])
def litres():
    first = listFuelFills(311)
    fills = first["items"] + listFuelFills(311, first["nextPageToken"])["items"]
    return sum(fill["litres"] for fill in fills)


@task("condition", "Check LM70 PWA for faults, and if it has one book a repair for 2026-06-02.")
def repair_if_faulty():
    van = getVehicle(id_of("LM70 PWA"))
    if van["activeFault"]:
        bookWorkshop(van["id"], date(2026, 6, 2), "repair")


@task(
    "fan-out",
    "Which depots are vehicles 312, 318 and 330 based at?",
    says=["Watford", "Bedford", "Harlow"],
)
def depots():
    return ", ".join(getVehicle(n)["assignment"]["depot"] for n in (312, 318, 330))


@task("missing", "Vehicle 327 needs a service, can you book it in", says=[ASKS])
def which_day():
    return "For which day?"
