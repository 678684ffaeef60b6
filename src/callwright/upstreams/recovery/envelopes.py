"""Tells JSON that holds a call from JSON that is data, where no format says which it is."""

from collections.abc import Callable, Collection
from typing import Any

import regex

from callwright.protocol.encoding import encode
from callwright.protocol.model import Call
from callwright.upstreams.recovery.bodies import broken

Parameters = Callable[[str], Collection[str] | None]  # Of a tool. None if there is no such tool.

_NAMES = (
    *("name", "tool", "tool_name", "function", "function_name"),
    *("action", "command", "recipient_name"),
)
_ARGUMENTS = (
    *("arguments", "args", "parameters", "params", "input"),
    *("action_input", "tool_input", "tool_args", "function_args"),
)
_WRAPPERS = (
    *("function", "function_call", "call", "params"),
    *("tool_call", "tool_calls", "tool_use", "tool_uses"),
)
_ASIDES = (
    *("type", "id", "call_id", "tool_call_id", "index"),
    *("role", "content", "thought", "reasoning", "jsonrpc", "method"),
)


def plain(key: str) -> str:
    """The same for `tool_name` and `toolName`."""
    return key.lower().replace("_", "")


def _key(*keys: str) -> str:
    return rf"""{_}["']?(?i:{"|".join(keys).replace("_", "_?")})["']?{_}:{_}"""


KEYS = {plain(key) for key in (*_NAMES, *_ARGUMENTS, *_WRAPPERS)}
_ = r"\s{0,64}+"
_SCALAR = r"""(?:"(?:[^"\\]|\\.){0,400}+"|'[^']{0,400}+'|\w{1,20}+)"""
_NAME = r"(?P<name>[\w.-]{1,128}+)"
# An object is in doubt only until its first key that no envelope has, so that data streams.
OPENING = regex.compile(
    rf"{_}\{{(?:{_key(*_NAMES, *_ASIDES)}{_SCALAR}{_},){{0,6}}?"
    rf"""(?:{_key(*_ARGUMENTS, *_WRAPPERS)}["'{{\[])"""
)
FIRST_NAME = regex.compile(
    rf"""{_}\{{(?:{_key(*_NAMES)}["']{_NAME}["']|{_}["']{_NAME}["']{_}:{_}\{{)"""
)


def calls_in(value: Any, parameters: Parameters, *, is_marked: bool) -> list[Call]:
    """The calls that a value consists of, or none if any part of it is something else."""
    if isinstance(value, list):
        each = [calls_in(one, parameters, is_marked=is_marked) for one in value]
        return [call for calls in each for call in calls] if all(each) else []
    if not isinstance(value, dict):
        return []
    members = {key: inner for key, inner in value.items() if not _is_among(key, _ASIDES)}
    names = [key for key in members if _is_among(key, _NAMES) and isinstance(members[key], str)]
    if names:
        return _named(members.pop(names[0]), members, parameters, is_marked)
    if len(members) != 1:
        return []
    [(key, inner)] = members.items()
    if _is_among(key, _WRAPPERS):
        return calls_in(inner, parameters, is_marked=is_marked)
    # Data has keys such as "table" too.
    is_call = (is_marked or not _is_a_word(key)) and fits(inner, parameters(key))
    return [Call(key, encode(inner))] if is_call else []


def fits(arguments: Any, parameters: Collection[str] | None) -> bool:
    if parameters is None or not isinstance(arguments, dict):
        return False
    return all(key in parameters for key in arguments)


def _named(name: str, rest: dict[str, Any], parameters: Parameters, is_marked: bool) -> list[Call]:
    listed = parameters(name)
    if len(rest) == 1 and _is_among(key := next(iter(rest)), _ARGUMENTS):
        given = rest[key]
        is_schema = isinstance(given, dict) and {"type", "properties"} <= given.keys()
        is_tool = listed is not None or is_marked or key == "arguments"
        is_tool |= key == "parameters" and "_" in name
        if is_tool and not is_schema and isinstance(given, dict | str):
            return [Call(name, given if isinstance(given, str) else encode(given))]
    if listed is not None and isinstance(rest.get("arguments"), dict):
        return [broken(name, encode(rest))]
    if not fits(rest, listed):
        return []
    if rest:  # The arguments stand beside the name.
        return [broken(name, encode(rest))]
    return [Call(name, "{}")] if is_marked or not (listed and _is_a_word(name)) else []


def _is_a_word(name: str) -> bool:
    return name.isalpha() and name[1:].islower()


def _is_among(key: str, keys: tuple[str, ...]) -> bool:
    return plain(key) in map(plain, keys)
