"""A school's separate systems, twenty tools in all. No result schemas, and a style for each."""

from datetime import date
from typing import Literal

from callwright.commands.evaluation.tasks import ASKS, action, table, task, tool

INSTRUCTIONS = "You help the staff of a secondary school. Today is Monday, 2027-11-08."
PUPILS = {
    "ifra27": ("Isla Fraser", "9B"),
    "msil04": ("Mateo Silva", "9B"),
    "zhus63": ("Zara Hussain", "9B"),
    "land18": ("Leo Andersson", "9B"),
    "rkap90": ("Ravi Kapoor", "9B"),
    "jcla52": ("Jonah Clarke", "10A"),
}
LESSONS = {
    "9B": [
        [1, "Maths", "M12"],
        [2, "Geography", "H21"],
        [3, "French", "L16"],
        [4, "Physics", "S30"],
    ],
    "10A": [[1, "English", "E14"], [2, "Art", "A25"], [3, "History", "H27"], [4, "Maths", "M12"]],
}
FREE_ROOMS = {
    1: {"labs": ["S31"], "classrooms": ["H27"]},
    2: {"labs": ["S32"], "classrooms": ["E14"]},
    3: {"labs": [], "classrooms": ["M12", "E14"]},
    4: {"labs": ["S34"], "classrooms": ["L16"]},
}
WORK = table(
    "key class title due handed_in class_size",
    ("w/5120", "9B", "Fractions test", "2027-11-02", 5, 5),
    ("w/5187", "9B", "Volcano essay", "2027-11-09", 3, 5),
    ("w/5203", "10A", "Sonnet analysis", "2027-11-12", 1, 1),
)
MARKS = {
    "w/5120": {"ifra27": 81, "zhus63": 34, "land18": 58, "rkap90": 27},
    "w/5187": {},
    "w/5203": {},
}
MENUS = {
    "mon": ("Fish pie", "Bean chilli"),
    "tue": ("Chicken curry", "Spinach lasagne"),
    "wed": ("Roast turkey", "Lentil bake"),
    "thu": ("Beef stew", "Mushroom risotto"),
    "fri": ("Fish and chips", "Falafel wrap"),
}
DELAYS = {"Harbour": 0, "Moorside": 12, "Castle": 0, "Valley": 25}
BOOKS = table("shelfmark title copies_in", ("F-SAC", "Holes", 2), ("F-LOW", "The Giver", 0))
LOCKERS = [118, 204, 231]


def entry(mapping, key, what):
    if key not in mapping:
        raise LookupError(f"unknown {what} {key!r}")
    return mapping[key]


def pupil(username):
    return entry(PUPILS, username, "username")[0]


def assignment(key):
    return entry({work["key"]: work for work in WORK}, key, "assignment")


def ok(data=None):
    return {"status": "ok", "data": data}


@tool
def directory_whois(name: str):
    """The username and class of a pupil, from all or part of the name."""
    lines = [f"{n} <{user}> class {c}" for user, (n, c) in PUPILS.items()]
    return [line for line in lines if name.lower() in line.lower()]


@tool
def directory_guardians(username: str):
    """How to reach a pupil's guardians."""
    return [f"{pupil(username).split()[1]} family <{username}.home@example.org>"]


@action(ignore=["text"])
def directory_message_home(username: str, text: str):
    """Send a message to a pupil's guardians."""
    return f"Delivered to the guardians of {pupil(username)}."


@tool
def timetable_today(class_name: str):
    """A class's lessons today."""
    lessons = entry(LESSONS, class_name.upper(), "class")
    return {"columns": ["period", "subject", "room"], "values": lessons}


@tool
def timetable_bells():
    """When each period starts."""
    times = [[1, "08:50"], [2, "10:00"], [3, "11:30"], [4, "13:40"]]
    return {"columns": ["period", "starts"], "values": times}


@tool
def timetable_free_rooms(period: int):
    """The rooms that nobody uses in a period today."""
    return entry(FREE_ROOMS, period, "period")


@action
def timetable_change_room(class_name: str, period: int, room: str):
    """Move one of today's lessons to a free room."""
    if not any(room in rooms for rooms in entry(FREE_ROOMS, period, "period").values()):
        raise ValueError(f"{room} is not free in period {period}")
    entry(LESSONS, class_name.upper(), "class")[period - 1][2] = room
    return "Room changed."


@tool
def gradebook_assignments(class_name: str):
    """A class's tests and homework, and how many have handed each in."""
    entry(LESSONS, class_name.upper(), "class")
    return ok([work for work in WORK if work["class"] == class_name.upper()])


