"""Repairs of a value that have one meaning. None of them invents or completes one.

The validator's own faults say where they are needed, so they follow a schema to any depth and
cannot touch a value that is valid.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from callwright.schema.faults import Fault, Path
from callwright.schema.outline import Outline
from callwright.schema.repair import Written, parse_leniently

Mends = dict[Path, Any]

_LEFT_OUT = object()
_MAX_ROUNDS = 8  # Each string that holds JSON may hold further faults.
_WRAPPERS = {"arguments", "args", "parameters", "params", "properties", "input", "kwargs"}


def wrapper(value: Any, outline: Outline, tool: Collection[str], *, is_valid: bool) -> str | None:
    """The key under which a model has put all of its arguments, if it has."""
    if not isinstance(value, dict) or (is_valid and outline.takes_other_keys):
        return None
    match [key for key, one in value.items() if not (key == "name" and one in [*tool])]:
        case [str(key)] if key not in outline.keys and (key in _WRAPPERS or key in tool):
            with suppress(ValueError):
                inner = parse_leniently(value[key]) if isinstance(value[key], str) else value[key]
                return key if isinstance(inner, dict) else None
    return None


class Repairs:
    """`untyped` text is from a format that writes every value as a string."""

    def __init__(
        self, text: str, faults_of: Callable[[Any], list[Fault]], outline: Outline, *, untyped: bool
    ) -> None:
        self._text, self._written = text, Written(text)
        self._faults_of, self._outline = faults_of, outline
        self._untyped = untyped
        self._may_drop = self.has_changed = False
        self._known: dict[Fault, Mends] = {}

    def made(self, *, may_drop: bool) -> Any:
        """The repaired value. With `may_drop`, a field that says "no value" is left out."""
        self._may_drop, self.has_changed = may_drop, False
        root = [parse_leniently(self._text)]
        if self._untyped and isinstance(root[0], dict):
            self._apply(self._nulls(root[0]), root)
        for _ in range(_MAX_ROUNDS):
            mends, _ = self._mends(self._faults_of(root[0]))
            if not mends:
                break
            self._apply(mends, root)
        return root[0]

    def _apply(self, mends: Mends, root: list[Any]) -> None:
        for path in sorted(mends, key=len, reverse=True):
            *parents, last = (0, *path)
            holder = reduce(lambda outer, step: outer[_key(outer, step)], parents, root)
            if mends[path] is _LEFT_OUT:
                del holder[_key(holder, last)]
            else:
                holder[_key(holder, last)] = mends[path]
            self.has_changed = True

    def _nulls(self, fields: dict[str, Any]) -> Mends:
        """Between tags, the word is a null wherever the field need not have a value."""
        words = {
            key: word
            for key, one in fields.items()
            if isinstance(one, str)
            and (word := one.strip()) in ("null", "None")
            and not self._outline.at(key).offers(word)
        }
        faults = self._faults_of(fields | dict.fromkeys(words)) if words else []
        refused = {str(fault.path[0]) for fault in faults if fault.path}
        return {
            (key,): None
            for key, word in words.items()
            if key not in refused or (word == "null" and not self._outline.requires(key))
        }

    def _mends(self, faults: list[Fault]) -> tuple[Mends, bool]:
        """New values by place, and whether they answer every fault."""
        mends: Mends = {}
        for fault in faults:
            if fault not in self._known:
                self._known[fault] = self._mends_of(fault)
            mends |= self._known[fault]
        return mends, all(self._known[fault] or fault.path in mends for fault in faults)

    def _mends_of(self, fault: Fault) -> Mends:
        if self._may_drop and fault.is_field and self._says_nothing(fault):
            return {fault.path: _LEFT_OUT}
        if fault.branches:
            tried = [self._mends(branch) for branch in _meant(fault)]
            readings = [mends for mends, complete in tried if complete]
            return readings[0] if readings and all(one == readings[0] for one in readings) else {}
        try:
            return {fault.path: self._retyped(fault)} if fault.is_mistyped else {}
        except (ValueError, LookupError):
            return {}

    def _says_nothing(self, fault: Fault) -> bool:
        is_blank = isinstance(fault.value, str) and not fault.value.strip()
        return fault.value is None or (is_blank and (self._untyped or _is_of_another_type(fault)))

    def _retyped(self, fault: Fault) -> Any:
        value, choices = fault.value, fault.choices or {}
        if isinstance(value, str):
            alike = choices.get(value.strip().casefold(), ())
            return alike[0] if len(alike) == 1 else parse_leniently(value)
        # Strings in a list may be several values, or the words or lines of one.
        is_unclear = isinstance(value, list) and all(isinstance(one, str) for one in value)
        is_plain = fault.path and value is not None and not is_unclear
        if is_plain and (choices or "string" in fault.types):
            text = reduce(getitem, fault.path, self._written).text
            if not choices or text.casefold() in choices:
                return text
        raise LookupError


def _meant(union: Fault) -> list[list[Fault]]:
    """A faulty object is not made a string if some alternative takes objects."""
    if isinstance(union.value, str):
        return union.branches
    near = [branch for branch in union.branches if not _refuses_type(branch, union.path)]
    return near or union.branches


def _refuses_type(faults: list[Fault], path: Path) -> bool:
    return any(one.path == path and _is_of_another_type(one) for one in faults)


def _is_of_another_type(fault: Fault) -> bool:
    if fault.branches:
        return all(_refuses_type(branch, fault.path) for branch in fault.branches)
    return fault.is_mistyped


def _key(holder: Any, step: str | int) -> Any:
    """The validator reports a key of digits as a number."""
    return str(step) if isinstance(holder, dict) else step
