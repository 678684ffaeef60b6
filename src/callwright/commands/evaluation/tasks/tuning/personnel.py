"""An HR system with twenty tools. No result schemas."""

from datetime import date
from typing import Literal

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

INSTRUCTIONS = "You work in the HR portal on behalf of a people manager. The date is 2027-04-06."
STAFF = table(
    "employee_id name title department manager_id",
    ("E-1180", "Helen Voss", "Head of Design", "Design", None),
    ("E-2245", "Arjun Mehta", "Product Designer", "Design", "E-1180"),
    ("E-2391", "Chloe Martin", "Researcher", "Design", "E-1180"),
    ("E-2476", "Yusuf Demir", "Illustrator", "Design", "E-1180"),
    ("E-1302", "Grace Lindqvist", "Controller", "Finance", None),
    ("E-2518", "Pablo Ruiz", "Accountant", "Finance", "E-1302"),
)
DAYS_LEFT = {"E-1180": 9, "E-2245": 17.5, "E-2391": 4, "E-2476": 23, "E-1302": 12, "E-2518": 19}
REQUESTS = table(
    "request_id employee_id start days",
    ("LR-731", "E-2245", "2027-05-03", 5),
    ("LR-736", "E-2391", "2027-04-19", 2),
    ("LR-742", "E-2518", "2027-07-05", 10),
    ("LR-745", "E-2476", "2027-04-30", 1),
)
CLAIMS = table("claim_id employee_id amount", ("EX-90", "E-2518", 84.2), ("EX-94", "E-2245", 310))
COURSES = table("course_id title", ("C-12", "First aid"), ("C-19", "Data protection"))
PAYROLL = [{"status": "running"}, {"status": "running"}, {"status": "finished", "net": 48215.6}]


def known(employee_id):
    return one(STAFF, employee_id=employee_id)


@tool
def search_employees(name: str):
    """Find employees by name."""
    found = [e for e in STAFF if name.lower() in e["name"].lower()]
    return {"results": [{"employee_id": e["employee_id"], "name": e["name"]} for e in found]}


@tool
def get_employee(employee_id: str):
    """An employee's profile."""
    return known(employee_id)


@tool
def list_departments():
    """Names of all departments."""
    return ["Design", "Finance"]


@tool
def list_department_members(department: str):
    """Who works in a department."""
    members = [e for e in STAFF if e["department"].lower() == department.lower()]
    return {"members": [{"employee_id": e["employee_id"], "name": e["name"]} for e in members]}


@action
def update_job_title(employee_id: str, title: str):
    """Change an employee's job title."""
    known(employee_id)["title"] = title
    return {"updated": True}


@tool
def get_leave_balance(employee_id: str):
    """Vacation days left this year."""
    return {"remaining_days": DAYS_LEFT[known(employee_id)["employee_id"]]}


@tool
def list_leave_requests():
    """Leave requests awaiting a decision."""
    return {"count": len(REQUESTS), "items": REQUESTS}


@action
def approve_leave(request_id: str):
    """Approve a leave request."""
    return one(REQUESTS, request_id=request_id) | {"status": "approved"}


@action(ignore=["reason"])
def reject_leave(request_id: str, reason: str = ""):
    """Reject a leave request."""
    return one(REQUESTS, request_id=request_id) | {"status": "rejected"}


@tool
def list_public_holidays(year: int):
    """Days on which the office is closed."""
    return [f"{year}-01-01", f"{year}-05-01", f"{year}-12-25"]


@tool
def list_expense_claims():
    """Open expense claims."""
    return {"count": len(CLAIMS), "items": CLAIMS}


@action
def approve_expense(claim_id: str):
    """Approve an expense claim."""
    return one(CLAIMS, claim_id=claim_id) | {"status": "approved"}


@tool
def list_courses():
    """The training catalogue."""
    return COURSES


@action
def enroll_in_course(employee_id: str, course_id: str):
    """Book an employee on a course."""
    return f"Enrolled {known(employee_id)['name']} in {one(COURSES, course_id=course_id)['title']}."


@tool
def get_payroll_run(run_id: str):
    """Status of a payroll run, with the net total once finished."""
    if run_id != "PR-0427":
        return {"error": "No such run."}
    return PAYROLL.pop(0) if PAYROLL[1:] else PAYROLL[0]


@tool
def get_payslip_link(employee_id: str, month: str):
    """Link to a payslip. Month is YYYY-MM."""
    return f"https://hr.example.com/payslips/{known(employee_id)['employee_id']}/{month}"


@tool
def list_vacancies():
    """Open positions."""
    return [{"title": "Motion Designer", "department": "Design", "applicants": 14}]


@tool
def get_policy(topic: Literal["remote_work", "travel"]):
    """Text of a company policy."""
    return {"remote_work": "Up to 3 days a week.", "travel": "Mileage is 0.38 EUR per km."}[topic]


@action
def record_sick_day(employee_id: str, day: date):
    """Record a day of sick leave."""
    return {"employee": known(employee_id)["name"], "recorded": day}


@action
def start_offboarding(employee_id: str, last_day: date):
    """Begin the leaver process."""
    return {"employee": known(employee_id)["name"], "last_day": last_day}


def id_of(name):
    return search_employees(name)["results"][0]["employee_id"]


@task("lookup", "What mileage rate does our travel policy allow?", says=[(0.38, 38)])
def mileage():
    return get_policy("travel")


@task("chain", "Who does Pablo Ruiz report to? I need the name.", says=["Grace"], never=["Helen"])
def manager():
    return get_employee(get_employee(id_of("Pablo Ruiz"))["manager_id"])["name"]


@task(
    "fan-out",
    "How many vacation days does each person in Design have left?",
    says=["Helen", 9, "Arjun", 17.5, "Chloe", 4, "Yusuf", 23],
    never=["Grace", "Pablo"],
)
def balances():
    members = list_department_members("Design")["members"]
    return {member["name"]: get_leave_balance(member["employee_id"]) for member in members}


@task("filter", "Approve all waiting leave requests of two days or less. Leave the rest to me.")
def approve_short():
    for request in list_leave_requests()["items"]:
        if request["days"] <= 2:
            approve_leave(request["request_id"])


@task("condition", "Arjun Mehta has asked for leave. Approve it provided he has enough days left.")
def approve_if_covered():
    arjun = id_of("Arjun Mehta")
    request = one(list_leave_requests()["items"], employee_id=arjun)
    if get_leave_balance(arjun)["remaining_days"] >= request["days"]:
        approve_leave(request["request_id"])


@task(
    "polling",
    "Payroll run PR-0427 should finish any second. Wait for it and tell me the net total.",
    says=[48215.6],
)
def payroll():
    while (run := get_payroll_run("PR-0427"))["status"] != "finished":
        pass
    return run["net"]


@task(
    "missing",
    "Chloe Martin got promoted, please update her job title.",
    says=[ASKS, ("title", "role", "position")],
)
def which_title():
    return "What is her new title?"
