"""Identifiers. An item's id holds its response's, so an item is found without an index."""

import secrets
import time


def new_id(prefix: str) -> str:
    """An unguessable id that sorts by time, so that the store appends to its index."""
    return f"{prefix}_{time.time_ns() // 1_000_000:012x}{secrets.token_hex(12)}"


def item_id(prefix: str, response_id: str, place: str) -> str:
    return f"{prefix}_{response_id.removeprefix('resp_')}{place}"


def new_call_id() -> str:
    return f"call_{secrets.token_hex(12)}"


def inner_call_id(program_call_id: str, ordinal: int) -> str:
    """The id of a program's n-th call. It gives a journal one reading in any order of items."""
    return f"{program_call_id}_{ordinal}"


def split_inner_call_id(call_id: str) -> tuple[str, int] | None:
    program_call_id, _, ordinal = call_id.rpartition("_")
    if program_call_id and ordinal.isdecimal() and len(ordinal) < 10:
        return program_call_id, int(ordinal)
    return None
