"""Readers for the bodies of calls written as text.

A reader gets the text, where the body starts and the name from the head. It returns the calls and
where the body ends, having read no further, so that a scan stays linear. A body that is broken
still gives its call, with broken arguments: the model is then asked again.
"""

import ast
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from typing import Any

from callwright.protocol.encoding import encode
from callwright.protocol.model import Call
from callwright.schema.repair import parse_leniently

Body = tuple[list[Call], int]
Reader = Callable[[str, int, str], Body]

_TOKEN = re.compile(r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|[\[\]{}()<]""", re.DOTALL)
_NAME_FIELD = re.compile(r"""\bname["']?\s*+:\s*["']([^"']{1,128})["']""")
_NEXT_ENVELOPE = re.compile(r"""[\s;,]*+(?=\{\s*+["'](?:name|type)["'])""")
_NAME_KEYS = ("name", "tool_name", "tool", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_ENVELOPE_KEYS = {"type", "id", "index", "tool_call_id", *_NAME_KEYS, *_ARGUMENT_KEYS}
_NEXT_PYTHON_CALL = re.compile(r"[\s;,]*+(?=[\w.-]{1,128}\()")
_MAX_ELEMENT_DEPTH = 32
_JSON_WORDS = {"true": True, "false": False, "null": None}


def broken(name: str, source: str) -> Call:
    """A call that no repair can make valid."""
    return Call(name, f"{source}…")


def nothing(_text: str, start: int, _name: str) -> Body:
    return [], start


def lost(_text: str, start: int, _name: str) -> Body:
    return [broken("", "")], start


def arguments(text: str, start: int, name: str) -> Body:
    """A JSON object of arguments."""
    end = end_of_value(text, start)
    return [Call(name, text[start:end])], end


def envelopes(text: str, start: int, _name: str) -> Body:
    """JSON objects that each hold a name and arguments, in a row or in a list."""
    return _envelopes(text, start, is_marked=True)


def bare_envelopes(text: str, start: int, _name: str) -> Body:
    """The same without marks, so that only the exact shape tells them from other JSON."""
    return _envelopes(text, start, is_marked=False)


def pythonic(text: str, start: int, _name: str) -> Body:
    """A Python list of calls with keyword arguments."""
    end = end_of_value(text, start)
    source = text[start:end]
    faults = (SyntaxError, ValueError, MemoryError, RecursionError)
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        listed = ast.parse(source, mode="eval").body
        if isinstance(listed, ast.List):
            return [_python_call(node) for node in listed.elts], end
    return [broken(source[1:].partition("(")[0], source)], end


def python_calls(text: str, start: int, _name: str) -> Body:
    """Python calls with keyword arguments, one after another."""
    calls: list[Call] = []
    while True:
        opening = text.index("(", start)
        end = end_of_value(text, opening)
        [call, *_], _ = pythonic(f"[f{text[opening:end]}]", 0, "")  # Python has no `get-rate`.
        name = text[start:opening]
        is_broken = call.arguments.endswith("…")
        calls.append(broken(name, text[start:end]) if is_broken else Call(name, call.arguments))
        following = _NEXT_PYTHON_CALL.match(text, end)
        if not following:
            return calls, end
        start = following.end()


def elements(prefix: str) -> Reader:
    """Each value in an element of its own name, to any depth. `prefix` stands before every tag."""
    opening = re.compile(rf"\s*+{re.escape(prefix)}<(?P<key>[\w$.-]{{1,128}})>")

    def children(text: str, position: int, depth: int) -> tuple[list[tuple[str, Any]], int]:
        found: list[tuple[str, Any]] = []
        while depth < _MAX_ELEMENT_DEPTH and (opened := opening.match(text, position)):
            inner, position = children(text, opened.end(), depth + 1)
            closing = f"{prefix}</{opened['key']}>"
            end = text.index(closing, position)
            found.append((opened["key"], _nested(inner) if inner else text[position:end]))
            position = end + len(closing)
        return found, position

    def read(text: str, start: int, name: str) -> Body:
        try:
            values, end = children(text, start, 0)
            return [Call(name, encode(_nested(values, may_be_list=False)), untyped=True)], end
        except ValueError:
            return [broken(name, text[start:])], len(text)

    return read


def _nested(children: list[tuple[str, Any]], *, may_be_list: bool = True) -> Any:
    if may_be_list and all(key == "item" for key, _ in children):
        return [value for _, value in children]
    if len(members := dict(children)) < len(children):
        raise ValueError("a key has two values")
    return members


def tagged(opening: str, closing: str, *, padded: bool = False) -> Reader:
    """Each value between its own tags. `padded` ones stand on lines of their own."""
    parameter = re.compile(rf"\s*+{opening}")
    any_opening = re.compile(opening)
    # A value may itself hold the closing tag; the real one is followed by another of these tags.
    value_end = re.compile(rf"{closing}(?=\s*+(?:</|<\|close|{opening}|\Z))")

    def read(text: str, start: int, name: str) -> Body:
        values: dict[str, Any] = {}
        position, is_sound = start, True
        while opened := parameter.match(text, position):
            closed = value_end.search(text, opened.end())
            if not closed:
                return [broken(name, text[start:])], len(text)
            value: Any = text[opened.end() : closed.start()]
            if opened["key"] in values or any_opening.search(value):  # A closing tag is missing.
                is_sound = False
            if padded:
                value = value.removeprefix("\n").removesuffix("\n")
            if opened.groupdict().get("json"):
                with suppress(ValueError):
                    value = parse_leniently(value)
            values[opened["key"]] = value
            position = closed.end()
        if not is_sound:
            return [broken(name, text[start:position])], position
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


def end_of_value(text: str, start: int) -> int:
    """Where the brackets that open at `start` close, or else where the next tag begins."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        mark = text[token.start()]
        if mark == "<":
            return token.start()
        depth += (mark in "[{(") - (mark in "]})")
        if depth <= 0:
            return token.end()
    return len(text)


def _envelopes(text: str, start: int, *, is_marked: bool) -> Body:
    calls: list[Call] = []
    while True:
        end = end_of_value(text, start)
        calls += _unwrap(text[start:end], is_marked)
        following = _NEXT_ENVELOPE.match(text, end)
        if not following:
            return calls, end
        start = following.end()


def _unwrap(source: str, is_marked: bool) -> list[Call]:
    try:
        value = parse_leniently(source)
    except ValueError:
        named = _NAME_FIELD.search(source)
        return [broken(named[1] if named else "", source)]
    return [call_in(one, is_marked) for one in (value if isinstance(value, list) else [value])]


def call_in(envelope: Any, is_marked: bool = False) -> Call:
    """The call, or one without a name if this is some other JSON, such as a tool's definition."""
    if isinstance(envelope, dict) and isinstance(envelope.get("function"), dict):
        beside = {key: envelope[key] for key in _ARGUMENT_KEYS if key in envelope}
        envelope = beside | envelope["function"]
    if not isinstance(envelope, dict) or {"description", "parameters"} <= envelope.keys():
        return Call("", "")
    name = next((one for key in _NAME_KEYS if isinstance(one := envelope.get(key), str)), "")
    given = [envelope[key] for key in _ARGUMENT_KEYS if key in envelope]
    if len(given) > 1 or not envelope.keys() <= _ENVELOPE_KEYS:
        return broken(name, encode(envelope)) if is_marked else Call("", "")
    if not given:
        return Call(name, "{}")
    return Call(name, given[0] if isinstance(given[0], str) else encode(given[0]))


def _python_call(node: ast.expr) -> Call:
    if (
        isinstance(node, ast.Call)
        and [type(one) for one in node.args] == [ast.Dict]
        and not node.keywords
    ):
        return Call(ast.unparse(node.func), encode(_python_value(node.args[0])))
    if not isinstance(node, ast.Call) or node.args or not all(one.arg for one in node.keywords):
        raise ValueError("not a call with keyword arguments")
    values = {keyword.arg: _python_value(keyword.value) for keyword in node.keywords}
    if len(values) < len(node.keywords):
        raise ValueError("a keyword is repeated")
    return Call(ast.unparse(node.func), encode(values))


def _python_value(node: ast.expr | None) -> Any:
    """The JSON value of a Python literal, in which JSON's own three words may stand."""
    match node:
        case ast.Name(id=word) if word in _JSON_WORDS:
            return _JSON_WORDS[word]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_python_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            names = [_python_value(key) for key in keys]
            if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
                return dict(zip(names, map(_python_value, values), strict=True))
        case ast.Constant() | ast.UnaryOp():
            value = ast.literal_eval(node)
            is_number = isinstance(value, int) or (isinstance(value, float) and isfinite(value))
            if is_number or value is None or isinstance(value, str):
                return value
    raise ValueError("not a literal")
