"""An applicant tracker: PascalCase, with output schemas."""

from typing import TypedDict

from callwright.commands.evaluation.tasks import action, one, table, task, tool

JOBS = table(
    "Id Title Team Openings Open",
    ("J10", "Data Analyst", "Finance", 2, True),
    ("J11", "Backend Developer", "Engineering", 4, True),
    ("J12", "Office Manager", "Operations", 1, False),
    ("J13", "QA Tester", "Engineering", 3, True),
    ("J14", "Site Reliability Lead", "Engineering", 2, False),
    ("J15", "Payroll Clerk", "Finance", 0, True),
)
PEOPLE = table(
    "Id Name Score SalaryAsk ReferrerId",
    ("A1", "Lena Okafor", 82, "71000", None),
    ("A2", "Dmitri Salo", 64, "58000", None),
    ("A3", "Yara Quist", 91, "66500", None),
    ("A4", "Ben Ito", None, "62000", None),
    ("A5", "Cleo Marsh", 77, "54000", "E40"),
    ("A6", "Omar Lind", 69, "88000", None),
    ("A7", "Tess Arden", 85, "79500", None),
    ("A8", "Hugo Pell", 73, "83000", None),
)
APPLIED = {"J10": ["A1", "A2", "A3", "A4"], "J11": ["A6", "A7", "A8"], "J13": ["A5"]}
CHECKS = {}


class Job(TypedDict):
    Id: str
    Title: str
    Team: str
    Openings: int
    Open: bool


class Applicant(TypedDict):
    Id: str
    Name: str
    Score: int | None
    SalaryAsk: str
    ReferrerId: str | None


class Envelope(TypedDict):
    Result: Applicant


class Check(TypedDict):
    Code: int
    Ref: str
    Finding: str | None


@tool
def ListJobs() -> list[Job]:
    """All requisitions."""
    return JOBS


@tool
def ListApplicants(JobId: str) -> list[str]:
    """Applicant ids for a job."""
    return APPLIED.get(one(JOBS, Id=JobId)["Id"], [])


@tool
def DescribeApplicant(ApplicantId: str) -> Envelope:
    """Profile and test score."""
    return {"Result": one(PEOPLE, Id=ApplicantId)}


@action
def InviteToInterview(ApplicantId: str) -> bool:
    """Send an interview invitation."""
    return bool(one(PEOPLE, Id=ApplicantId))


@action
def CloseJob(JobId: str) -> Job:
    """Stop taking applications."""
    job = one(JOBS, Id=JobId)
    job["Open"] = False
    return job


@action
def OrderScreening(ApplicantId: str) -> Check:
    """Order a background check."""
    one(PEOPLE, Id=ApplicantId)
    CHECKS["BG6"] = 0
    return {"Code": 202, "Ref": "BG6", "Finding": None}


@tool
def DescribeScreening(Ref: str) -> Check:
    """Code 202: under way. 200: final."""
    CHECKS[Ref] += 1
    if CHECKS[Ref] < 3:
        return {"Code": 202, "Ref": Ref, "Finding": None}
    return {"Code": 200, "Ref": Ref, "Finding": "clear"}


def applicants(job_id):
    return [DescribeApplicant(each)["Result"] for each in ListApplicants(job_id)]


@task("fan-out", "For J10, let's get everyone who got 80 or better on the test in for a chat.")
def shortlist():
    for row in applicants("J10"):
        if (row["Score"] or 0) >= 80:
            InviteToInterview(row["Id"])


@task("fan-out", "Who's cheapest of the J11 lot, and what do they want?", says=["Tess", 79500])
def cheapest():
    row = min(applicants("J11"), key=lambda row: int(row["SalaryAsk"]))
    return f"{row['Name']}, {row['SalaryAsk']}"


@task("filter", "Hiring freeze just hit engineering. Take down whatever they still have live.")
def freeze():
    for job in ListJobs():
        if job["Team"] == "Engineering" and job["Open"]:
            CloseJob(job["Id"])


@task("sum", "Across the postings still live, how many seats are we trying to fill?", says=[9])
def seats():
    return sum(job["Openings"] for job in ListJobs() if job["Open"])


@task("polling", "Get a background check done on A7, and once it's back clean, invite her in.")
def screen():
    check = OrderScreening("A7")
    while check["Code"] == 202:
        check = DescribeScreening(check["Ref"])
    if check["Finding"] == "clear":
        InviteToInterview("A7")


@task("condition", "If somebody here referred A5, ask her in. If not, ask A2 instead.")
def referral():
    InviteToInterview("A5" if DescribeApplicant("A5")["Result"]["ReferrerId"] else "A2")


@task("chain", "I hear one person went for the QA role. What's their name?", says=["Cleo"])
def lone_applicant():
    return applicants(one(ListJobs(), Title="QA Tester")["Id"])[0]["Name"]
