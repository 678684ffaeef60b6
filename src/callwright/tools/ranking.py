"""Ranks deferred tools for a query, with BM25 over their names, descriptions and parameters."""

import logging
import re
from collections.abc import Iterator, Sequence

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN

from callwright.tools.tool import Tool

logging.getLogger("bm25s").setLevel(logging.WARNING)  # On import, it sets itself to DEBUG.

_NAME_WEIGHT = 2
_QUERY_LENGTH = 4000
_STOPWORDS = frozenset(STOPWORDS_EN)
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_IDENTIFIER = re.compile(r"[\w./-]+")
_SCHEMA_TEXTS = ("description", "title", "enum")


class Index:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._by_name: dict[str, list[Tool]] = {}
        for tool in tools:
            for name in {tool.name, tool.function.name}:
                self._by_name.setdefault(name, []).append(tool)
        stemmer = Stemmer.Stemmer("english")
        self._ranker = bm25s.BM25()
        documents = [_words(_document(tool), stemmer) or ["-"] for tool in tools]
        self._ranker.index(documents, show_progress=False)

    def search(self, query: str, limit: int) -> list[Tool]:
        """The best tools first. One that shares no word with the query is never among them."""
        query = query[:_QUERY_LENGTH]
        names = _IDENTIFIER.findall(query)
        is_named = all(name in self._by_name for name in names)
        found = [tool for name in names for tool in self._by_name[name]] if is_named else []
        if words := list(dict.fromkeys(_words(query, Stemmer.Stemmer("english")))):
            scores = self._ranker.get_scores(words)
            best = np.argpartition(-scores, min(limit, len(scores)) - 1)[:limit]
            ranked = sorted(best, key=lambda at: (-scores[at], at))
            found += [self._tools[at] for at in ranked if scores[at] > 0]
        return list(dict.fromkeys(found))[:limit]


def _words(text: str, stemmer: Stemmer.Stemmer) -> list[str]:
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())
    return list(stemmer.stemWords([word for word in words if word not in _STOPWORDS]))


def _document(tool: Tool) -> str:
    group = [tool.group.name, tool.group.description] if tool.group else []
    function = tool.function
    named = [tool.name] * _NAME_WEIGHT
    return " ".join([*named, *group, function.description, *_texts(function.parameters)])


def _texts(schema: object) -> Iterator[str]:
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            if isinstance(properties := node.get("properties"), dict):
                yield from properties
            for key, value in node.items():
                if key in _SCHEMA_TEXTS and not isinstance(value, dict):
                    yield str(value)
                else:
                    waiting.append(value)
