"""Readers for the bodies of calls written as text.

A reader gets the text, where the body starts and the name from the head. It returns the calls and
where the body ends, having read no further, so that a scan stays linear. A body that is broken
still gives its call, with broken arguments: the model is then asked again.
"""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from callwright.schema.repair import encode, parse_leniently, parse_python, python_literal
from callwright.upstreams.interface import Call

Body = tuple[list[Call], int]
Reader = Callable[[str, int, str], Body]

_TOKEN = re.compile(r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|[\[\]{}<]""", re.DOTALL)
_NAME_FIELD = re.compile(r"""["']name["']\s*:\s*["']([^"']{1,128})["']""")
_NEXT_ENVELOPE = re.compile(r"""[\s;,]*+(?=\{\s*+["'](?:name|type)["'])""")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_ENVELOPE_KEYS = {"name", "type", "id", *_ARGUMENT_KEYS}


def arguments(text: str, start: int, name: str) -> Body:
    """A JSON object of arguments."""
    end = _end_of_value(text, start)
    return [Call(name, text[start:end])], end


def envelopes(text: str, start: int, _name: str) -> Body:
    """JSON objects that each hold a name and arguments, in a row or in a list."""
    calls: list[Call] = []
    while True:
        end = _end_of_value(text, start)
        calls += _unwrap(text[start:end])
        following = _NEXT_ENVELOPE.match(text, end)
        if not following:
            return calls, end
        start = following.end()


def pythonic(text: str, start: int, _name: str) -> Body:
    """A Python list of calls with keyword arguments."""
    end = _end_of_value(text, start)
    source = text[start:end]
    with suppress(ValueError):
        listed = parse_python(source)
        if isinstance(listed, ast.List):
            return [_python_call(node) for node in listed.elts], end
    return [Call(source[1:].partition("(")[0], source)], end


def tagged(opening: str, closing: str, *, padded: bool = False) -> Reader:
    """Each value between its own tags. `padded` ones stand on lines of their own."""
    parameter = re.compile(rf"\s*+{opening}")
    # A value may itself hold the closing tag; the real one is followed by another tag.
    value_end = re.compile(rf"{re.escape(closing)}(?=\s*+(?:<|\Z))")

    def read(text: str, start: int, name: str) -> Body:
        values: dict[str, Any] = {}
        position = start
        while opened := parameter.match(text, position):
            closed = value_end.search(text, opened.end())
            if not closed:
                return [Call(name, text[start:])], len(text)
            value: Any = text[opened.end() : closed.start()]
            if padded:
                value = value.removeprefix("\n").removesuffix("\n")
            if opened.groupdict().get("json"):
                with suppress(ValueError):
                    value = parse_leniently(value)
            values[opened["key"]] = value
            position = closed.end()
        return [Call(name, encode(values), untyped=True)], position

    return read


def quoted_by(quote: str) -> Reader:
    """An object with bare keys, whose strings stand between two `quote` marks."""
    mark, word = re.escape(quote), r"[^\s:,<\[\]{}]++"
    token = re.compile(
        rf"{mark}(?P<string>.*?)(?:{mark}|\Z)|(?P<key>{word})(?=\s*+:)|{word}|.", re.DOTALL
    )

    def read(text: str, start: int, name: str) -> Body:
        json, depth = [], 0
        for found in token.finditer(text, start):
            json.append(encode(found[found.lastgroup]) if found.lastgroup else found[0])
            depth += (found[0] == "{") - (found[0] == "}")
            if not depth:
                return [Call(name, "".join(json))], found.end()
        return [Call(name, "".join(json))], len(text)

    return read


def _end_of_value(text: str, start: int) -> int:
    """Where the brackets that open at `start` close, or else where the next tag begins."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        mark = text[token.start()]
        if mark == "<":
            return token.start()
        depth += (mark in "[{") - (mark in "]}")
        if depth <= 0:
            return token.end()
    return len(text)


def _unwrap(source: str) -> list[Call]:
    try:
        value = parse_leniently(source)
    except ValueError:
        named = _NAME_FIELD.search(source)
        return [Call(named[1] if named else "", source)]
    return [_call_in(one) for one in (value if isinstance(value, list) else [value])]


def _call_in(envelope: Any) -> Call:
    """The call, or one without a name if this is some other JSON."""
    if isinstance(envelope, dict) and isinstance(envelope.get("function"), dict):
        envelope = envelope["function"]
    if not isinstance(envelope, dict) or not envelope.keys() <= _ENVELOPE_KEYS:
        return Call("", "")
    given: Any = next((envelope[key] for key in _ARGUMENT_KEYS if key in envelope), {})
    return Call(str(envelope.get("name", "")), given if isinstance(given, str) else encode(given))


def _python_call(node: ast.expr) -> Call:
    if not isinstance(node, ast.Call) or node.args or not all(one.arg for one in node.keywords):
        raise ValueError("not a call with keyword arguments")
    values = {keyword.arg: python_literal(keyword.value) for keyword in node.keywords}
    return Call(ast.unparse(node.func), encode(values))
