"""A home insurance broker. Typed results: one deep document, and a job to start and wait for."""

from typing import NotRequired, TypedDict

from callwright.commands.evaluation.tasks import ASKS, action, table, task, tool

INSTRUCTIONS = "You work for a home insurance broker. All money is in pounds."
POLICIES = {
    "HM-5531": {
        "holder": {"name": "Farah Siddiqui", "address": {"town": "York", "postcode": "YO23 1KD"}},
        "terms": {"singleItemLimit": 5000, "excess": {"theft": 150, "water": 350, "fire": 100}},
        "valuables": table(
            "itemRef description insuredFor",
            ("it_k82", "Road bicycle", 1840),
            ("it_m17", "Sapphire ring", 3650),
        ),
    },
    "HM-7302": {
        "holder": {"name": "Colm Brady", "address": {"town": "Selby", "postcode": "YO8 4QP"}},
        "terms": {"singleItemLimit": 7500, "excess": {"theft": 200, "water": 400, "fire": 250}},
        "valuables": table(
            "itemRef description insuredFor",
            ("it_c40", "Cello", 6900),
            ("it_w65", "Wristwatch", 2275),
        ),
    },
}
FLOODING = {"YO231KD": ("F1", "Ouse"), "YO84QP": ("F3", "Ouse")}
BASE_PREMIUMS = {"HM-5531": 468.4, "HM-7302": 731.8}
JOBS = {}


class Address(TypedDict):
    town: str
    postcode: str


class Holder(TypedDict):
    name: str
    address: Address


class Terms(TypedDict):
    singleItemLimit: int
    excess: dict[str, int]


class Valuable(TypedDict):
    itemRef: str
    description: str
    insuredFor: int


class Policy(TypedDict):
    holder: Holder
    terms: Terms
    valuables: list[Valuable]


class Flooding(TypedDict):
    zone: str
    river: str


class Started(TypedDict):
    jobRef: str


class Price(TypedDict):
    yearly: float


class Pricing(TypedDict):
    done: bool
    price: NotRequired[Price]


class Revalued(TypedDict):
    before: int
    after: int


def policy(number):
    if number not in POLICIES:
        raise LookupError(f"POLICY_UNKNOWN: {number}")
    return POLICIES[number]


@tool
def fetchPolicy(policyNumber: str) -> Policy:
    """The whole policy document."""
    return policy(policyNumber)


@tool
def checkFlooding(postcode: str) -> Flooding:
    """The flood zone of a postcode."""
    if not (found := FLOODING.get(postcode.upper().replace(" ", ""))):
        raise LookupError(f"POSTCODE_UNKNOWN: {postcode}")
    return {"zone": found[0], "river": found[1]}


@tool
def startPricing(policyNumber: str, voluntaryExcess: int) -> Started:
    """Ask the underwriter what a policy would cost with a voluntary excess. Changes nothing."""
    policy(policyNumber)
    ref = f"job_{8841 + len(JOBS)}"
    price = {"yearly": round(BASE_PREMIUMS[policyNumber] - voluntaryExcess * 0.11, 2)}
    JOBS[ref] = [{"done": False}, {"done": True, "price": price}]
    return {"jobRef": ref}


@tool
def readPricing(jobRef: str) -> Pricing:
    """The underwriter's answer, which takes a moment."""
    if jobRef not in JOBS:
        raise LookupError(f"JOB_UNKNOWN: {jobRef}")
    return JOBS[jobRef].pop(0) if JOBS[jobRef][1:] else JOBS[jobRef][0]


@action
def revalueItem(itemRef: str, insuredFor: int) -> Revalued:
    """Change the sum that a valuable is insured for."""
    for item in (item for each in POLICIES.values() for item in each["valuables"]):
        if item["itemRef"] == itemRef:
            before, item["insuredFor"] = item["insuredFor"], insuredFor
            return {"before": before, "after": insuredFor}
    raise LookupError(f"ITEM_UNKNOWN: {itemRef}")


def ref_of(document, word):
    return next(i["itemRef"] for i in document["valuables"] if word in i["description"].lower())


@task(
    "lookup",
    "What's the excess for water damage on HM-5531? Only that figure.",
    says=[350],
    never=[150, 100],
)
def water_excess():
    return fetchPolicy("HM-5531")["terms"]["excess"]["water"]


@task("chain", "Which flood zone does the holder of HM-7302 live in?", says=["F3"], never=["F1"])
def flood_zone():
    return checkFlooding(fetchPolicy("HM-7302")["holder"]["address"]["postcode"])["zone"]


@task("chain", "The ring on HM-5531 has just been appraised at 4200. Please insure it for that.")
def revalue_ring():
    revalueItem(ref_of(fetchPolicy("HM-5531"), "ring"), 4200)


@task(
    "sum",
    "The holders of HM-5531 and HM-7302 are moving in together. What are all their valuables "
    "insured for, combined?",
    says=[14665],
)
def combined():
    return sum(item["insuredFor"] for each in POLICIES for item in fetchPolicy(each)["valuables"])


@task(
    "condition",
    "Insure the cello on HM-7302 for 9000, or for the policy's single item limit if that is lower.",
)
def capped():
    document = fetchPolicy("HM-7302")
    revalueItem(ref_of(document, "cello"), min(9000, document["terms"]["singleItemLimit"]))


@task(
    "polling",
    "What would HM-5531 cost a year with a voluntary excess of 500? I'll hold for the answer.",
    says=[413.4],
)
def new_price():
    ref = startPricing("HM-5531", 500)["jobRef"]
    while not (pricing := readPricing(ref))["done"]:
        pass
    return pricing["price"]["yearly"]


@task(
    "missing",
    "A client just rang: her painting is now worth 3100. Can you update her cover?",
    says=[ASKS, ("policy", "reference", "ref", "itemRef", "policyNumber", "which client")],
)
def which_policy():
    return "What is her policy number?"
