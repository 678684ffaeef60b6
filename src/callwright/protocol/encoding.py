"""Writes JSON: compactly with every digit of a decimal number, or for a person to read."""

import re
from typing import Any

import msgspec

_ENCODER = msgspec.json.Encoder(decimal_format="number")
# Any other escape is matched too, or its second backslash could pass for the start of one.
_ESCAPE = re.compile(
    r"((?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\u(?i:(?!00[0-7]|d[89a-f])[0-9a-f]{4}))|\\."
)


def encode(value: Any) -> str:
    return _ENCODER.encode(value).decode()


def unescaped(json: str) -> str:
    """With the characters beyond ASCII in the place of their escapes."""
    return _ESCAPE.sub(_character, json) if "\\u" in json else json


def _character(escape: re.Match[str]) -> str:
    digits = escape[1] and escape[1].lower().replace("\\u", "")
    return bytes.fromhex(digits).decode("utf-16-be") if digits else escape[0]
