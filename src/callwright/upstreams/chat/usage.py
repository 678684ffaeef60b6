"""Reads the tokens that a server reports. A figure that cannot be true counts as missing."""

from typing import Any

from callwright.protocol.response import MOST_TOKENS, InputTokensDetails, OutputTokensDetails, Usage


def read_usage(reported: Any) -> Usage:
    read, written = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
    cached = _count(reported, "prompt_tokens_details", "cached_tokens")
    cached = cached or _count(reported, "prompt_cache_hit_tokens")
    thought = _count(reported, "completion_tokens_details", "reasoning_tokens")
    rest = _count(reported, "total_tokens") - read - written
    if read and rest > 0:  # Gemini and xAI leave thinking out of the completion's tokens.
        written += rest
        thought = thought or rest
    return Usage(
        read,
        InputTokensDetails(min(cached, read)),
        written,
        OutputTokensDetails(min(thought, written)),
        read + written,
    )


def _count(value: Any, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    try:
        return int(value) if value and 0 < float(value) <= MOST_TOKENS else 0
    except (TypeError, ValueError, OverflowError):
        return 0
