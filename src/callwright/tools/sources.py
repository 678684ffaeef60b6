"""Guesses which tool gives the id that another needs. A small model would make the id up."""

import re
from collections import defaultdict
from collections.abc import Collection

from callwright.tools.program_guide import path_of
from callwright.tools.tool import Tool

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_WORDS = {"id", "ref", "uuid", "sku", "code", "number", "key"}
_LOOKUP_WORDS = {"search", "find", "list", "lookup"}


def is_id(key: str) -> bool:
    return not _ID_WORDS.isdisjoint(_words(key)[-1:])


class Sources:
    def __init__(self, tools: Collection[Tool]) -> None:
        self._lookups: defaultdict[str, list[Tool]] = defaultdict(list)  # By the words of a name.
        for tool in tools:
            if _LOOKUP_WORDS.intersection(words := _words(tool.own_name)):
                for word in words:
                    self._lookups[word].append(tool)

    def of(self, key: str) -> str | None:
        """The path of the likeliest tool: one that looks such things up, and needs no id itself."""
        subjects = [word for word in _words(key) if word not in _ID_WORDS]
        named = (tool for word in subjects for tool in self._lookups.get(word, ()))
        found = next((tool for tool in named if not any(map(is_id, _required(tool)))), None)
        return path_of(found) if found else None


def _words(name: str) -> list[str]:
    return [word.lower().removesuffix("s") for word in _WORD.findall(name)]


def _required(tool: Tool) -> list[str]:
    return list(tool.function.parameters.get("required", ()))
