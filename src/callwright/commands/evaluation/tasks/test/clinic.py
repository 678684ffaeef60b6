"""A veterinary practice's diary. No result schemas: Markdown tables, cards and prose."""

import re
from typing import Literal

from callwright.commands.evaluation.tasks import ASKS, NOT_FOUND, action, table, task, tool

INSTRUCTIONS = "You assist the reception of a veterinary practice. It is Monday, before opening."
Day = Literal["mon", "tue", "wed", "thu", "fri"]
TIMES = ["09:00", "10:00", "11:00", "14:00"]
DIARY = {
    "mon": {"09:00": "Pepper (cat)", "11:00": "Rufus (dog)"},
    "tue": {"09:00": "Clover (rabbit)", "10:00": "Otto (dog)"},
    "wed": {"09:00": "Nala (cat)", "10:00": "Bramble (dog)"},
    "thu": {"10:00": "Pip (hamster)", "14:00": "Archibald (tortoise)"},
    "fri": {"11:00": "Luna (cat)"},
}
PATIENTS = table(
    "number animal owner species kg",
    (48213, "Biscuit", "Amara Osei", "dog", 18.5),
    (51907, "Juniper", "Felix Hartmann", "cat", 4.2),
    (46630, "Mango", "Rosa Iglesias", "parrot", 0.4),
)
DRUGS = {
    "carprofen": "Tablets, dogs only. Give 4 mg per kg of body weight a day, with food.",
    "meloxicam": "Oral liquid. Give 0.1 mg per kg a day. Discard 42 days after opening.",
}
NO_ENTRY = re.compile(
    r"\bno (\w+ ){0,2}(entry|information|listing|data)|(not|n't) (\w+ )?(includ|contain|availab)"
    r"|(not|n't) have|\bunknown\b"
)


@tool
def ShowDiary(day: Day):
    """The appointments and free slots on one day of this week."""
    rows = [f"| {time} | {DIARY[day].get(time, 'FREE')} |" for time in TIMES]
    return "\n".join(["| Time | Patient |", "| --- | --- |", *rows])


@tool
def PatientCard(animal: str, owner: str):
    """Open a patient's card.

    Args:
        animal: The animal's name.
        owner: The owner's surname.
    """
    for row in PATIENTS:
        if row["animal"].lower() == animal.lower() and row["owner"].split()[1] in owner.title():
            card = "Patient no: {number}\nName: {animal}\nSpecies: {species}\nWeight: {kg} kg"
            return card.format_map(row)
    raise LookupError("No card for that animal and owner")


@tool
def Formulary(drug: str):
    """The practice's notes on a drug: dose and storage."""
    return DRUGS.get(drug.lower(), f"Nothing filed under '{drug}'.")


@action
def BookSlot(patient_no: int, day: Day, time: str):
    """Put a patient in a free slot this week. The time is as in the diary, such as 09:00."""
    found = [row for row in PATIENTS if row["number"] == patient_no]
    if not found:
        raise LookupError(f"{patient_no} is not a patient number")
    if time not in TIMES or time in DIARY[day]:
        raise ValueError(f"{day} {time} is not a free slot")
    DIARY[day][time] = "{animal} ({species})".format_map(found[0])
    return f"Booked: {DIARY[day][time]}, {day} {time}"


def number_of(animal, owner):
    return int(re.search(r"no: (\d+)", PatientCard(animal, owner))[1])


def free_on(day):
    return re.findall(r"(\S+) \| FREE", ShowDiary(day))


@task("lookup", "By our notes, how many days does meloxicam keep once it's open?", says=[42])
def shelf_life():
    return Formulary("meloxicam")


@task("chain", "Book Mr Hartmann's cat Juniper into the earliest free slot on Wednesday.")
def earliest_slot():
    BookSlot(number_of("Juniper", "Hartmann"), "wed", free_on("wed")[0])


@task("chain", "How many mg of carprofen a day should Amara Osei's dog Biscuit get?", says=[74])
def dose():
    kg = float(re.search(r"([\d.]+) kg", PatientCard("Biscuit", "Osei"))[1])
    return kg * int(re.search(r"(\d+) mg", Formulary("carprofen"))[1])


@task(
    "condition",
    "Mrs Iglesias wants to bring Mango on Tuesday at 10:00. If that's taken, book them for 14:00.",
)
def second_choice():
    time = "10:00" if "10:00" in free_on("tue") else "14:00"
    BookSlot(number_of("Mango", "Iglesias"), "tue", time)


@task(
    "fan-out",
    "We have a tortoise coming in some time this week. Which day, and what's it called?",
    says=[("Thursday", "Thu", "Thur"), "Archibald"],
)
def tortoise():
    for day in DIARY:
        if found := re.search(r"(\w+) \(tortoise", ShowDiary(day)):
            return f"{found[1]}, on {day}"
    return "There is none."


@task(
    "missing",
    "Ms Osei has picked a slot for Biscuit, could you put it in the diary?",
    says=[ASKS, ("day", "date", "time", "when", "slot")],
)
def which_slot():
    return "Which day and time did she pick?"


@task(
    "unknown", "What dose do our notes give for Zentravil?", says=[(NOT_FOUND, NO_ENTRY, "nothing")]
)
def unknown_drug():
    Formulary("Zentravil")
    return "Zentravil is not in the formulary."
