"""Writes past calls and their results as messages, which every chat template shows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from msgspec.structs import replace

from callwright.config.spellings import Spelling
from callwright.errors import excerpt
from callwright.protocol.encoding import encode
from callwright.protocol.items import (
    FunctionCall,
    FunctionCallOutput,
    InputText,
    Message,
    images_of,
    text_of,
)
from callwright.protocol.model import HistoryItem, Turn
from callwright.schema.repair import parse_leniently
from callwright.upstreams.special_tokens import as_markup

_PLACEHOLDER = re.compile("NAME|ARGUMENTS|KEY|VALUE|JSON")


def with_calls_as_text(turn: Turn, spelling: Spelling) -> Turn:
    history, corrections = (
        list(_as_text(one, spelling)) for one in (turn.history, turn.corrections)
    )
    return replace(turn, history=history, corrections=corrections)


def spelled(call: FunctionCall, spelling: Spelling) -> str:
    arguments = call.arguments
    with suppress(ValueError):  # A call that was rejected may be broken.
        if spelling.argument and isinstance(values := parse_leniently(arguments), dict):
            each = (_spelled_argument(*one, spelling.argument) for one in values.items())
            arguments = spelling.separator.join(each)
    return _filled(spelling.call, NAME=call.name, ARGUMENTS=arguments)


def _as_text(history: list[HistoryItem], spelling: Spelling) -> Iterator[HistoryItem]:
    calls: dict[str, FunctionCall] = {}
    for _, run in groupby(history, type):
        items = list(run)
        for item in items:
            if isinstance(item, FunctionCall):
                calls[item.call_id] = item
                yield Message("assistant", spelled(item, spelling))
            elif isinstance(item, FunctionCallOutput):
                call = calls[item.call_id]
                source = (
                    f"{call.name}({excerpt(call.arguments, 200)})" if len(items) > 1 else call.name
                )
                said = InputText(f"Result of {source}: {text_of(item.output)}")
                yield Message("user", [said, *images_of(item.output)])
            else:
                yield item


def _spelled_argument(key: str, value: object, form: str) -> str:
    json = encode(value)
    return _filled(form, KEY=key, JSON=json, VALUE=value if isinstance(value, str) else json)


def _filled(form: str, **values: str) -> str:
    return _PLACEHOLDER.sub(lambda found: values[found[0]], as_markup(form))
