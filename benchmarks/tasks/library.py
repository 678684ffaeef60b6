"""A public library's circulation desk."""

from datetime import date, timedelta

from callwright.commands.evaluation.tasks import ASKS, NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = "Circulation desk, Eastfield Library. The date is 2026-10-14."
PATRONS = table(
    "card name branch",
    ("P-30418", "Lindqvist, Nora", "Eastfield"),
    ("P-30977", "Lindqvist, Oskar", "Harbour"),
    ("P-28851", "Adeyemi, Tunde", "Eastfield"),
    ("P-31206", "Castellano, Rosa", "Old Town"),
)
BOOKS = table(
    "bib title author shelf on_shelf",
    (7714, "The Salt Orchard", "Maren Holt", "FIC HOL", 0),
    (7790, "The Salt Orchard (audiobook)", "Maren Holt", "CD HOL", 2),
    (5128, "Bees for Beginners", "Ivo Prasad", "638.1 PRA", 3),
    (6035, "Winter Ferry", "Maren Holt", "FIC HOL", 1),
    (4402, "A Map of Small Rivers", "Edith Oyelaran", "551.48 OYE", 0),
)
LOANS = table(
    "card barcode title due fine",
    ("P-30418", "B88120", "Night Trains", "2026-10-20", "0.00"),
    ("P-30977", "B41775", "Knots at Sea", "2026-10-23", "0.00"),
    ("P-30977", "B60932", "The Glass Fox", "2026-10-29", "0.00"),
    ("P-28851", "B17054", "Roman Roads", "2026-10-02", "2.40"),
    ("P-28851", "B93318", "Sourdough at Home", "2026-10-27", "0.00"),
    ("P-28851", "B25561", "Chess Endings", "2026-09-25", "3.80"),
    ("P-28851", "B70246", "The Long Thaw", "2026-10-09", "1.00"),
    ("P-31206", "B52009", "Paper Birds", "2026-10-15", "0.00"),
    ("P-31206", "B36487", "Learning Welsh", "2026-11-03", "0.00"),
    ("P-31206", "B11893", "Cold Harbour", "2026-10-15", "0.00"),
)


def has_words(query, text):
    return all(word in text.lower() for word in query.lower().replace(",", " ").split())


@tool
def search_catalog(q: str):
    """Search the catalog by title or author."""
    hits = [b for b in BOOKS if has_words(q, f"{b['title']} by {b['author']}")]
    return {"numFound": len(hits), "docs": hits}


@tool
def patron_lookup(name: str):
    """Find patrons and their card numbers."""
    return [p for p in PATRONS if has_words(name, p["name"])]


@tool
def checkouts(card: str):
    """What a patron has out, as CSV. Fines are in dollars."""
    one(PATRONS, card=card)
    rows = ["{barcode},{title},{due},{fine}".format_map(x) for x in LOANS if x["card"] == card]
    return "\n".join(["barcode,title,due,fine", *rows])


@action
def renew(barcode: str):
    """Renew a checked-out item for three weeks."""
    loan = one(LOANS, barcode=barcode)
    loan["due"] = str(date.fromisoformat(loan["due"]) + timedelta(weeks=3))
    return f"Renewed. Now due {loan['due']}."


@action
def place_hold(card: str, bib: int):
    """Put a patron in the queue for a title."""
    one(PATRONS, card=card)
    one(BOOKS, bib=bib)
    return "Hold placed. Queue position: 4"


def loans_of(name):
    head, *rows = checkouts(patron_lookup(name)[0]["card"]).splitlines()
    return table(head.replace(",", " "), *(row.split(",") for row in rows))


@task("lookup", "what shelf is Bees for Beginners on", says=["638.1"])
def shelf():
    return search_catalog("Bees for Beginners")["docs"][0]["shelf"]


@task(
    "chain",
    "Oskar Lindqvist wants to keep The Glass Fox a bit longer. Renew it and give me the new date.",
    says=[date(2026, 11, 19)],
)
def renew_one():
    return renew(one(loans_of("Oskar Lindqvist"), title="The Glass Fox")["barcode"])


@task("chain", "Put a hold on The Salt Orchard for Rosa Castellano, the book and not the audio.")
def hold():
    book = one(search_catalog("The Salt Orchard")["docs"], title="The Salt Orchard")
    place_hold(patron_lookup("Rosa Castellano")[0]["card"], book["bib"])


@task("sum", "Tunde Adeyemi is here to pay his fines. What's the total?", says=[7.2])
def fines():
    return round(sum(float(loan["fine"]) for loan in loans_of("Tunde Adeyemi")), 2)


@task("filter", "Please renew whatever card P-31206 has due tomorrow.")
def renew_due():
    for row in checkouts("P-31206").splitlines():
        if "2026-10-15" in row:
            renew(row.split(",")[0])


@task(
    "condition",
    "If we have Winter Ferry in, tell me the shelf. If it's all out, place a hold for P-30418.",
    says=["FIC HOL"],
)
def hold_if_out():
    book = search_catalog("Winter Ferry")["docs"][0]
    return book["shelf"] if book["on_shelf"] else place_hold("P-30418", book["bib"])


@task("missing", "A patron would like a hold on A Map of Small Rivers.", says=[ASKS])
def whose_hold():
    return "What is the patron's name or card number?"


@task("unknown", "Which books does Felix Baumann have out?", says=[NOT_FOUND])
def unknown_patron():
    return patron_lookup("Felix Baumann") or "I found no patron of that name."
