"""Insurance claims. Typed results, and page numbers."""

from typing import Literal, TypedDict

from callwright.commands.evaluation.tasks import action, one, table, task, tool

CLAIMS = table(
    "id policy amount state assessor_id",
    (7702, "HM-5531", 1480.0, "settled", "as_14"),
    (7709, "MT-2087", 3925.5, "assessing", "as_29"),
    (7715, "TR-9146", 240.0, "new", None),
    (7721, "HM-5531", 860.75, "assessing", "as_36"),
    (7728, "MT-6610", 5200.0, "new", None),
    (7734, "MT-2087", 310.0, "declined", "as_14"),
    (7740, "HM-7302", 12750.0, "new", None),
    (7746, "TR-9146", 1130.2, "new", None),
    (7753, "MT-6610", 95.0, "new", None),
    (7759, "HM-4478", 14300.0, "new", None),
)
ASSESSORS = table(
    "id name extension",
    ("as_14", "Colm Brady", 4418),
    ("as_29", "Farah Siddiqui", 4562),
    ("as_36", "Erik Nyman", 4907),
)
State = Literal["new", "assessing", "settled", "declined"]


class Claim(TypedDict):
    id: int
    policy: str
    amount: float
    state: State
    assessor_id: str | None


class Page(TypedDict):
    claims: list[Claim]
    page: int
    last_page: int


class Assessor(TypedDict):
    id: str
    name: str
    extension: int


@tool
def claims_search(policy: str | None = None, page: int = 1) -> Page:
    """List claims, optionally on one policy."""
    found = [claim for claim in CLAIMS if not policy or claim["policy"] == policy]
    last = (len(found) + 2) // 3
    return {"claims": found[page * 3 - 3 : page * 3], "page": page, "last_page": last}


@tool
def claims_show(claim_id: int) -> Claim:
    """Show a claim."""
    return one(CLAIMS, id=claim_id)


@action
def claims_settle(claim_id: int) -> Claim:
    """Pay out a claim in full."""
    claim = one(CLAIMS, id=claim_id)
    claim["state"] = "settled"
    return claim


@tool
def assessors_show(assessor_id: str) -> Assessor:
    """An assessor's contact details."""
    return one(ASSESSORS, id=assessor_id)


@task("action", "Claim 7753 is fine, go ahead and pay it out.")
def settle():
    claims_settle(7753)


@task(
    "chain",
    "What's the name of the assessor on claim 7709?",
    says=["Farah"],
    never=["Colm", "Erik"],
)
def assessor():
    return assessors_show(claims_show(7709)["assessor_id"])["name"]


@task(
    "chain",
    "One claim on policy HM-5531 is still being assessed. What's its assessor's extension?",
    says=[4907],
    never=[4418],
)
def extension():
    claim = one(claims_search("HM-5531")["claims"], state="assessing")
    return assessors_show(claim["assessor_id"])["extension"]


@task("filter", "Settle the claims on policy TR-9146 that are under 500.")
def settle_small():
    for claim in claims_search("TR-9146")["claims"]:
        if claim["amount"] < 500:
            claims_settle(claim["id"])


@task(
    "condition",
    "Pay out 7728 as long as it's 2,000 or less. If it's more, give me the policy number instead.",
    says=["MT-6610"],
)
def too_large():
    claim = claims_show(7728)
    return claims_settle(7728) if claim["amount"] <= 2000 else claim["policy"]


@task(
    "paging",
    "Which policy has the single highest claim of all? Reply with that policy only.",
    says=["HM-4478"],
    never=["HM-7302", "MT-6610", "MT-2087"],
)
def highest():
    first = claims_search()
    rest = [c for n in range(2, first["last_page"] + 1) for c in claims_search(page=n)["claims"]]
    return max(first["claims"] + rest, key=lambda claim: claim["amount"])["policy"]


@task("no-tool", "A caller from Oslo asked: which country is that in, again?", says=["Norway"])
def country():
    return "Norway."
