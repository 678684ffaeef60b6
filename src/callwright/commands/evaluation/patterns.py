"""Expected values. A pattern is JSON, in which `{"$any": [...]}` stands for any of several values.

With `"$optional": true` beside it, the key that holds it may also be absent.
"""

import re
from typing import Any

ANY, OPTIONAL = "$any", "$optional"

_IGNORED_IN_LOOSE_TEXT = re.compile(r"[ ,./\-_*^]")


def matches(value: Any, pattern: Any, *, loose_text: bool) -> bool:
    def fits(value: Any, pattern: Any) -> bool:
        match value, pattern:
            case _, {"$any": choices}:
                return any(fits(value, choice) for choice in choices)
            case dict(), dict():
                return value.keys() <= pattern.keys() and all(
                    fits(value[key], wanted) if key in value else _is_optional(wanted)
                    for key, wanted in pattern.items()
                )
            case list(), list():
                return len(value) == len(pattern) and all(map(fits, value, pattern))
            case str(), str() if loose_text:
                return _loosened(value) == _loosened(pattern)
        return bool(value == pattern) and isinstance(value, bool) == isinstance(pattern, bool)

    return fits(value, pattern)


def check_pattern(pattern: Any) -> None:
    if isinstance(pattern, dict):
        if pattern.keys() & {ANY, OPTIONAL} and not (
            pattern.keys() <= {ANY, OPTIONAL}
            and isinstance(pattern.get(ANY), list)
            and isinstance(pattern.get(OPTIONAL, False), bool)
        ):
            raise ValueError(f'Write a choice as {{"{ANY}": [VALUE, ...], "{OPTIONAL}": true}}')
        pattern = list(pattern.values())
    if isinstance(pattern, list):
        for part in pattern:
            check_pattern(part)


def _is_optional(pattern: Any) -> bool:
    return isinstance(pattern, dict) and pattern.get(OPTIONAL) is True


def _loosened(text: str) -> str:
    return _IGNORED_IN_LOOSE_TEXT.sub("", text).lower().replace("'", '"')
