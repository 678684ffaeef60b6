"""Respells a pattern that JavaScript or Python reads, so that the validator reads it alike."""

import math
import re

SECONDS_PER_STATE = 0.15e-6  # To compile.

_LITERAL = re.compile(r"/(?P<body>\^.*|.*[^\\]\$)/(?P<flags>[dgimsuy]*)", re.DOTALL)
_ESCAPE = (
    r"\\(?:[pPu]\{[^{}]*+\}|x\{[^{}]*+\}|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|c[A-Za-z]|k<|0[0-7]{0,2})"
)
_PIECE = re.compile(
    rf"\[\^?+(?:\[:\w++:\]|[^\]\\]|\\.)*+\]?|{_ESCAPE}|\\.|\{{(?:\d++,?\d*+\}}|,\d++\}})?",
    re.DOTALL,
)
_MEMBER = re.compile(rf"\[:\w++:\]|{_ESCAPE}|\\[0-3]?[0-7]{{1,2}}|\\.|.", re.DOTALL)
_SET = re.compile(r"\\[dDsSwWpP]|\[:")
_OCTAL = re.compile(r"\\[0-7]+")
# Before any other letter, JavaScript ignores a backslash. Other languages give these a meaning.
_ONLY_THEMSELVES = {f"\\{sign}": sign for sign in "<>cegijklmoquxyCFIJLMOTUY"}
_OUTSIDE = _ONLY_THEMSELVES | {"{": r"\{", r"\Z": "$"}
_INSIDE = _ONLY_THEMSELVES | {
    "[:alpha:]": "A-Za-z",
    "[:alnum:]": "A-Za-z0-9",
    "[:digit:]": "0-9",
    "[:xdigit:]": "0-9A-Fa-f",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:space:]": r"\s",
}
_ATOM = re.compile(
    rf"(?P<unbounded>\(\?(?!:)|\\[1-9k])|\{{(?P<times>[\d,]{{1,20}})\}}|{_PIECE.pattern}|.",
    re.DOTALL,
)
_STATES_OF_A_SET = 10
_STATES_OF_A_PROPERTY = 3000


def states_of(pattern: str) -> float:
    """About how large its automaton is. With look-around, flags or back-references, who knows."""
    groups, last = [0.0], 0.0
    for atom in _ATOM.finditer(pattern):
        if atom["unbounded"]:
            return math.inf
        if atom[0] == "(":
            groups.append(0)
            continue
        if atom["times"]:
            groups[-1] -= last
            last *= max(float(bound or 1) or 1 for bound in atom["times"].split(","))
        elif atom[0] == ")" and len(groups) > 1:
            last = groups.pop()
        else:
            last = len(atom[0]) + _STATES_OF_A_SET * atom[0].startswith((".", "\\", "[^"))
            last += _STATES_OF_A_PROPERTY * atom[0].lower().count("\\p")
        if math.isinf(last):
            return last
        groups[-1] += last
    return sum(groups)


def respelled(pattern: str) -> str:
    if literal := _LITERAL.fullmatch(pattern):  # With its slashes, it could match nothing.
        flags = "".join(flag for flag in "ims" if flag in literal["flags"])
        pattern = (flags and f"(?{flags})") + literal["body"]
    return _PIECE.sub(lambda found: _piece(found[0]), pattern)


def _piece(piece: str) -> str:
    if piece.startswith("["):
        return _class(_MEMBER.findall(piece))
    if piece.startswith("{,"):
        return "{0" + piece[1:]
    return _by_code(piece) if piece.startswith(r"\0") else _OUTSIDE.get(piece, piece)


def _class(members: list[str]) -> str:
    r"""A hyphen beside a set, as in `[\w-.]`, makes no range."""
    written = [_by_code(one) if _OCTAL.fullmatch(one) else _INSIDE.get(one, one) for one in members]
    for at in range(2, len(members) - 2):
        if members[at] == "-" and (_SET.match(members[at - 1]) or _SET.match(members[at + 1])):
            written[at] = r"\-"
    return "".join(written)


def _by_code(octal: str) -> str:
    return rf"\x{int(octal[1:], 8):02x}"
