"""A letting agent's old system. No result schemas, and mostly plain text."""

from datetime import date

from callwright.commands.evaluation.tasks import NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = "You are the office assistant at Northgate Lettings. Keep replies short."
TENANCIES = table(
    "code tenant flat ends",
    ("TN58Q", "Bianca Moretti", 12, "2028-01-31"),
    ("TN73F", "Samuel Adeyemi", 27, "2027-11-30"),
    ("TN91D", "Hana Novak", 34, "2028-04-30"),
)
LEDGERS = {
    "TN58Q": [("Rent", 1150.0), ("Water", 31.4), ("Heating", 88.15), ("Key copy", 14.5)],
    "TN73F": [("Rent", 940.0), ("Heating", 72.6)],
    "TN91D": [("Rent", 1325.0), ("Water", 27.8), ("Garage", 65.0)],
}
BOILERS = {12: "valid", 27: "expired", 34: "valid", 41: "expired", 42: "expired", 43: "valid"}


@tool
def lookup_tenant(name: str):
    """Find a tenancy by the tenant's name."""
    found = [row for row in TENANCIES if name.lower() in row["tenant"].lower()]
    line = "Tenancy {code} | {tenant} | flat {flat} | ends {ends}"
    return "\n".join(map(line.format_map, found)) or "(no rows)"


@tool
def monthly_statement(tenancy_code: str):
    """This month's charges for a tenancy, in pounds."""
    one(TENANCIES, code=tenancy_code)
    return [{"charge": charge, "gbp": gbp} for charge, gbp in LEDGERS[tenancy_code]]


@tool
def gas_certificate(flat: int):
    """Whether a flat's gas certificate is valid or expired."""
    return BOILERS.get(flat, "ERROR: unknown flat")


@action
def book_gas_check(flat: int):
    """Book the gas engineer for a flat."""
    if flat not in BOILERS:
        raise LookupError("unknown flat")
    return f"Engineer booked for flat {flat}."


@action
def order_keys(flat: int, copies: int):
    """Order spare keys for a flat."""
    if flat not in BOILERS:
        raise LookupError("unknown flat")
    return f"{copies} key(s) ordered."


def code_of(name):
    return lookup_tenant(name).split()[1]


def flat_of(name):
    return int(lookup_tenant(name).split("flat ")[1].split()[0])


@task("lookup", "When does Hana Novak's tenancy run out?", says=[date(2028, 4, 30)])
def end():
    return lookup_tenant("Hana Novak")


@task("chain", "Mrs Moretti needs two spare keys.")
def keys():
    order_keys(flat_of("Moretti"), 2)


@task("chain", "How much is Samuel Adeyemi paying for heating this month?", says=[72.6])
def heating():
    return one(monthly_statement(code_of("Samuel Adeyemi")), charge="Heating")["gbp"]


@task("sum", "What does Bianca Moretti's statement come to this month, all in?", says=[1284.05])
def statement():
    return sum(line["gbp"] for line in monthly_statement(code_of("Bianca Moretti")))


@task("fan-out", "Flats 41, 42 and 43: book the engineer wherever the gas certificate has run out.")
def renew_block():
    for flat in (41, 42, 43):
        if gas_certificate(flat) == "expired":
            book_gas_check(flat)


@task("condition", "Book a gas check at Mr Adeyemi's flat if its certificate is no longer valid.")
def renew_if_expired():
    flat = flat_of("Adeyemi")
    if gas_certificate(flat) == "expired":
        book_gas_check(flat)


@task("unknown", "Order one spare key for our tenant Viktor Lund.", says=[NOT_FOUND])
def unknown_tenant():
    lookup_tenant("Viktor Lund")
    return "Viktor Lund is not in our records."
