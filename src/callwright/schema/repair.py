"""Repairs that have one meaning. None of them invents, drops or completes a value."""

import json
import re
from decimal import Decimal
from typing import Any, NoReturn

from callwright.protocol.encoding import encode
from callwright.schema.faults import Explainer, Fault, Path

Mends = dict[Path, Any]

_FENCED = re.compile(r"```[\w+-]*+[ \t]*+\r?\n?(.*)```", re.DOTALL)
_SPELLING = re.compile(
    r"""(?P<kept>"(?:[^"\\]++|\\.)*+"?|[\[{,]\s*+,)"""
    r"""|'(?P<quoted>(?:[^'\\]++|\\.)*+)(?P<closed>')?"""
    r"|(?P<word>[^\W\d]\w*+)(?P<colon>\s*+:)?"
    r"|,(?=\s*+[\]}])",
    re.DOTALL,
)
_ESCAPE_OR_QUOTE = re.compile(r'\\.|"', re.DOTALL)
_REQUOTED = {"\\'": "'", '"': '\\"'}
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_MAX_STRING_NESTING = 8
_MAX_DEPTH = 200


def unfence(text: str) -> str:
    """The inside of a code fence that spans the whole text."""
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def parse_leniently(text: str) -> Any:
    """Parses JSON despite a fence, trailing commas, raw line breaks, or a script's spelling."""
    text = unfence(text).strip()
    try:
        return _loads(text)
    except ValueError:
        return _loads(_SPELLING.sub(_as_json, text))


def decode_misplaced_strings(value: Any, explainer: Explainer) -> Any:
    """Decodes each string that stands where the schema wants another type, such as `"3"`.

    The validator's own faults say where those are, so this follows the schema to any depth and
    cannot touch a value that is valid.
    """
    root = [value]
    for _ in range(_MAX_STRING_NESTING):
        mends, _ = _mends(explainer.faults(root[0]), {})
        if not mends:
            break
        for path, decoded in mends.items():
            *parents, last = (0, *path)
            holder: Any = root
            for step in parents:
                holder = holder[str(step) if isinstance(holder, dict) else step]
            holder[str(last) if isinstance(holder, dict) else last] = decoded
    return root[0]


def _as_json(token: re.Match[str]) -> str:
    if word := token["word"]:
        return f'"{word}":' if token["colon"] else _PYTHON_WORDS.get(word, word)
    if token["closed"]:
        inside = _ESCAPE_OR_QUOTE.sub(lambda one: _REQUOTED.get(one[0], one[0]), token["quoted"])
        return f'"{inside}"'
    return "" if token[0] == "," else token[0]


def _mends(faults: list[Fault], known: dict[Fault, Mends]) -> tuple[Mends, bool]:
    """New values by place, and whether they answer every fault."""
    mends: Mends = {}
    complete = True
    for fault in faults:
        if fault not in known:
            known[fault] = _mends_of(fault, known)
        mends |= known[fault]
        complete = complete and bool(known[fault])
    return mends, complete


def _mends_of(fault: Fault, known: dict[Fault, Mends]) -> Mends:
    if fault.branches:
        tried = [_mends(branch, known) for branch in fault.branches]
        readings = [mends for mends, complete in tried if complete]
        return readings[0] if readings and all(one == readings[0] for one in readings) else {}
    if fault.misplaced is None:
        return {}
    try:
        return {fault.path: parse_leniently(fault.misplaced)}
    except ValueError:
        return {}


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs) and any(members[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return members


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


def _exact(number: str) -> float | Decimal:
    """A float, as in the schema that it is compared with, unless that would lose digits."""
    near, exact = float(number), Decimal(number)
    return near if Decimal(repr(near)) == exact else exact


_DECODER = json.JSONDecoder(
    strict=False,
    parse_float=_exact,
    parse_constant=_not_json,
    object_pairs_hook=_without_conflicts,
)


def _loads(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except (RecursionError, ArithmeticError) as fault:
        raise ValueError(str(fault)) from None
    if len(text) > _MAX_DEPTH:
        _check_depth(value)
    if "\\u" in text:
        encode(value)  # Raises on half of a surrogate pair.
    return value


def _check_depth(value: Any) -> None:
    """Refuses what would overflow the stack of the code that walks it later."""
    level = [value]
    for _ in range(_MAX_DEPTH):
        level = [
            inner
            for one in level
            if isinstance(one, dict | list)
            for inner in (one.values() if isinstance(one, dict) else one)
        ]
        if not level:
            return
    raise ValueError("it is nested too deeply")
