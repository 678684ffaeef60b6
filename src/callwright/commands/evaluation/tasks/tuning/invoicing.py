"""Accounts receivable. Typed results, in wrapped lists."""

from datetime import date
from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = (
    "You help the accounts team of a print shop. Today is 2027-03-15. Amounts are in EUR."
)
CUSTOMERS = table(
    "id name city",
    ("cus_8Hq2", "Brandt Bakery", "Bremen"),
    ("cus_3Zt7", "Okafor Legal", "Leeds"),
    ("cus_5Lm9", "Tulip Travel", "Utrecht"),
)
INVOICES = table(
    "number customer_id amount due status",
    ("INV-2041", "cus_8Hq2", 412.5, "2027-02-10", "paid"),
    ("INV-2057", "cus_8Hq2", 1289.9, "2027-03-01", "open"),
    ("INV-2063", "cus_8Hq2", 347.25, "2027-03-09", "open"),
    ("INV-2078", "cus_8Hq2", 96.4, "2027-04-02", "open"),
    ("INV-2049", "cus_3Zt7", 2150.0, "2027-02-20", "paid"),
    ("INV-2071", "cus_3Zt7", 780.0, "2027-03-28", "open"),
    ("INV-2066", "cus_5Lm9", 534.8, "2027-03-05", "open"),
)


class Customer(TypedDict):
    id: str
    name: str
    city: str


class Invoice(TypedDict):
    number: str
    customer_id: str
    amount: float
    due: str
    status: Literal["open", "paid"]


class Customers(TypedDict):
    data: list[Customer]


class Invoices(TypedDict):
    data: list[Invoice]


class Sent(TypedDict):
    sent: bool


@tool
def search_customers(query: str) -> Customers:
    """Search customers by name."""
    return {"data": [c for c in CUSTOMERS if query.lower() in c["name"].lower()]}


@tool
def list_invoices(customer_id: str) -> Invoices:
    """All invoices of a customer."""
    one(CUSTOMERS, id=customer_id)
    return {"data": [i for i in INVOICES if i["customer_id"] == customer_id]}


@tool
def get_invoice(number: str) -> Invoice:
    """Retrieve an invoice."""
    return one(INVOICES, number=number)


@action
def send_reminder(number: str) -> Sent:
    """Email the customer a payment reminder for an invoice."""
    one(INVOICES, number=number)
    return {"sent": True}


def invoices_of(name):
    return list_invoices(search_customers(name)["data"][0]["id"])["data"]


@task("lookup", "When is INV-2071 due?", says=[date(2027, 3, 28)])
def due_date():
    return get_invoice("INV-2071")["due"]


@task("chain", "What's the number of the invoice we sent Tulip Travel?", says=["2066"])
def invoice_number():
    return invoices_of("Tulip Travel")[0]["number"]


@task("sum", "How much does Brandt Bakery still owe us in total?", says=[1733.55], never=[2146.05])
def balance():
    return sum(i["amount"] for i in invoices_of("Brandt Bakery") if i["status"] == "open")


@task("filter", "Send Brandt Bakery a reminder for every unpaid invoice that's past its due date.")
def remind_overdue():
    for invoice in invoices_of("Brandt Bakery"):
        if invoice["status"] == "open" and invoice["due"] < "2027-03-15":
            send_reminder(invoice["number"])


@task("condition", "If INV-2066 hasn't been paid yet, send a reminder.")
def remind_unpaid():
    if get_invoice("INV-2066")["status"] == "open":
        send_reminder("INV-2066")


@task(
    "condition",
    "Chase INV-2049 if it's still open. Otherwise just tell me its amount.",
    says=[2150],
)
def leave_paid():
    invoice = get_invoice("INV-2049")
    return send_reminder("INV-2049") if invoice["status"] == "open" else invoice["amount"]


@task("unknown", "List the open invoices of Halvorsen Marine.", says=[NOT_FOUND])
def unknown_customer():
    return search_customers("Halvorsen Marine")["data"] or "I found no such customer."
