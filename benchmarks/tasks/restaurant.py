"""A bistro's till and reservation book."""

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

MENU = table(
    "plu name price left",
    (101, "Onion soup", "8.50", 14),
    (104, "Beet salad", "9.75", 6),
    (210, "Steak frites", "27.00", 9),
    (213, "Sea bass", "24.50", 0),
    (216, "Mushroom risotto", "19.25", 11),
    (219, "Roast chicken", "21.00", 4),
    (302, "Lemon tart", "7.80", 5),
    (305, "Chocolate mousse", "8.20", 12),
)
CHECKS = {
    4: {"check": "C5531", "server": "Amelie", "total": "62.50"},
    7: {"check": "C5538", "server": "Bruno", "total": "118.25"},
    12: {"check": "C5540", "server": "Amelie", "total": "45.30"},
}
BOOK = table(
    "code time name covers",
    ("R41", "18:00", "Haddad", 2),
    ("R47", "18:30", "Moreau", 4),
    ("R52", "19:00", "Kimura", 6),
    ("R44", "19:15", "Osei", 2),
    ("R58", "19:45", "Petrov", 3),
    ("R63", "20:00", "Gallagher", 5),
    ("R49", "20:30", "Ferreira", 7),
)


@tool
def getMenu():
    """Dishes with their PLU, price and portions left."""
    return "\n".join("PLU {plu} | {name} | ${price} | {left} left".format_map(m) for m in MENU)


@tool
def getOpenCheck(tableNo: int):
    """The open check of a table."""
    if tableNo not in CHECKS:
        return {"success": False, "error": "no open check on that table"}
    return {"success": True, "payload": CHECKS[tableNo]}


@action
def addToCheck(checkId: str, plu: int, qty: int = 1):
    """Order a dish on a check."""
    if checkId not in [c["check"] for c in CHECKS.values()]:
        return {"success": False, "error": "unknown checkId"}
    dish = one(MENU, plu=plu)
    if dish["left"] < qty:
        return {"success": False, "error": "sold out"}
    return {"success": True, "payload": f"{qty} x {dish['name']} sent to kitchen"}


@tool
def getReservations(page: int = 1):
    """Tonight's reservations by time, four to a page."""
    return {"page": page, "totalPages": 2, "rows": BOOK[(page - 1) * 4 : page * 4]}


@action
def cancelReservation(code: str):
    """Cancel a reservation."""
    one(BOOK, code=code)
    return {"success": True}


@action
def createReservation(name: str, time: str, covers: int):
    """Reserve a table tonight. Time as HH:MM, 24h."""
    if not name.strip() or len(time) != 5 or covers < 1:
        return {"success": False, "error": "name, time (HH:MM) and covers are required"}
    return {"success": True, "payload": {"code": "R66"}}


def dish_named(name):
    rows = [line.split(" | ") for line in getMenu().splitlines()]
    plu, _, _, left = next(row for row in rows if row[1] == name)
    return int(plu.split()[1]), int(left.split()[0])


def tonight():
    return getReservations(1)["rows"] + getReservations(2)["rows"]


@task("action", "Put down a table for 4 tonight at 8:45pm, name is Novak")
def reserve():
    createReservation("Novak", "20:45", 4)


@task("chain", "2 lemon tarts for table 7 please")
def dessert():
    addToCheck(getOpenCheck(7)["payload"]["check"], dish_named("Lemon tart")[0], 2)


@task("condition", "Table 4 wants one sea bass. If we're out of it, they'll have the risotto.")
def second_choice():
    plu, left = dish_named("Sea bass")
    addToCheck(
        getOpenCheck(4)["payload"]["check"], plu if left else dish_named("Mushroom risotto")[0]
    )


@task("fan-out", "Tables 4 and 12 are paying together. What does that come to?", says=[107.8])
def joint_bill():
    return round(sum(float(getOpenCheck(n)["payload"]["total"]) for n in (4, 12)), 2)


@task("paging", "Gallagher just phoned, they can't make it tonight. Cancel their booking.")
def cancel():
    cancelReservation(one(tonight(), name="Gallagher")["code"])


@task(
    "paging", "What name is our biggest party tonight under?", says=["Ferreira"], never=["Haddad"]
)
def biggest_party():
    return max(tonight(), key=lambda row: row["covers"])["name"]


@task(
    "two-part",
    "Who's serving table 7? And how many roast chickens have we got left?",
    says=["Bruno", 4],
)
def server_and_stock():
    return f"{getOpenCheck(7)['payload']['server']}, and {dish_named('Roast chicken')[1]} left"


@task("missing", "Add an onion soup to their check.", says=[ASKS])
def which_table():
    return "For which table?"
