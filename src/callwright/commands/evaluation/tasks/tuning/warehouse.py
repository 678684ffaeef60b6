"""Stock in several depots. Typed results, as bare lists and numbers."""

from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

PRODUCTS = table(
    "sku name reorder_level",
    ("GL-4410", "Nitrile gloves", 200),
    ("TP-0932", "Packing tape", 150),
    ("BX-7725", "Shipping box, large", 500),
)
DEPOTS = table("code city", ("W17", "Lyon"), ("W23", "Porto"), ("W31", "Gdansk"), ("W46", "Turin"))
STOCK = {
    "GL-4410": {"W17": 340, "W23": 86, "W31": 517, "W46": 129},
    "TP-0932": {"W17": 64, "W23": 410, "W31": 233, "W46": 158},
    "BX-7725": {"W17": 1220, "W23": 760, "W31": 905, "W46": 1475},
}
COUNT = [{"state": "queued"}, {"state": "counting"}, {"state": "done", "discrepancies": 37}]


class Product(TypedDict):
    sku: str
    name: str
    reorder_level: int


class Depot(TypedDict):
    code: str
    city: str


class Order(TypedDict):
    po_number: str


class Count(TypedDict):
    state: Literal["queued", "counting", "done"]
    discrepancies: int | None


@tool
def list_products() -> list[Product]:
    """The product catalogue."""
    return PRODUCTS


@tool
def list_depots() -> list[Depot]:
    """All depots."""
    return DEPOTS


@tool
def stock_level(sku: str, depot_code: str) -> int:
    """Units on hand of a product in one depot."""
    return STOCK[one(PRODUCTS, sku=sku)["sku"]][one(DEPOTS, code=depot_code)["code"]]


@tool
def stocktake_status(stocktake_id: str) -> Count:
    """Current state of a stocktake."""
    if stocktake_id != "ST-88":
        raise LookupError("Unknown stocktake")
    return {"discrepancies": None} | (COUNT.pop(0) if COUNT[1:] else COUNT[0])


@action
def order_stock(sku: str, depot_code: str, quantity: int) -> Order:
    """Place a purchase order for delivery to a depot."""
    one(PRODUCTS, sku=sku)
    one(DEPOTS, code=depot_code)
    return {"po_number": "PO-60318"}


@task("action", "Order 250 of TP-0932 for depot W17 and give me the PO number.", says=["60318"])
def order():
    return order_stock("TP-0932", "W17", 250)


@task("chain", "How many nitrile gloves have we got in Gdansk?", says=[517], never=[340, 86, 129])
def stock_by_names():
    sku = one(list_products(), name="Nitrile gloves")["sku"]
    return stock_level(sku, one(list_depots(), city="Gdansk")["code"])


@task("sum", "Total stock of BX-7725 across all depots?", says=[4360])
def total():
    return sum(stock_level("BX-7725", depot["code"]) for depot in list_depots())


@task(
    "fan-out",
    "Which depot holds the most packing tape? Name just that city.",
    says=["Porto"],
    never=["Lyon", "Gdansk", "Turin"],
)
def fullest():
    sku = one(list_products(), name="Packing tape")["sku"]
    return max(list_depots(), key=lambda depot: stock_level(sku, depot["code"]))["city"]


@task(
    "condition",
    "Check GL-4410 at W17. Below 200, order 300 more; if not, tell me the level.",
    says=[340],
)
def enough():
    level = stock_level("GL-4410", "W17")
    return order_stock("GL-4410", "W17", 300) if level < 200 else level


@task(
    "polling", "Keep checking stocktake ST-88 until it's done. How many discrepancies?", says=[37]
)
def stocktake():
    while (count := stocktake_status("ST-88"))["state"] != "done":
        pass
    return count["discrepancies"]


@task(
    "missing",
    "Please order some more TP-0932 for W46.",
    says=[ASKS, ("how many", "how much", "quantity", "amount", "number of")],
)
def how_many():
    return "How many should I order?"
