"""Keeps a model's special tokens as text when users and tools write them.

A server tokenises the finished prompt, so `<|im_end|>` in a web page would end the turn. A
zero-width space after its first character makes it ordinary text, and is taken out again where
the model copies the token.
"""

import re
import secrets
from functools import lru_cache

from callwright.concurrency.offload import expect
from callwright.protocol.model import Call, Delta, Text

_BREAK = "\u200b"
_LONGEST = 80
_SECONDS_PER_BYTE = 0.02e-6
_OURS = f"~{secrets.token_hex(8)}~"  # Hides a token of our own from `defuse`, which takes it out.
_UNFINISHED = re.compile(rf"[<\[](?:(?:{_BREAK}|\\u200[bB])[^\s<>\]]*|\\(?:u(?:20{{0,2}})?)?)?\Z")
_BROKEN = re.compile(f"(?<=[<\\[])(?:{_BREAK}|\\\\u200[bB])")


def as_markup(text: str) -> str:
    """Our own text, whose special tokens the model must read as such."""
    return re.sub(r"[<\[]", lambda mark: mark[0] + _OURS, text)


def defuse(json: bytes, patterns: tuple[str, ...]) -> bytes:
    """Works on encoded JSON, where one scan covers every text."""
    expect(len(json) * _SECONDS_PER_BYTE)
    for pattern in _compiled(patterns):
        json = pattern.sub(_broken, json)
    return json.replace(_OURS.encode(), b"")


def restore(arguments: str, patterns: tuple[str, ...]) -> str:
    def mended(gap: re.Match[str]) -> str:
        token = (arguments[gap.start() - 1] + arguments[gap.end() : gap.end() + _LONGEST]).encode()
        return "" if any(one.match(token) for one in _compiled(patterns)) else gap[0]

    if _BREAK in arguments or "\\u200" in arguments:
        return _BROKEN.sub(mended, arguments)
    return arguments


class Restorer:
    """Restores tokens in streamed text. A piece waits only while it may end within one."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._patterns = patterns
        self._held: Text | None = None

    def feed(self, deltas: list[Delta]) -> list[Delta]:
        out: list[Delta] = []
        for delta in deltas:
            if held := self._held:
                self._held = None
                if isinstance(delta, Text) and delta.channel == held.channel:
                    delta = Text(
                        held.channel, held.text + delta.text, [*held.logprobs, *delta.logprobs]
                    )
                else:
                    out.append(
                        Text(held.channel, restore(held.text, self._patterns), held.logprobs)
                    )
            if isinstance(delta, Call):
                delta.arguments = restore(delta.arguments, self._patterns)
            elif isinstance(delta, Text) and ("<" in delta.text or "[" in delta.text):
                delta.text = restore(delta.text, self._patterns)
                if _UNFINISHED.search(delta.text[-_LONGEST:]):
                    self._held = delta
                    continue
            out.append(delta)
        return out


def _broken(token: re.Match[bytes]) -> bytes:
    text = token[0].decode()
    return (text[0] + _BREAK + text[1:]).encode()


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> list[re.Pattern[bytes]]:
    """One pattern for each first character: a search for a literal start is ten times faster."""
    by_start: dict[str, list[str]] = {}
    for pattern in patterns:
        by_start.setdefault(pattern[:1], []).append(pattern)
    return [re.compile("|".join(group).encode()) for group in by_start.values()]
