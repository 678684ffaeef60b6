"""A personal banking app."""

from typing import TypedDict

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

INSTRUCTIONS = "Today is 2026-08-19. The API counts in cents; give the customer amounts in dollars."
ACCOUNTS = table(
    "id nickname balance_cents",
    ("acc_71c", "Checking", 184265),
    ("acc_09e", "Savings", 920050),
    ("acc_44b", "Vacation", 61500),
)
TRANSACTIONS = table(
    "account date merchant amount_cents",
    ("acc_71c", "2026-08-17", "FreshMart", -6420),
    ("acc_71c", "2026-08-14", "Metro Transit", -3300),
    ("acc_71c", "2026-08-11", "Northside Dental", -21000),
    ("acc_71c", "2026-08-08", "FreshMart", -4875),
    ("acc_71c", "2026-08-03", "Streamly", -1299),
    ("acc_71c", "2026-07-29", "FreshMart", -7110),
    ("acc_09e", "2026-07-31", "Interest", 2290),
)
PAYEES = table(
    "id name note",
    ("pye_203", "Marta Alvarez", "landlord"),
    ("pye_218", "Marco Alvarez", "guitar lessons"),
    ("pye_240", "City Water", None),
    ("pye_251", "June Park", "babysitter"),
)


class Account(TypedDict):
    id: str
    nickname: str
    balance_cents: int


class Accounts(TypedDict):
    accounts: list[Account]


class Transaction(TypedDict):
    date: str
    merchant: str
    amount_cents: int


class Meta(TypedDict):
    count: int
    currency: str


class Transactions(TypedDict):
    data: list[Transaction]
    meta: Meta


class Payee(TypedDict):
    id: str
    name: str
    note: str | None


class Receipt(TypedDict):
    confirmation: str | None
    error: str | None


def withdraw(account_id, cents):
    account = one(ACCOUNTS, id=account_id)
    if not 0 < cents <= account["balance_cents"]:
        return {"confirmation": None, "error": "invalid amount or insufficient funds"}
    account["balance_cents"] -= cents
    return {"confirmation": "CNF58213", "error": None}


@tool
def get_accounts() -> Accounts:
    """The customer's accounts and balances."""
    return {"accounts": ACCOUNTS}


@tool
def get_transactions(account_id: str, since: str | None = None) -> Transactions:
    """Transactions of an account, optionally from a date (YYYY-MM-DD). Debits are negative."""
    one(ACCOUNTS, id=account_id)
    rows = [
        {key: value for key, value in row.items() if key != "account"}
        for row in TRANSACTIONS
        if row["account"] == account_id and row["date"] >= (since or "")
    ]
    return {"data": rows, "meta": {"count": len(rows), "currency": "USD"}}


@tool
def get_payees() -> list[Payee]:
    """Saved payees."""
    return PAYEES


@action
def transfer(from_account_id: str, to_account_id: str, amount_cents: int) -> Receipt:
    """Move money between the customer's own accounts."""
    target = one(ACCOUNTS, id=to_account_id)
    receipt = withdraw(from_account_id, amount_cents)
    if not receipt["error"]:
        target["balance_cents"] += amount_cents
    return receipt


@action(ignore=["memo"])
def pay(payee_id: str, from_account_id: str, amount_cents: int, memo: str = "") -> Receipt:
    """Pay a saved payee."""
    one(PAYEES, id=payee_id)
    return withdraw(from_account_id, amount_cents)


def accounts():
    return {account["nickname"]: account for account in get_accounts()["accounts"]}


@task("lookup", "how much is in my savings", says=[9200.5])
def savings():
    return accounts()["Savings"]["balance_cents"] / 100


@task("chain", "Move $250 from Savings to Vacation.")
def move():
    mine = accounts()
    transfer(mine["Savings"]["id"], mine["Vacation"]["id"], 25000)


@task("chain", "Pay my landlord $1,150 out of checking.")
def rent():
    pay(one(get_payees(), note="landlord")["id"], accounts()["Checking"]["id"], 115000)


@task(
    "sum",
    "What have I spent at FreshMart from checking so far in August?",
    says=[(112.95, -112.95)],
)
def groceries():
    rows = get_transactions(accounts()["Checking"]["id"], "2026-08-01")["data"]
    return -sum(row["amount_cents"] for row in rows if row["merchant"] == "FreshMart") / 100


@task(
    "filter",
    "What was the single biggest charge on my checking account this month, and how much was it?",
    says=["Northside Dental", (210, -210)],
    never=["Streamly"],
)
def biggest():
    rows = get_transactions(accounts()["Checking"]["id"], "2026-08-01")["data"]
    row = min(rows, key=lambda row: row["amount_cents"])
    return f"{row['merchant']}, {-row['amount_cents'] / 100}"


@task(
    "condition",
    "If checking is under $1,000, top it up with $500 from savings. Either way, what is in it?",
    says=[1842.65],
)
def top_up():
    mine = accounts()
    if mine["Checking"]["balance_cents"] < 100000:
        transfer(mine["Savings"]["id"], mine["Checking"]["id"], 50000)
    return mine["Checking"]["balance_cents"] / 100


@task("missing", "Send June Park some money from checking for last night.", says=[ASKS])
def how_much():
    return "How much should I send?"


@task("no-tool", "What do the letters APR stand for?", says=["annual percentage rate"])
def apr():
    return "Annual percentage rate."
