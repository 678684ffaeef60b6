"""Reads the JSON that a model wrote, despite slips of spelling. It never completes a value."""

import gc
import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NoReturn

import msgspec
from msgspec import Raw

from callwright.concurrency.lazy import lazy
from callwright.protocol.encoding import encode

_FENCED = re.compile(r"```[\w+-]*+[ \t]*+\r?\n?(.*)```", re.DOTALL)
_SPELLING = re.compile(
    r"""(?P<kept>"(?:[^"\\]++|\\.)*+"?|[\[{,]\s*+,)"""
    r"""|'(?P<quoted>(?:[^'\\]++|\\.)*+)(?P<closed>')?"""
    r"|(?P<word>[^\W\d]\w*+)(?P<colon>\s*+:)?"
    r"|(?P<dropped>,(?=\s*+[\]}])|\\[nrt](?![a-z]))",
    re.DOTALL,
)
_ESCAPE_OR_QUOTE = re.compile(r'\\.|"', re.DOTALL)
# No backslash in it starts an escape, as in `\d+`, so each must stand for itself.
_UNESCAPED = re.compile(r"""(?:[^\\]++|\\(?!["'\\/bfnrtu])[ -~])*+""")
_REQUOTED = {"\\'": "'", '"': '\\"'}
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_CONTROL = re.compile(r"[\0-\x1f]")
_ESCAPES = {chr(code): json.dumps(chr(code))[1:-1] for code in range(0x20)}
_MEMBERS = msgspec.json.Decoder(dict[str, Raw] | list[Raw])
_CONTAINERS = {dict, list}
_MAX_DEPTH = 200
_DIGITS_OF_A_FLOAT = 15


def unfence(text: str) -> str:
    """The inside of a code fence that spans the whole text."""
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def parse(text: str) -> Any:
    """Parses JSON that every reader takes, and takes alike."""
    value = _loads(text, _STRICT)
    # A repeated key takes a colon with it. Counting those is far quicker than a hook on objects.
    # An escaped colon adds one, so whatever may be one is counted too.
    if encode(value).count(":") < text.count(":") + text.count("\\u003"):
        json.loads(text, object_pairs_hook=_without_repeats)
    return value


def parse_leniently(text: str) -> Any:
    """Parses JSON despite a fence, trailing commas, raw line breaks, or a script's spelling."""
    try:
        value = _loads(unfence(text).strip(), _LENIENT)
    except ValueError:
        value = _loads(_respelled(text), _LENIENT)
    if "\\u" in text:
        encode(value)  # Raises on half of a surrogate pair.
    return value


class Written:
    """The text of a value, and of each value inside it. Parsing would turn `1.10` into `1.1`."""

    def __init__(self, text: str) -> None:
        self._given = text

    @lazy
    def text(self) -> str:
        """Of a string, the JSON that it holds."""
        text = _respelled(self._given)
        return Written(parse_leniently(text)).text if text.startswith('"') else text

    def __getitem__(self, step: str | int) -> "Written":
        return self._members[str(step)]

    @lazy
    def _members(self) -> dict[str, "Written"]:
        members = _MEMBERS.decode(self.text)
        pairs = members.items() if isinstance(members, dict) else enumerate(members)
        return {str(step): Written(bytes(one).decode()) for step, one in pairs}


def _respelled(text: str) -> str:
    return _SPELLING.sub(_as_json, unfence(text).strip())


def _as_json(token: re.Match[str]) -> str:
    if word := token["word"]:
        return f'"{word}":' if token["colon"] else _PYTHON_WORDS.get(word, word)
    if token["closed"]:
        inside = _ESCAPE_OR_QUOTE.sub(lambda one: _REQUOTED.get(one[0], one[0]), token["quoted"])
        return f'"{_escaped(inside)}"'
    if token["dropped"]:
        return "" if token[0] == "," else " "
    return _escaped(token[0].replace("\\", "\\\\") if _UNESCAPED.fullmatch(token[0]) else token[0])


def _escaped(text: str) -> str:
    return text if text.isprintable() else _CONTROL.sub(lambda one: _ESCAPES[one[0]], text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    for key, value in pairs if len(members) < len(pairs) else ():
        if value is not members[key] and repr(value) != repr(members[key]):
            raise ValueError(f"the key {encode(key)} has two values")
    return members


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


def _exact(number: str) -> float | Decimal:
    """A float, as in the schema that it is compared with, unless that would lose digits."""
    if len(number) <= _DIGITS_OF_A_FLOAT and "e" not in number.lower():
        return float(number)
    near, exact = float(number), Decimal(number)
    if math.isinf(near) or (exact and not near):
        raise ValueError("a number is out of range")
    return near if Decimal(repr(near)) == exact else exact


_STRICT = msgspec.json.Decoder(float_hook=_exact).decode
_LENIENT = json.JSONDecoder(
    strict=False, object_pairs_hook=_without_conflicts, parse_float=_exact, parse_constant=_not_json
).decode


def _loads(text: str, decode: Callable[[str], Any]) -> Any:
    try:
        value = decode(text)
    except (msgspec.DecodeError, RecursionError, ArithmeticError) as fault:
        raise ValueError(str(fault)) from None
    check_depth(value, _MAX_DEPTH)
    return value


def check_depth(value: Any, limit: int) -> None:
    """Refuses what would overflow the stack of the code that walks it later."""
    level = [value]
    for _ in range(limit):
        # The collector lists the members of many containers in one call.
        level = gc.get_referents(*[one for one in level if type(one) in _CONTAINERS])
        if not level:
            return
    raise ValueError("it is nested too deeply")
