"""Calls that users and tools have written into the history. To repeat one is to quote it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from callwright.protocol.items import FunctionCallOutput, Message, text_of
from callwright.protocol.model import Call, HistoryItem
from callwright.schema.repair import parse_leniently
from callwright.upstreams.recovery.bodies import call_in
from callwright.upstreams.recovery.known import Written, calls_written_in

_NO_LETTERS = re.compile(r"\\[nrt]|[^\w({<\0]|_")

Identity = tuple[str, bytes]


def identity(call: Call) -> Identity:
    """Equal for two spellings of one call, also where repair would make them equal."""
    try:
        value = _untyped(parse_leniently(call.arguments or "{}"))
    except (ValueError, RecursionError):
        value = call.arguments
    return _last_name(call.name), msgspec.json.encode(value, order="sorted")


def _untyped(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            return _untyped(parse_leniently(value))
        return value.replace("\u200b", "")  # The model read special tokens with this in them.
    if isinstance(value, dict):
        return {key: _untyped(inner) for key, inner in value.items()}
    return [_untyped(inner) for inner in value] if isinstance(value, list) else value


def _calls_within(pending: list[Any]) -> Iterator[Call]:
    """The calls in these texts and, where a text is JSON, in its objects and its strings."""
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            yield call_in(value)
            pending += value.values()
        elif isinstance(value, str) and any(mark in value for mark in "<[{"):
            yield from calls_written_in(value)
            with suppress(ValueError):
                pending.append(parse_leniently(value))


def others_texts(history: list[HistoryItem]) -> Iterator[str]:
    for item in history:
        if isinstance(item, FunctionCallOutput):
            yield text_of(item.output)
        elif isinstance(item, Message) and item.role == "user":
            yield text_of(item.content)


class Planted:
    def __init__(self, history: list[HistoryItem]) -> None:
        self._texts = list(others_texts(history))
        self._calls = {identity(call) for call in _calls_within(self._texts[:]) if call.name}

    @cached_property
    def _letters(self) -> str:
        return _letters("\0".join(self._texts))

    def has(self, written: Written) -> bool:
        if any(identity(call) in self._calls for call in written.calls):
            return True
        # One that only the general rule can read is known by its letters.
        is_unlisted = any(call.format == "other" for call in written.calls)
        sources = (
            _letters(written.source),
            *(_letters(one.name + one.arguments) for one in written.calls),
        )
        return is_unlisted and any(one in self._letters for one in sources)


def _letters(text: str) -> str:
    """Opening brackets stay, all alike, so that prose with the same words does not match."""
    return _NO_LETTERS.sub("", text).replace("{", "(")


def _last_name(name: str) -> str:
    """What stays of a name however it is mended."""
    return _letters(re.split(r"\.|__", name)[-1].lower())