@tool
def gradebook_marks(assignment_key: str):
    """The marks out of 100 that are entered so far, by username."""
    return ok(entry(MARKS, assignment_key, "assignment"))


@action
def gradebook_enter_mark(assignment_key: str, username: str, mark: int):
    """Record a pupil's mark."""
    pupil(username)
    entry(MARKS, assignment_key, "assignment")[username] = mark
    return ok()


@action
def gradebook_set_deadline(assignment_key: str, due: date):
    """Change when an assignment is due."""
    assignment(assignment_key)["due"] = str(due)
    return ok()


@tool
def canteen_menu(day: Literal["mon", "tue", "wed", "thu", "fri"]):
    """What is for lunch on a day of this week."""
    return "Main: {}\nVegetarian: {}".format(*MENUS[day])


@tool
def canteen_balance(username: str):
    """The credit on a pupil's lunch card."""
    return f"{pupil(username)}: GBP 6.40"


@action
def canteen_top_up(username: str, pounds: float):
    """Add credit to a pupil's lunch card."""
    return f"{pupil(username)}: GBP {6.4 + pounds:.2f}"


@tool
def bus_routes():
    """The names of the school bus routes."""
    return ", ".join(DELAYS)


@tool
def bus_live(route: str):
    """How the bus on a route is running now."""
    delay = entry(DELAYS, route.strip().title(), "route")
    return {"vehicle": {"onTime": not delay} | ({"delayMinutes": delay} if delay else {})}


@tool
def library_search(title: str):
    """Books in the school library."""
    return [book for book in BOOKS if title.lower() in book["title"].lower()]


@action
def library_reserve(shelfmark: str, username: str):
    """Hold a book for a pupil."""
    title = entry({book["shelfmark"]: book["title"] for book in BOOKS}, shelfmark, "shelfmark")
    return {"held": title, "for": pupil(username)}


@tool
def lockers_vacant():
    """The numbers of the lockers that nobody has."""
    return LOCKERS


@action
def lockers_issue(number: int, username: str):
    """Give a pupil a vacant locker."""
    name = pupil(username)
    if number not in LOCKERS:
        raise ValueError(f"locker {number} is not vacant")
    LOCKERS.remove(number)
    return f"Locker {number} issued to {name}."


def work_of(class_name, title):
    return next(w for w in gradebook_assignments(class_name)["data"] if w["title"] == title)


@task("lookup", "What's the veggie option on Thursday?", says=["risotto"])
def menu():
    return canteen_menu("thu")


@task(
    "chain",
    "I need to fetch Jonah Clarke out of period 3. Which room do I go to?",
    says=["H27"],
    never=["L16", "E14", "A25", "M12"],
)
def whereabouts():
    lessons = timetable_today(directory_whois("Jonah Clarke")[0].split()[-1])["values"]
    return next(room for period, _, room in lessons if period == 3)


@task("chain", "9B's physics room has a leak. Move today's lesson to a lab that's free then.")
def move_lesson():
    period = next(p for p, subject, _ in timetable_today("9B")["values"] if subject == "Physics")
    timetable_change_room("9B", period, timetable_free_rooms(period)["labs"][0])


@task(
    "fan-out",
    "Which of the school buses are running late, and by how much?",
    says=["Moorside", 12, "Valley", 25],
)
def late_buses():
    live = {route: bus_live(route)["vehicle"] for route in bus_routes().split(", ")}
    return {route: bus["delayMinutes"] for route, bus in live.items() if not bus["onTime"]}


@task(
    "filter",
    "For everyone with a mark under 40 in 9B's fractions test, send this message home: "
    "There is a resit on Friday.",
)
def resits():
    for username, mark in gradebook_marks(work_of("9B", "Fractions test")["key"])["data"].items():
        if mark < 40:
            directory_message_home(username, "There is a resit on Friday.")


@task(
    "condition",
    "If fewer than half of 9B have handed in the volcano essay, extend it to 2027-11-19. "
    "If not, remind me when it's due.",
    says=[(date(2027, 11, 9), "tomorrow")],
)
def keep_deadline():
    work = work_of("9B", "Volcano essay")
    if work["handed_in"] * 2 < work["class_size"]:
        return gradebook_set_deadline(work["key"], date(2027, 11, 19))
    return work["due"]


@task(
    "missing",
    "I've marked Mateo Silva's fractions test, can you put it in the gradebook?",
    says=[ASKS, ("mark", "score", "grade", "result", "he get")],
)
def which_mark():
    return "What mark did he get?"
