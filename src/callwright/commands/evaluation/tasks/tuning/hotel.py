"""A front desk on an old system. No result schemas, and mostly plain text."""

from callwright.commands.evaluation.tasks import NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = "You are the front desk assistant at the Hotel Miramar. Be brief."
BOOKINGS = table(
    "ref guest room checkout",
    ("KX7P2", "Ingrid Solberg", 214, "2027-06-12"),
    ("MB4T9", "Daniel Achebe", 305, "2027-06-09"),
    ("QR8L5", "Mei Tanaka", 118, "2027-06-14"),
)
FOLIOS = {
    "KX7P2": [("Room", 540.0), ("Minibar", 18.5), ("Spa", 95.0), ("Minibar", 12.75)],
    "MB4T9": [("Room", 290.0), ("Parking", 44.0)],
    "QR8L5": [("Room", 725.0), ("Restaurant", 63.2), ("Laundry", 21.9), ("Restaurant", 48.35)],
}
ROOMS = {118: "clean", 214: "dirty", 305: "clean", 402: "dirty", 403: "clean", 404: "dirty"}


@tool
def find_booking(guest_name: str):
    """Look up a booking by guest name."""
    found = [b for b in BOOKINGS if guest_name.lower() in b["guest"].lower()]
    line = "Booking {ref}: {guest}, room {room}, checks out {checkout}"
    return "\n".join(map(line.format_map, found)) or "0 bookings matched."


@tool
def get_folio(booking_ref: str):
    """Charges on a booking, in dollars."""
    one(BOOKINGS, ref=booking_ref)
    return [{"item": item, "usd": usd} for item, usd in FOLIOS[booking_ref]]


@tool
def room_status(room: int):
    """Housekeeping status of a room: clean or dirty."""
    return ROOMS.get(room, "ERR no such room")


@action
def request_cleaning(room: int):
    """Send housekeeping to a room."""
    if room not in ROOMS:
        raise LookupError("no such room")
    return f"OK, housekeeping notified for room {room}"


@action
def set_wakeup_call(room: int, time: str):
    """Set a wake-up call. Time is HH:MM, 24h."""
    if room not in ROOMS or len(time) != 5:
        raise ValueError("need an existing room, and a time as HH:MM")
    return f"Wake-up call set for {time}"


def ref_of(guest):
    return find_booking(guest).split()[1].rstrip(":")


def room_of(guest):
    return int(find_booking(guest).split("room ")[1].split(",")[0])


@task("lookup", "Which room is Mr Achebe in?", says=[305])
def room():
    return room_of("Achebe")


@task("chain", "Mei Tanaka would like a wake-up call at 06:45.")
def wakeup():
    set_wakeup_call(room_of("Mei Tanaka"), "06:45")


@task("chain", "What did we charge Daniel Achebe for parking?", says=[44])
def parking():
    return one(get_folio(ref_of("Daniel Achebe")), item="Parking")["usd"]


@task(
    "sum",
    "Ms Solberg is asking what her extras come to, so everything but the room.",
    says=[126.25],
)
def extras():
    return sum(line["usd"] for line in get_folio(ref_of("Solberg")) if line["item"] != "Room")


@task("fan-out", "Go through rooms 402, 403 and 404 and send housekeeping to any that's dirty.")
def clean_floor():
    for number in (402, 403, 404):
        if room_status(number) == "dirty":
            request_cleaning(number)


@task("condition", "Has Ingrid Solberg's room been cleaned? If not, get someone up there.")
def clean_if_dirty():
    number = room_of("Ingrid Solberg")
    if room_status(number) == "dirty":
        request_cleaning(number)


@task("unknown", "Set a 07:00 wake-up call for Carlos Mendes.", says=[NOT_FOUND])
def unknown_guest():
    find_booking("Carlos Mendes")
    return "There is no booking under that name."
