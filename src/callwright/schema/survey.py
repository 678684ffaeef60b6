"""What a valid value can still get wrong: a key that nobody reads, and `3.0` for an integer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

from callwright.schema.faults import Path
from callwright.schema.outline import Outline

_FRACTIONS = {float, Decimal}


class Survey:
    """Notes stray keys, and writes whole numbers as integers.

    It takes all the values of one place together, so a long list of rows costs little.
    """

    def __init__(self, value: Any, outline: Outline) -> None:
        self.has_changed = False
        self._strays: list[tuple[str, list[Any], Outline]] = []
        self.value = self._as_wanted(value, outline)
        self._visit([value], {type(value)}, outline)

    def strays(self) -> Iterator[tuple[Path, Collection[str]]]:
        """Where each stray key first stands, and the keys that belong there."""
        for key, objects, outline in self._strays:
            holder = next(one for one in objects if key in one)
            yield (*next(_paths_to(holder, self.value)), key), outline.keys

    def _visit(self, values: list[Any], kinds: set[type], outline: Outline) -> None:
        if dict in kinds:
            objects = values if len(kinds) == 1 else [one for one in values if type(one) is dict]
            columns = _columns(map(dict.items, objects))
            if not outline.takes_other_keys:
                self._strays += [(k, objects, outline) for k in columns if k not in outline.keys]
            self._descend(objects, columns, outline)
        if list in kinds:
            arrays = [one for one in values if type(one) is list]
            columns = (
                _columns(map(enumerate, arrays)) if outline.leading else {0: [*chain(*arrays)]}
            )
            self._descend(arrays, columns, outline)

    def _descend(self, holders: list[Any], columns: dict[Any, list[Any]], outline: Outline) -> None:
        has_fractions = False
        for step, column in columns.items():
            if not (inner := outline.at(step)).is_blank:
                kinds = set(map(type, column))
                has_fractions |= bool(kinds & _FRACTIONS) and inner.wants_integer
                self._visit(column, kinds, inner)
        for holder in holders if has_fractions else ():
            for step, one in _members(holder):
                holder[step] = self._as_wanted(one, outline.at(step))

    def _as_wanted(self, value: Any, outline: Outline) -> Any:
        if type(value) in _FRACTIONS and outline.wants_integer and value == int(value):
            self.has_changed = True
            return int(Decimal(str(value)))
        return value


def _columns(rows: Iterable[Iterable[tuple[Any, Any]]]) -> dict[Any, list[Any]]:
    columns = defaultdict(list)
    for step, one in chain.from_iterable(rows):
        columns[step].append(one)
    return columns


def _members(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def _paths_to(wanted: Any, value: Any) -> Iterator[Path]:
    if value is wanted:
        yield ()
    for step, inner in _members(value):
        yield from ((step, *path) for path in _paths_to(wanted, inner))
