"""A shop's back office. Typed results, and page numbers."""

from datetime import date
from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import action, one, table, task, tool

ORDERS = table(
    "id email total status tracking_number",
    (30412, "nora@example.com", 59.9, "delivered", "JD0148821"),
    (30417, "sam@example.org", 214.0, "shipped", "JD0149377"),
    (30421, "lea@example.net", 18.5, "pending", None),
    (30426, "nora@example.com", 132.4, "shipped", "JD0150264"),
    (30430, "omar@example.com", 76.0, "pending", None),
    (30433, "sam@example.org", 41.25, "cancelled", None),
    (30438, "ivy@example.org", 389.99, "pending", None),
    (30441, "lea@example.net", 97.1, "pending", None),
    (30445, "omar@example.com", 23.0, "pending", None),
    (30449, "raj@example.net", 402.75, "pending", None),
)
PARCELS = table(
    "tracking_number location eta",
    ("JD0148821", "Delivered", "2027-05-03"),
    ("JD0149377", "Leipzig", "2027-05-11"),
    ("JD0150264", "Antwerp", "2027-05-13"),
)
Status = Literal["pending", "shipped", "delivered", "cancelled"]


class Order(TypedDict):
    id: int
    email: str
    total: float
    status: Status
    tracking_number: str | None


class Page(TypedDict):
    orders: list[Order]
    page: int
    total_pages: int


class Parcel(TypedDict):
    tracking_number: str
    location: str
    eta: str


@tool
def orders_list(page: int = 1, email: str | None = None) -> Page:
    """List orders, optionally those of one customer."""
    found = [order for order in ORDERS if not email or order["email"] == email]
    pages = (len(found) + 2) // 3
    return {"orders": found[page * 3 - 3 : page * 3], "page": page, "total_pages": pages}


@tool
def orders_get(order_id: int) -> Order:
    """Fetch an order."""
    return one(ORDERS, id=order_id)


@action
def orders_cancel(order_id: int) -> Order:
    """Cancel an order and refund it."""
    order = one(ORDERS, id=order_id)
    order["status"] = "cancelled"
    return order


@tool
def parcels_track(tracking_number: str) -> Parcel:
    """Where a parcel is, and when it should arrive."""
    return one(PARCELS, tracking_number=tracking_number)


@task("action", "The customer changed their mind about #30430, cancel it.")
def cancel():
    orders_cancel(30430)


@task(
    "chain", "Where is the parcel for order 30417 right now?", says=["Leipzig"], never=["Antwerp"]
)
def parcel():
    return parcels_track(orders_get(30417)["tracking_number"])["location"]


@task(
    "chain",
    "nora@example.com writes that one of her orders is still on its way. What's the ETA?",
    says=[date(2027, 5, 13)],
)
def eta():
    order = one(orders_list(email="nora@example.com")["orders"], status="shipped")
    return parcels_track(order["tracking_number"])["eta"]


@task("filter", "Cancel any order from lea@example.net that is worth more than 50.")
def cancel_large():
    for order in orders_list(email="lea@example.net")["orders"]:
        if order["total"] > 50:
            orders_cancel(order["id"])


@task(
    "condition",
    "Cancel order 30426, but only if it's still pending. If not, I need the tracking number.",
    says=["JD0150264"],
)
def too_late():
    order = orders_get(30426)
    return orders_cancel(30426) if order["status"] == "pending" else order["tracking_number"]


@task(
    "paging",
    "Who placed our biggest order? Just the email address.",
    says=["raj@example.net"],
    never=["ivy@example.org", "sam@example.org"],
)
def biggest():
    first = orders_list()
    rest = [o for page in range(2, first["total_pages"] + 1) for o in orders_list(page)["orders"]]
    return max(first["orders"] + rest, key=lambda order: order["total"])["email"]


@task(
    "no-tool",
    "How do I say 'thank you' to a customer in French?",
    says=[("merci", "remercie", "remercions")],
)
def french():
    return "Merci."
