"""Call ids for clients that may keep only the first nine letters and digits of one.

The calls of one program differ only in their last number, so on the wire that comes first.
"""

import re

from callwright.protocol.ids import inner_call_id, program_id_in

_NUMBER_FIRST = re.compile(r"call(\d{1,9})(_[0-9a-f]{24})")


def written(call_id: str) -> str:
    if program_id := program_id_in(call_id):
        return program_id.replace("_", f"{call_id.rpartition('_')[2]}_")
    return call_id


def read(given: str) -> str:
    found = _NUMBER_FIRST.fullmatch(given)
    return inner_call_id(f"call{found[2]}", int(found[1])) if found else given
