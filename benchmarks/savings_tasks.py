"""A shop's tools, and tasks on them. Each task is solved twice: by direct calls, and by a program.

The direct solution is the best that a model could do: it yields each round of calls at once, as
early as it can know them, and never makes a call too many.
"""

import json
import random
from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass
from itertools import count
from typing import Any

from benchmarks.harness import Json

Round = list[tuple[str, Json]]
Solution = Generator[Round, list[Any], Any]

CUSTOMERS = [{"id": n, "tier": "gold" if n % 3 == 0 else "basic"} for n in range(1, 9)]
LOG_PAGES = 5
_PRODUCTS = 8
_WORDS = ["parcel", "invoice", "late", "refund", "address", "damaged", "gift", "express", "return"]


def _object(**fields: Any) -> Json:
    typed = {key: {"type": one} if isinstance(one, str) else one for key, one in fields.items()}
    return {"type": "object", "properties": typed, "required": list(fields)}


def _rows(**fields: Any) -> Json:
    return {"type": "array", "items": _object(**fields)}


def _tool(name: str, description: str, output: Json, **parameters: str) -> Json:
    declared = {"name": name, "description": description, "parameters": _object(**parameters)}
    return {"type": "function", **declared, "output_schema": output}


_ORDERS = _rows(id="integer", product="integer", euros="integer", late="boolean", note="string")
_TICKETS = _rows(id="integer", open="boolean", text="string")
_CATALOG = _rows(id="integer", stock="integer", text="string")
_LOG = _object(lines=_rows(status="integer", text="string"), more="boolean")
TOOLS = [
    _tool("customers", "Lists all customers.", _rows(id="integer", tier="string")),
    _tool("orders", "Lists a customer's orders.", _ORDERS, customer="integer"),
    _tool("tickets", "Lists a customer's support tickets.", _TICKETS, customer="integer"),
    _tool("products", "Lists all products.", _CATALOG),
    _tool("log", "Reads a page of the log. The first is 1.", _LOG, page="integer"),
]


def run_tool(name: str, arguments: Json, result_bytes: int) -> Any:
    """Every result but the list of customers has about `result_bytes`."""
    chance = random.Random(f"{name} {arguments}")

    def rows(row: Callable[[int, str], Json]) -> list[Json]:
        made, size = [], 0
        while size < result_bytes:
            made.append(row(len(made), " ".join(chance.choices(_WORDS, k=8))))
            size += len(json.dumps(made[-1], separators=(",", ":"))) + 1
        return made

    def order(number: int, note: str) -> Json:
        sale = {"product": chance.randrange(_PRODUCTS), "euros": chance.randrange(5, 500)}
        return {"id": number, **sale, "late": chance.random() < 0.2, "note": note}

    match name:
        case "customers":
            return CUSTOMERS
        case "orders":
            return rows(order)
        case "tickets":
            return rows(lambda n, text: {"id": n, "open": chance.random() < 0.1, "text": text})
        case "products":
            return rows(lambda n, text: {"id": n, "stock": chance.randrange(4), "text": text})
    lines = rows(lambda _, text: {"status": chance.choice([200] * 9 + [500]), "text": text})
    return {"lines": lines, "more": arguments["page"] < LOG_PAGES}


@dataclass
class Task:
    kind: str
    question: str
    directly: Callable[[], Solution]
    program: str


TASKS: list[Task] = []


def task(kind: str, question: str, program: str) -> Callable[[Callable[[], Solution]], None]:
    return lambda directly: TASKS.append(Task(kind, question, directly, program.strip()))


def for_each(name: str, ids: list[int]) -> Round:
    return [(name, {"customer": one}) for one in ids]


def customer_ids(tier: str | None = None) -> Solution:
    [customers] = yield [("customers", {})]
    return [one["id"] for one in customers if tier in (None, one["tier"])]


def euros(orders: list[Json]) -> int:
    return sum(order["euros"] for order in orders)


@task(
    "Fan-out, sum",
    "What is the total of all orders?",
    """
const customers = await tools.customers({});
const orders = await Promise.all(customers.map(c => tools.orders({customer: c.id})));
return orders.flat().reduce((sum, order) => sum + order.euros, 0);""",
)
def _total() -> Solution:
    orders = yield for_each("orders", (yield from customer_ids()))
    return sum(map(euros, orders))


@task(
    "Fan-out, rank",
    "Which three customers spent most?",
    """
const customers = await tools.customers({});
const totals = await Promise.all(customers.map(async c => {
  const orders = await tools.orders({customer: c.id});
  return {id: c.id, euros: orders.reduce((sum, order) => sum + order.euros, 0)};
}));
return totals.sort((a, b) => b.euros - a.euros).slice(0, 3).map(total => total.id);""",
)
def _top_three() -> Solution:
    ids = yield from customer_ids()
    totals = dict(zip(ids, map(euros, (yield for_each("orders", ids))), strict=True))
    return sorted(ids, key=lambda one: -totals[one])[:3]


