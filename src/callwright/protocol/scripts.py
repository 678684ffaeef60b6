"""A script is a program that runs while it is written, a piece at a time.

Each piece is a program whose code ends in `SHOWS`. It goes on from the pieces since the user last
spoke, and its result is a listing: the statements that ran, each with its value in a comment.
"""

import re
from typing import NamedTuple

from callwright.protocol.items import parts_of, text_of
from callwright.protocol.model import ProgramResult

SHOWS = "// =>"
LOOK_UP = "Look up the {} first."
NOT_GIVEN = "The user did not give the {}."
ONLY_ASKED = "The user only asked a question, so nothing is to be changed."
MISCOUNTED = "Compute the {} from {}."
NOT_ASKED = "The user did not ask for {}."
NOT_THERE = 'There is no "{}".'
NOT_FOUND = 'No result has "{}". Look up the {}, or say that there is none.'
NOTHING_DONE = "Nothing was done."
MISCHOSEN = 'The user said "{}", not "{}".'
MORE_PAGES = "There are more pages."
UNCHECKED = "The request has a condition. Check it first."
ALREADY_DONE = "This is already done: {}"

_LISTING = re.compile(
    r"// Calls so far: (\d{1,9})\n(.*?)(?:^// Stopped at: ([^\n]*)\n// ([^\n]*)\n(.*))?",
    re.DOTALL | re.MULTILINE,
)
_PLURAL = re.compile(r"(?:[A-Z]|(?<![A-Za-z]))[a-z]{2,}s(?![a-z.])")
_NO_VARIABLES = ("tools", "class", "this", "extends", "arguments", "implements")
_LINE_ENDS = re.compile(r"\r\n|[\r\n\u2028\u2029]")


class Stop(NamedTuple):
    """A statement that did not run to its end, and that later pieces leave out."""

    line: str
    fault: str  # Empty if it stopped only to show a result.
    made: str  # The calls that it had made, as a listing.


class Listing(NamedTuple):
    calls: int  # How many `kept` and all pieces before it make.
    kept: str
    stop: Stop | None = None

    def __str__(self) -> str:
        text = f"// Calls so far: {self.calls}\n{self.kept}"
        if stop := self.stop:
            text += f"{comment(f'Stopped at: {stop.line}')}{comment(stop.fault)}{stop.made}"
        return text


def is_piece(code: str) -> bool:
    return code.endswith(SHOWS)


def as_piece(code: str) -> str:
    return f"{code}\n{SHOWS}"


def is_listing(text: str) -> bool:
    return bool(_LISTING.fullmatch(text))


def listing_of(item: object) -> Listing | None:
    if not (isinstance(item, ProgramResult) and is_piece(item.program.code)):
        return None
    if not (found := _LISTING.fullmatch(text_of(parts_of(item.output)[:1]))):
        return None  # It failed outside the sandbox.
    calls, kept, *stop = found.groups()
    return Listing(int(calls), kept, None if stop[0] is None else Stop(*stop))


def values_in(text: str) -> list[str]:
    return re.findall(rf"(?m)^{SHOWS} (.*)", text)


def variable_for(path: str) -> str:
    """What a model would call the result of this tool."""
    noun = _PLURAL.search(path)
    return noun[0].lower() if noun and noun[0].lower() not in (path, *_NO_VARIABLES) else "found"


def comment(text: str) -> str:
    """One line, whatever a tool has put into the text."""
    return "// " + _LINE_ENDS.sub(r"\\n", text) + "\n"


def shown(statement: str, value: str) -> str:
    return f"{statement}\n{comment(f'=> {value}')}"
