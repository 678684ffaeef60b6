"""Calls that users and tools have written into the history. To repeat one is to quote it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from callwright.concurrency.lazy import lazy
from callwright.concurrency.offload import expect
from callwright.protocol.items import FunctionCallOutput, Message, text_of
from callwright.protocol.model import Call, Turn
from callwright.protocol.scripts import values_in
from callwright.schema.repair import parse_leniently
from callwright.upstreams.recovery.bodies import call_in
from callwright.upstreams.recovery.known import Written, calls_written_in

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_NO_LETTERS = re.compile(r"(?:\\[nrt]|[^\w({<\0]|_)++")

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
        expect()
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


class Prompt:
    """What others have written to the model, looked into only when a reply gives cause."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    @property
    def size(self) -> int:
        return sum(map(len, self._texts))

    def mentions(self, mark: str) -> bool:
        return any(mark in text for text in self._texts)

    def asks_for(self, mark: str) -> bool:
        messages = (one for one in self._turn.history if isinstance(one, Message))
        asked = (text_of(one.content) for one in messages if one.role != "assistant")
        return any(mark in text for text in (self._turn.instructions or "", *asked))

    def has_call(self, written: Written) -> bool:
        if any(identity(call) in self._calls for call in written.calls):
            return True
        if not written.body:
            return False
        # One that only the general rule can read is known by its letters.
        spellings = (written.body, *(one.name + one.arguments for one in written.calls))
        return any(_letters(one) in self._letters for one in spellings)

    @lazy
    def _texts(self) -> list[str]:
        texts = []
        for item in self._turn.history:
            if isinstance(item, FunctionCallOutput):
                texts.append(text_of(item.output))
            elif isinstance(item, Message) and item.role == "user":
                texts.append(text_of(item.content))
            elif isinstance(item, Message) and self._turn.programs_first:
                texts += values_in(text_of(item.content))
        return texts

    @lazy
    def _calls(self) -> set[Identity]:
        return {identity(call) for call in _calls_within(self._texts[:]) if call.name}

    @lazy
    def _letters(self) -> str:
        return _letters("\0".join(self._texts))


def _letters(text: str) -> str:
    """Opening brackets stay, all alike, so that prose with the same words does not match."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    # With a function in place of the empty text, other threads get turns meanwhile.
    return _NO_LETTERS.sub(lambda _: "", text).replace("{", "(")


def _last_name(name: str) -> str:
    """What stays of a name however it is mended."""
    return _letters(re.split(r"\.|__", name)[-1].lower())
