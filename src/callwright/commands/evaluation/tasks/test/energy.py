"""A building's controls. No result schemas: maps by entity, readings as strings, and CSV."""

from typing import Literal

from callwright.commands.evaluation.tasks import action, task, tool

INSTRUCTIONS = "You run the heating, lights and chargers of the town library for its caretaker."


def light(state, floor):
    return {"state": state, "attributes": {"floor": floor}}


def thermostat(now, target):
    return {"state": now, "attributes": {"unit": "°C", "target": target}}


ENTITIES = {
    "light.foyer": light("on", "ground"),
    "light.cafe": light("off", "ground"),
    "light.gallery": light("on", "upper"),
    "light.study_desks": light("on", "upper"),
    "light.map_room": light("off", "upper"),
    "light.stairwell": light("on", "upper"),
    "light.staff_kitchen": light("on", "upper"),
    "climate.reading_room": thermostat("19.8", 20.5),
    "climate.meeting_room": thermostat("17.1", 17),
    "climate.archive": thermostat("21.3", 21),
    "charger.van": {"state": "on", "attributes": {"battery_percent": 71}},
}
# The battery, and the energy delivered, at each look.
CHARGING = [(74, 27.9), (77, 29.6), (80, 31.4)]
SESSION = {"kwh": 26.2}
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
METERS = {
    "grid": [212.4, 198.0, 224.7, 205.3, 231.9, 146.5, 58.2],
    "solar": [41.0, 37.6, 12.8, 44.1, 29.5, 52.3, 47.9],
}


def entity(entity_id, *domains):
    if entity_id not in ENTITIES or entity_id.split(".")[0] not in domains:
        raise LookupError(f"{entity_id} is not an entity of {' or '.join(domains)}")
    return ENTITIES[entity_id]


@tool
def states(domain: Literal["light", "climate", "charger"]):
    """The live state of every entity in a domain. A climate entity's state is its temperature."""
    van = ENTITIES["charger.van"]
    if domain == "charger" and van["state"] == "on" and CHARGING:
        van["attributes"]["battery_percent"], SESSION["kwh"] = CHARGING.pop(0)
    return {name: value for name, value in ENTITIES.items() if name.startswith(domain)}


@tool
def export_meter(meter: Literal["grid", "solar"]):
    """Last week's daily energy as CSV: bought from the grid, or made by the solar panels."""
    return "\n".join(["day,kwh", *(f"{d},{k}" for d, k in zip(DAYS, METERS[meter], strict=True))])


@action
def turn(entity_id: str, state: Literal["on", "off"]):
    """Turn a light or a charger on or off. Stopping a charger reports the energy delivered."""
    entity(entity_id, "light", "charger")["state"] = state
    stopped = entity_id == "charger.van" and state == "off"
    return {"changed": [entity_id]} | ({"delivered_kwh": SESSION["kwh"]} if stopped else {})


@action
def set_target(entity_id: str, celsius: float):
    """Set the temperature that a climate entity aims for."""
    entity(entity_id, "climate")["attributes"]["target"] = celsius
    return {"changed": [entity_id]}


@task("action", "climate.meeting_room to 19.5 please")
def warmer():
    set_target("climate.meeting_room", 19.5)


@task("chain", "Give the meeting room the same target temperature as the reading room.")
def copy_target():
    target = states("climate")["climate.reading_room"]["attributes"]["target"]
    set_target("climate.meeting_room", target)


@task(
    "sum",
    "Grid and solar together, how many kWh did we get last Saturday and Sunday? One total.",
    says=[304.9],
)
def weekend():
    rows = [line.split(",") for meter in METERS for line in export_meter(meter).splitlines()]
    return round(sum(float(kwh) for day, kwh in rows if day in ("Sat", "Sun")), 1)


@task("filter", "Turn off whichever lights are still on on the upper floor, except the stairwell.")
def lights_out():
    for name, value in states("light").items():
        if value == light("on", "upper") and name != "light.stairwell":
            turn(name, "off")


@task("condition", "If the archive is warmer than the reading room now, set the archive to 16.")
def cool_archive():
    now = {name: float(value["state"]) for name, value in states("climate").items()}
    if now["climate.archive"] > now["climate.reading_room"]:
        set_target("climate.archive", 16)


@task(
    "polling",
    "The van is almost at 80%. Keep an eye on it, stop the charger once it gets there, and tell "
    "me how many kWh went in.",
    says=[31.4],
)
def charge_van():
    while states("charger")["charger.van"]["attributes"]["battery_percent"] < 80:
        pass
    return turn("charger.van", "off")["delivered_kwh"]


@task("no-tool", "How many watts is a 2.5 kW heater?", says=[2500])
def watts():
    return "2500 W."
