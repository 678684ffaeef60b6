"""Identifiers. An item's id holds its response's, so an item is found without an index."""

import hashlib
import re
import secrets
import time

# Ends the id of a call that Callwright ran, if the model made another in the same turn. Its result
# comes before that other call, so the order of the items does not tell.
TURN_GOES_ON = "_and"

_OWNER = re.compile(r"[a-z]+_([0-9a-f]{36})[io]\d")
_OUTPUT = re.compile(r"[a-z]+_([0-9a-f]{36})o(\d{1,9})")
_KEY = re.compile(r"_k[0-9a-f]{20}")
_INNER_CALL = re.compile(r"call_[0-9a-f]{24}_\d+")


def new_id(prefix: str) -> str:
    """An unguessable id that sorts by time, so that the store appends to its index."""
    return first_id_at(prefix, time.time()) + secrets.token_hex(12)


def first_id_at(prefix: str, seconds: float) -> str:
    """What sorts after every id made before that time, and before all others."""
    return f"{prefix}_{int(seconds * 1000):012x}"


def item_id(prefix: str, response_id: str, place: str) -> str:
    return f"{prefix}_{response_id.removeprefix('resp_')}{place}"


def response_id_in(item_id: str) -> str | None:
    found = _OWNER.match(item_id)
    return f"resp_{found[1]}" if found else None


def output_place_in(item_id: str) -> tuple[str, int] | None:
    """The response that wrote an item, and how many items it had written before."""
    found = _OUTPUT.match(item_id)
    return (f"resp_{found[1]}", int(found[2])) if found else None


def new_call_id(*, with_key: bool = False) -> str:
    return f"call{key_from(new_call_id())}" if with_key else f"call_{secrets.token_hex(12)}"


def key_from(secret: str) -> str:
    """A part of an id that finds the hidden programs before its item."""
    return f"_k{hashlib.sha256(secret.encode()).hexdigest()[:20]}"


def key_in(id: str) -> str | None:
    found = _KEY.search(id)
    return found[0] if found else None


def inner_call_id(program_call_id: str, ordinal: int) -> str:
    """The id of a program's n-th call. It gives a journal one reading in any order of items."""
    return f"{program_call_id}_{ordinal}"


def inner_call_id_in(item_id: str) -> str | None:
    """MCP items have no `call_id`, so their own id holds their place in a program."""
    found = _INNER_CALL.search(item_id)
    return found[0] if found else None


def program_id_in(call_id: str) -> str | None:
    return call_id.rpartition("_")[0] if _INNER_CALL.fullmatch(call_id) else None


def split_inner_call_id(call_id: str) -> tuple[str, int] | None:
    program_call_id, _, ordinal = call_id.rpartition("_")
    if program_call_id and ordinal.isdecimal() and len(ordinal) < 10:
        return program_call_id, int(ordinal)
    return None
