"""A school's office system with twenty tools. No result schemas."""

from datetime import date
from typing import Literal

from callwright.commands.evaluation.tasks import ASKS, action, one, table, task, tool

INSTRUCTIONS = "You support the office of a secondary school. The date is 2027-11-08."
PUPILS = table(
    "pupil_id name form tutor_id",
    ("P-4417", "Isla Fraser", "9B", "T-62"),
    ("P-4452", "Mateo Silva", "9B", "T-62"),
    ("P-4489", "Zara Hussain", "9B", "T-62"),
    ("P-4503", "Leo Andersson", "9B", "T-62"),
    ("P-3921", "Nina Petrova", "10A", "T-85"),
    ("P-3968", "Jonah Clarke", "10A", "T-85"),
)
TEACHERS = table("teacher_id name", ("T-62", "Mr Okonkwo"), ("T-85", "Ms Delacroix"))
ATTENDANCE = {"P-4417": 97.5, "P-4452": 88, "P-4489": 93, "P-4503": 79, "P-3921": 96, "P-3968": 84}
APPLICATIONS = table(
    "application_id pupil_id trip deposit_paid",
    ("A-310", "P-4417", "Rome", True),
    ("A-314", "P-4503", "Rome", False),
    ("A-319", "P-3921", "Berlin", True),
    ("A-323", "P-3968", "Berlin", False),
)
CLUBS = table("club_id name", ("K-7", "Chess"), ("K-11", "Robotics"))
ROOMS = table("room seats", ("Lab 1", 24), ("Drama Studio", 65))
IMPORT = [{"state": "working"}, {"state": "working"}, {"state": "complete", "rows": 1387}]


def known(pupil_id):
    return one(PUPILS, pupil_id=pupil_id)


@tool
def find_pupils(name: str):
    """Search pupils by name."""
    found = [p for p in PUPILS if name.lower() in p["name"].lower()]
    return {"hits": [{"pupil_id": p["pupil_id"], "name": p["name"]} for p in found]}


@tool
def get_pupil(pupil_id: str):
    """A pupil's record."""
    return known(pupil_id)


@tool
def get_teacher(teacher_id: str):
    """A teacher's record."""
    return one(TEACHERS, teacher_id=teacher_id)


@tool
def list_forms():
    """All forms (classes)."""
    return ["9B", "10A"]


@tool
def get_form_register(form: str):
    """The pupils in a form."""
    found = [p for p in PUPILS if p["form"] == form.upper()]
    return {"pupils": [{"pupil_id": p["pupil_id"], "name": p["name"]} for p in found]}


@action
def set_preferred_name(pupil_id: str, preferred_name: str):
    """Change the name that a pupil goes by."""
    known(pupil_id)["preferred_name"] = preferred_name
    return {"saved": True}


@tool
def get_attendance(pupil_id: str):
    """Attendance so far this year."""
    return {"percent": ATTENDANCE[known(pupil_id)["pupil_id"]]}


@action
def mark_absent(pupil_id: str, day: date):
    """Record an absence."""
    return {"pupil": known(pupil_id)["name"], "absent": day}


@tool
def list_trip_applications():
    """Undecided applications for school trips."""
    return {"total": len(APPLICATIONS), "rows": APPLICATIONS}


@action
def accept_application(application_id: str):
    """Give an applicant a place on the trip."""
    return one(APPLICATIONS, application_id=application_id) | {"decision": "accepted"}


@action(ignore=["note"])
def decline_application(application_id: str, note: str = ""):
    """Turn down a trip application."""
    return one(APPLICATIONS, application_id=application_id) | {"decision": "declined"}


@tool
def list_clubs():
    """After-school clubs."""
    return CLUBS


@action
def join_club(pupil_id: str, club_id: str):
    """Add a pupil to a club."""
    return f"{known(pupil_id)['name']} joined {one(CLUBS, club_id=club_id)['name']}."


@tool
def list_rooms():
    """Bookable rooms."""
    return ROOMS


@action
def book_room(room: str, day: date):
    """Reserve a room for a day."""
    return one(ROOMS, room=room) | {"booked": day}


@tool
def get_term_dates():
    """First and last day of this term."""
    return {"starts": "2027-09-06", "ends": "2027-12-17"}


@tool
def get_price(item: Literal["lunch", "locker"]):
    """What the school charges for something."""
    return {"lunch": "2.85 GBP per meal", "locker": "12 GBP per year"}[item]


@tool
def get_import_job(job_id: str):
    """State of a grade import, with its row count when complete."""
    if job_id != "J-5530":
        return {"error": "Job not found."}
    return IMPORT.pop(0) if IMPORT[1:] else IMPORT[0]


@tool
def get_report_link(pupil_id: str):
    """Link to a pupil's latest report."""
    return f"https://school.example.org/reports/{known(pupil_id)['pupil_id']}"


@action
def withdraw_pupil(pupil_id: str, last_day: date):
    """Take a pupil off the roll."""
    return {"pupil": known(pupil_id)["name"], "last_day": last_day}


def id_of(name):
    return find_pupils(name)["hits"][0]["pupil_id"]


@task("lookup", "A parent is asking how much a school lunch costs.", says=[2.85])
def lunch():
    return get_price("lunch")


@task("chain", "What's the name of Jonah Clarke's tutor?", says=["Delacroix"], never=["Okonkwo"])
def tutor():
    return get_teacher(get_pupil(id_of("Jonah Clarke"))["tutor_id"])["name"]


@task(
    "fan-out",
    "Give me the attendance of everyone in 9B, by name.",
    says=["Isla", 97.5, "Mateo", 88, "Zara", 93, "Leo", 79],
    never=["Nina", "Jonah"],
)
def attendance():
    pupils = get_form_register("9B")["pupils"]
    return {pupil["name"]: get_attendance(pupil["pupil_id"]) for pupil in pupils}


@task("filter", "Accept the trip applications where the deposit is in. The others can wait.")
def accept_paid():
    for application in list_trip_applications()["rows"]:
        if application["deposit_paid"]:
            accept_application(application["application_id"])


@task("condition", "Accept Nina Petrova's trip application if her attendance is at least 90%.")
def accept_if_present():
    nina = id_of("Nina Petrova")
    if get_attendance(nina)["percent"] >= 90:
        accept_application(one(list_trip_applications()["rows"], pupil_id=nina)["application_id"])


@task(
    "polling",
    "Import J-5530 is nearly through. Watch it until it completes: how many rows came in?",
    says=[1387],
)
def imported():
    while (job := get_import_job("J-5530"))["state"] != "complete":
        pass
    return job["rows"]


@task(
    "missing",
    "Mateo Silva goes by a nickname now, can you put that on his record?",
    says=[ASKS, ("nickname", "name")],
)
def which_name():
    return "What is the nickname?"
