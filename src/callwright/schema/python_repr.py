"""Rewrites what Python's `str` and `json.dumps` make of data as JSON, in one pass over the text."""

import ast
import json
import re
from datetime import UTC, date, datetime

NAN = "-1e9999"  # JSON has no NaN. The sandbox knows this spelling, which nothing else writes.

_WORDS = {"True": "true", "False": "false", "None": "null", "nan": NAN, "inf": "1e999"}
_WORDS |= {"true": "true", "false": "false", "null": "null", "NaN": NAN, "Infinity": "1e999"}
_TOKEN = re.compile(
    r"""'(?P<plain>[^'"\\\n]*+)'"""
    r"""|(?P<string>'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?)"""
    r"|(?<=[{ ])(?P<key>-?\d++)(?=:)"
    r"|Decimal\('(?P<decimal>[-+.\dE]++)'\)"
    r"|np\.(?:float|u?int)\d++\((?P<numpy>[-+.\de]++)\)"
    r"|UUID\('(?P<uuid>[-\da-f]++)'\)"
    r"|datetime\.(?P<moment>date(?:time)?\([\d, ]++(?:tzinfo=datetime\.timezone\.utc)?\))"
    r"|<\w++\.\w++: (?P<member>-?\d++|'[^'\\]*+')>"
    r"|(?<![\w.])(?P<record>[A-Za-z_](?:[\w.]|<locals>)*+\()(?=\w++=)"
    r"|(?<![\w.])(?P<field>[^\W\d]\w*+)="
    r"|(?<![\w.])(?P<word>[^\W\d]\w*+)"
    r"|(?P<bracket>\(|,?\))",
    re.DOTALL,
)


def to_json(text: str) -> str:
    """Raises `ValueError` for anything but data. A dataclass is an object, and a tuple a list."""
    closers: list[str] = []

    def rewrite(token: re.Match[str]) -> str:
        kind = token.lastgroup or ""
        found = token[kind]
        if kind in ("plain", "key", "uuid"):
            return f'"{found}"'
        if kind == "field":
            return f'"{found}":'
        if kind == "record" or found == "(":
            closers.append("}" if kind == "record" else "]")
            return "{" if kind == "record" else "["
        if kind == "bracket":
            return closers.pop()
        if kind == "word":
            return _WORDS[found]
        if kind in ("decimal", "numpy"):
            return found
        return json.dumps(_moment(found) if kind == "moment" else _literal(found))

    try:
        rewritten = _TOKEN.sub(rewrite, text)
        json.loads(rewritten, parse_int=len, parse_float=len, object_pairs_hook=len)  # Only checks.
    except (LookupError, SyntaxError, TypeError, OverflowError, RecursionError) as fault:
        raise ValueError("not Python's notation for data") from fault
    return rewritten


def _literal(source: str) -> object:
    try:
        return json.loads(source)
    except ValueError:
        return ast.literal_eval(source)


def _moment(call: str) -> str:
    numbers = [int(digits) for digits in re.findall(r"\d+", call)]
    if call.startswith("date("):
        return date(*numbers).isoformat()
    return datetime(*numbers, tzinfo=UTC if "tzinfo" in call else None).isoformat()  # type: ignore[misc, arg-type]