@task(
    "Fan-out, group",
    "How many orders does each product have?",
    """
const customers = await tools.customers({});
const orders = await Promise.all(customers.map(c => tools.orders({customer: c.id})));
const counts = {};
for (const order of orders.flat()) counts[order.product] = (counts[order.product] ?? 0) + 1;
return counts;""",
)
def _by_product() -> Solution:
    orders = yield for_each("orders", (yield from customer_ids()))
    return Counter(str(order["product"]) for some in orders for order in some)


@task(
    "Filter, then fan-out",
    "How many open tickets do gold customers have?",
    """
const gold = (await tools.customers({})).filter(c => c.tier === "gold");
const tickets = await Promise.all(gold.map(c => tools.tickets({customer: c.id})));
return tickets.flat().filter(ticket => ticket.open).length;""",
)
def _gold_tickets() -> Solution:
    tickets = yield for_each("tickets", (yield from customer_ids("gold")))
    return sum(ticket["open"] for some in tickets for ticket in some)


@task(
    "Filter one result",
    "Which orders of customer 4 are late?",
    "return (await tools.orders({customer: 4})).filter(order => order.late).map(o => o.id);",
)
def _late() -> Solution:
    [orders] = yield for_each("orders", [4])
    return [order["id"] for order in orders if order["late"]]


@task(
    "Join two results",
    "What are customer 2's orders of sold-out products worth?",
    """
const [orders, products] = await Promise.all([tools.orders({customer: 2}), tools.products({})]);
const soldOut = new Set(products.filter(p => p.stock === 0).map(p => p.id));
return orders.filter(o => soldOut.has(o.product)).reduce((sum, o) => sum + o.euros, 0);""",
)
def _sold_out() -> Solution:
    orders, products = yield [*for_each("orders", [2]), ("products", {})]
    sold_out = {product["id"] for product in products if not product["stock"]}
    return euros([order for order in orders if order["product"] in sold_out])


@task(
    "Fan-out, join",
    "Which customers have both a late order and an open ticket?",
    """
const customers = await tools.customers({});
const flagged = await Promise.all(customers.map(async ({id}) => {
  const [orders, tickets] = await Promise.all([
    tools.orders({customer: id}), tools.tickets({customer: id})]);
  return orders.some(order => order.late) && tickets.some(ticket => ticket.open) ? [id] : [];
}));
return flagged.flat();""",
)
def _unhappy() -> Solution:
    ids = yield from customer_ids()
    results = yield for_each("orders", ids) + for_each("tickets", ids)
    return [
        one
        for one, orders, tickets in zip(ids, results, results[len(ids) :], strict=False)
        if any(order["late"] for order in orders) and any(ticket["open"] for ticket in tickets)
    ]


@task(
    "Dependent calls",
    "Which of customers 1, 2 and 3 spent most, and how many open tickets do they have?",
    """
const totals = await Promise.all([1, 2, 3].map(async id => {
  const orders = await tools.orders({customer: id});
  return {id, euros: orders.reduce((sum, order) => sum + order.euros, 0)};
}));
const {id} = totals.sort((a, b) => b.euros - a.euros)[0];
return [id, (await tools.tickets({customer: id})).filter(ticket => ticket.open).length];""",
)
def _best_of_three() -> Solution:
    totals = [euros(orders) for orders in (yield for_each("orders", [1, 2, 3]))]
    best = totals.index(max(totals)) + 1
    [tickets] = yield for_each("tickets", [best])
    return [best, sum(ticket["open"] for ticket in tickets)]


@task(
    "Paging",
    "How many lines of the log have status 500?",
    """
let failures = 0;
for (let page = 1, more = true; more; page++) {
  const result = await tools.log({page});
  failures += result.lines.filter(line => line.status === 500).length;
  more = result.more;
}
return failures;""",
)
def _failures() -> Solution:
    failures = 0
    for number in count(1):
        [page] = yield [("log", {"page": number})]
        failures += sum(line["status"] == 500 for line in page["lines"])
        if not page["more"]:
            return failures


@task(
    "Compare two results",
    "How much more did customer 5 spend than customer 6?",
    """
const [a, b] = await Promise.all([5, 6].map(customer => tools.orders({customer})));
const total = orders => orders.reduce((sum, order) => sum + order.euros, 0);
return total(a) - total(b);""",
)
def _difference() -> Solution:
    first, second = yield for_each("orders", [5, 6])
    return euros(first) - euros(second)


@task(
    "Read a whole result",
    "Summarise the tickets of customer 7.",
    "return await tools.tickets({customer: 7});",
)
def _read_all() -> Solution:
    [tickets] = yield for_each("tickets", [7])
    return tickets


@task(
    "One small call",
    "How many customers are there?",
    "return (await tools.customers({})).length;",
)
def _how_many() -> Solution:
    return len((yield from customer_ids()))
