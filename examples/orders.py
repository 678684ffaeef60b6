"""One program lists orders and tracks each. The model sees only what the program returns."""

from dataclasses import dataclass
from typing import Literal

from callwright import run, tool


@dataclass
class Order:
    order_id: int
    product: str


@dataclass
class Shipment:
    status: Literal["delivered", "in_transit", "delayed"]
    carrier: str


PRODUCTS = ["kettle", "lamp", "rug", "chair", "mirror", "clock", "vase", "desk"]
ORDERS = {"c_204": [Order(7100 + number, name) for number, name in enumerate(PRODUCTS)]}
UNDELIVERED = {7102: "delayed", 7105: "delayed", 7107: "in_transit"}


@tool(allowed_callers=["programmatic"])
def list_orders(customer_id: str) -> list[Order]:
    """List the orders of a customer."""
    return ORDERS[customer_id]


@tool(allowed_callers=["programmatic"])
def get_shipment(order_id: int) -> Shipment:
    """Get the shipment of an order."""
    return Shipment(UNDELIVERED.get(order_id, "delivered"), "post")


result = run("Which orders of customer c_204 are delayed?", tools=[list_orders, get_shipment])
for item in result.items:
    if item.get("type") == "program":
        print(item["code"], end="\n\n")
print(result)
