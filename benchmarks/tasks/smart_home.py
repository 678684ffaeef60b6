"""A home automation hub."""

from typing import Literal

from callwright.commands.evaluation.tasks import NOT_FOUND, action, task, tool

LIGHTS = {
    "1": {"name": "Hallway", "floor": "downstairs", "on": True},
    "2": {"name": "Kitchen", "floor": "downstairs", "on": False},
    "4": {"name": "Sofa lamp", "floor": "downstairs", "on": True},
    "5": {"name": "Bedroom", "floor": "upstairs", "on": True},
    "7": {"name": "Nursery", "floor": "upstairs", "on": False},
    "8": {"name": "Bathroom", "floor": "upstairs", "on": False},
    "11": {"name": "Study", "floor": "upstairs", "on": True},
    "12": {"name": "Porch", "floor": "outside", "on": False},
}
CLIMATE = {
    "living room": (20.8, 21.0, 44),
    "bedroom": (18.6, 18.0, 51),
    "nursery": (19.4, 19.5, 48),
    "study": (17.2, 17.5, 56),
}
DOORS = {"front": "locked", "back": "unlocked", "shed": "locked"}
KWH = {"dryer": [2.4, 0.0, 3.1, 0.0, 0.0, 2.7, 1.5], "fridge": [0.9, 0.8, 0.9, 1.0, 0.9, 0.8, 0.9]}
SCENES = {"sc_a1": "Movie night", "sc_b6": "Good morning", "sc_c3": "Away"}
GARAGE = ["open"]
Door = Literal["front", "back", "shed"]


def key_in(things, name):
    key = name.lower().replace("_", " ")
    if key not in things:
        raise LookupError(f"'{name}' does not exist. Known: {', '.join(things)}")
    return key


@tool
def list_lights():
    """All lights, keyed by id."""
    return LIGHTS


@action
def switch_light(light_id: str, on: bool):
    """Turn a light on or off."""
    LIGHTS[key_in(LIGHTS, light_id)]["on"] = on
    return [{"success": {f"/lights/{light_id}/on": on}}]


@tool
def read_climate(room: str):
    """Temperature, thermostat target and humidity of a room."""
    now, target, humidity = CLIMATE[key_in(CLIMATE, room)]
    return {"temperature": {"current": now, "target": target, "unit": "C"}, "humidity": humidity}


@action
def set_thermostat(room: Literal["living room", "bedroom", "nursery", "study"], celsius: float):
    """Set a room's target temperature."""
    return f"{room}: target {celsius} C"


@tool
def lock_states():
    """Whether each door is locked."""
    return DOORS


@action
def lock_door(door: Door):
    """Lock a door."""
    DOORS[door] = "locked"
    return "ok"


@action
def unlock_door(door: Door):
    """Unlock a door."""
    DOORS[door] = "unlocked"
    return "ok"


@tool
def garage_state():
    """Whether the garage door is open or closed."""
    return GARAGE[0]


@action
def close_garage():
    """Close the garage door."""
    GARAGE[0] = "closed"
    return "ok"


@tool
def list_scenes():
    """Saved scenes."""
    return [{"id": key, "label": label} for key, label in SCENES.items()]


@action
def run_scene(scene_id: str):
    """Activate a scene."""
    if scene_id not in SCENES:
        return {"error": "scene not found"}
    return {"activated": SCENES[scene_id]}


@tool
def energy_history(appliance: str):
    """Daily electricity use of an appliance over the last 7 days."""
    return {"unit": "kWh", "values": KWH[key_in(KWH, appliance)]}


@action
def start_vacuum():
    """Start the robot vacuum."""
    return "cleaning"


@tool
def outdoor_weather():
    """Readings of the garden weather station."""
    return "temp=6.5C wind=14km/h rain=none"


@task("chain", "porch light on")
def porch():
    switch_light(next(k for k, v in list_lights().items() if v["name"] == "Porch"), on=True)


@task("chain", "Raise the study thermostat by 2 degrees from what it's set to now.")
def warmer():
    set_thermostat("study", read_climate("study")["temperature"]["target"] + 2)


@task("filter", "Turn off any lights that are still on upstairs.")
def upstairs_off():
    for key, light in list_lights().items():
        if light["floor"] == "upstairs" and light["on"]:
            switch_light(key, on=False)


@task("sum", "How much electricity did the dryer use over the past week in total?", says=[9.7])
def dryer():
    return round(sum(energy_history("dryer")["values"]), 1)


@task(
    "condition",
    "What's the temperature in the nursery? If it's below 18, set it to 21.",
    says=[19.4],
)
def warm_enough():
    now = read_climate("nursery")["temperature"]["current"]
    if now < 18:
        set_thermostat("nursery", 21)
    return now


@task("two-part", "We're heading out. Lock whichever door is unlocked and start the vacuum.")
def leaving():
    for door, state in lock_states().items():
        if state == "unlocked":
            lock_door(door)
    start_vacuum()


@task("unknown", "Run my Yoga scene", says=[NOT_FOUND])
def unknown_scene():
    return [s for s in list_scenes() if s["label"] == "Yoga"] or "There is no such scene."


@task("no-tool", "quick one, what's 20 Celsius in Fahrenheit?", says=[68])
def fahrenheit():
    return 68
