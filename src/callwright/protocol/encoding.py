"""Writes a value as compact JSON, with every digit of a decimal number."""

from typing import Any

import msgspec

_ENCODER = msgspec.json.Encoder(decimal_format="number")


def encode(value: Any) -> str:
    return _ENCODER.encode(value).decode()
