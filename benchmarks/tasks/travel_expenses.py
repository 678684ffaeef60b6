"""Company travel expenses: snake_case, with output schemas."""

from typing import TypedDict

from callwright.commands.evaluation.tasks import action, one, table, task, tool

INSTRUCTIONS = "You help a finance manager with travel expenses. Amounts are in euros."
REPORTS = table(
    "id owner trip total receipts_complete",
    ("ER-311", "Noor", "Lisbon", "842.10", True),
    ("ER-314", "Tomas", "Oslo", "1290.00", False),
    ("ER-318", "Ines", "Ghent", "96.40", True),
    ("ER-322", "Kofi", "Turin", "1034.75", True),
    ("ER-327", "Wen", "Graz", "415.00", False),
)
CHARGES = table(
    "id category amount report",
    ("c41", "ground_transport", "38.50", "ER-311"),
    ("c42", "lodging", "412.00", "ER-311"),
    ("c43", "meals", "64.20", None),
    ("c44", "ground_transport", "112.90", "ER-322"),
    ("c45", "meals", "18.75", "ER-318"),
    ("c46", "lodging", "289.00", None),
    ("c47", "meals", "47.30", None),
)
RATES = {"Lisbon": 58, "Oslo": 94, "Ghent": 71, "Turin": 66, "Graz": 62}
EXPORTS = {}


class Queue(TypedDict):
    ids: list[str]


class Report(TypedDict):
    id: str
    owner: str
    trip: str
    total: str
    receipts_complete: bool


class Charge(TypedDict):
    id: str
    category: str
    amount: str
    report: str | None


class Charges(TypedDict):
    items: list[Charge]
    next: str | None


class Export(TypedDict):
    export_id: str
    done: bool
    url: str | None


@tool
def list_pending_reports() -> Queue:
    """Reports awaiting approval."""
    return {"ids": [row["id"] for row in REPORTS]}


@tool
def get_report(report_id: str) -> Report:
    """One expense report."""
    return one(REPORTS, id=report_id)


@tool
def list_card_charges() -> Charges:
    """This month's company card charges."""
    return {"items": CHARGES, "next": None}


@tool
def get_per_diem(city: str) -> dict[str, int]:
    """Daily allowance."""
    return {"eur_per_day": RATES[city.title()]}


@action
def approve_report(report_id: str) -> bool:
    """Approve a report."""
    return bool(one(REPORTS, id=report_id))


@action
def flag_charge(charge_id: str) -> bool:
    """Flag a charge for review."""
    return bool(one(CHARGES, id=charge_id))


@action
def start_export() -> Export:
    """Export this month's ledger."""
    EXPORTS["ex_7"] = 0
    return {"export_id": "ex_7", "done": False, "url": None}


@tool
def get_export(export_id: str) -> Export:
    """State of an export."""
    EXPORTS[export_id] += 1
    done = EXPORTS[export_id] >= 3
    url = "https://files.example.com/k93vq.csv" if done else None
    return {"export_id": export_id, "done": done, "url": url}


@task("fan-out", "Go through what's waiting on me and OK the ones that aren't missing receipts.")
def sign_off():
    for report_id in list_pending_reports()["ids"]:
        if get_report(report_id)["receipts_complete"]:
            approve_report(report_id)


@task(
    "fan-out",
    "Offsite will be Ghent, Turin, Graz or Oslo. Where's the daily allowance lowest, and how low?",
    says=["Graz", 62],
)
def offsite():
    cities = ["Ghent", "Turin", "Graz", "Oslo"]
    rate, city = min((get_per_diem(city)["eur_per_day"], city) for city in cities)
    return f"{city}, {rate}"


@task("filter", "Anything over 50 euros on the card that isn't on a report, flag it please.")
def loose_charges():
    for row in list_card_charges()["items"]:
        if row["report"] is None and float(row["amount"]) > 50:
            flag_charge(row["id"])


@task("sum", "how much went on food on the company card this month", says=[130.25])
def food():
    rows = list_card_charges()["items"]
    return round(sum(float(row["amount"]) for row in rows if row["category"] == "meals"), 2)


@task(
    "sum",
    "For my slide I need two card totals for the month: hotels, and taxis/trains.",
    says=[701, 151.4],
)
def slide():
    totals = {}
    for row in list_card_charges()["items"]:
        totals[row["category"]] = totals.get(row["category"], 0) + float(row["amount"])
    return f"Hotels {totals['lodging']:.2f} and transport {totals['ground_transport']:.2f}"


@task("polling", "The auditor wants this month's ledger. Get me a download link?", says=["k93vq"])
def ledger():
    job = start_export()
    while not job["done"]:
        job = get_export(job["export_id"])
    return job["url"]


@task("condition", "Kofi's nagging about ER-322. If it's below 1,200 just put it through.")
def nagging():
    if float(get_report("ER-322")["total"]) < 1200:
        approve_report("ER-322")
