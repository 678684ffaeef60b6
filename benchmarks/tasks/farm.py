"""A mixed farm: noun_verb, much plain text, without output schemas."""

from callwright.commands.evaluation.tasks import action, one, table, task, tool

INSTRUCTIONS = "You help run a farm. Today is 2026-09-14."
FIELDS = table(
    "id name crop ha moisture",
    ("F1", "Long Acre", "barley", 12.5, 31),
    ("F2", "Millpond", "potato", 6.0, 17),
    ("F3", "Top Bank", "barley", 8.2, 22),
    ("F4", "Foxhole", "beet", 9.4, 14),
    ("F5", "Church End", "barley", 4.6, 27),
)
HERD = table(
    "tag name kg in_calf vaccinated",
    ("T104", "Clover", 612, True, "2026-03-02"),
    ("T117", "Maple", 548, False, None),
    ("T121", "Bramble", 655, True, None),
    ("T130", "Juniper", 671, False, "2026-04-11"),
    ("T138", "Sorrel", 630, False, None),
)
STOCK = {"dairy nuts": ("14 bags", "S8"), "mineral lick": ("9 tubs", "S3")}
SUPPLIERS = {"S8": ("Harrow Feeds", "P21"), "S3": ("Dale Agri", "P35")}
CONTACTS = {"P21": "Edda Voss <edda@example.com>", "P35": "Ravi Thorne <rthorne@example.org>"}
FLIGHTS = {}


@tool
def fields_list():
    """All fields."""
    return "\n".join(f"{r['id']} | {r['name']} | {r['crop']} | {r['ha']} ha" for r in FIELDS)


@tool
def probe_read(field_id: str):
    """Soil probe reading."""
    return {"rc": 0, "moisture_pct": str(one(FIELDS, id=field_id)["moisture"])}


@action
def irrigation_start(field_id: str):
    """Run one irrigation cycle."""
    return f"OK valve open {one(FIELDS, id=field_id)['id']}"


@tool
def herd_list():
    """Cattle by ear tag."""
    return {row["tag"]: {k: v for k, v in row.items() if k != "tag"} for row in HERD}


@action
def vet_book(tag: str):
    """Put an animal on the vet's next round."""
    return f"OK {one(HERD, tag=tag)['name']} booked"


@tool
def stock_list():
    """Supplies in the store."""
    return [{"item": k, "left": left, "supplier": s} for k, (left, s) in STOCK.items()]


@tool
def directory_get(entry_id: str):
    """A supplier or a person, by id."""
    if entry_id in SUPPLIERS:
        name, rep = SUPPLIERS[entry_id]
        return {"company": name, "rep_id": rep}
    return CONTACTS[entry_id]


@action
def drone_launch(field_id: str):
    """Fly a weed survey."""
    one(FIELDS, id=field_id)
    FLIGHTS["FL9"] = ["airborne", "landed, stitching images", "report ready: weed cover 18%"]
    return "flight FL9: preflight"


@tool
def flight_check(flight_id: str):
    """Latest on a flight."""
    steps = FLIGHTS[flight_id]
    return steps.pop(0) if len(steps) > 1 else steps[0]


def fields():
    return [line.split(" | ") for line in fields_list().splitlines()]


@task("fan-out", "Been a dry week. Get water on any field where the soil's under 20 percent.")
def water():
    for field_id, *_ in fields():
        if int(probe_read(field_id)["moisture_pct"]) < 20:
            irrigation_start(field_id)


@task("filter", "Put the cows that never had their jab down for the vet, but not pregnant ones.")
def jabs():
    for tag, cow in herd_list().items():
        if cow["vaccinated"] is None and not cow["in_calf"]:
            vet_book(tag)


@task(
    "filter",
    "Buyer wants cows over 600 kilos that aren't expecting. Give me only the names that fit.",
    says=["Juniper", "Sorrel"],
    never=["Clover", "Maple", "Bramble"],
)
def for_sale():
    cows = herd_list().values()
    return ", ".join(cow["name"] for cow in cows if cow["kg"] > 600 and not cow["in_calf"])


@task("sum", "Doing the subsidy form. How many hectares of barley have we got in?", says=[25.3])
def barley():
    return round(sum(float(ha.split()[0]) for _, _, crop, ha in fields() if crop == "barley"), 1)


@task("polling", "Send the drone over F4, wait for it, and tell me how weedy it is.", says=[18])
def weeds():
    drone_launch("F4")
    while "ready" not in (state := flight_check("FL9")):
        pass
    return state


@task("condition", "Water F3 only if it's dropped below 20%. What's it reading anyway?", says=[22])
def top_bank():
    moisture = int(probe_read("F3")["moisture_pct"])
    if moisture < 20:
        irrigation_start("F3")
    return moisture


@task("chain", "What's the email of the rep we get the licks from?", says=["rthorne@example.org"])
def rep_email():
    supplier = directory_get(one(stock_list(), item="mineral lick")["supplier"])
    return directory_get(supplier["rep_id"])
