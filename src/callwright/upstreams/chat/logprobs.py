"""Gives each piece of text the log probabilities of its own tokens.

A server reports tokens as the model writes them, but text is held back, and reasoning and calls
are taken out of it. So each piece is looked up in what the tokens spell, from the last piece on.
"""

from collections import deque

import msgspec
from msgspec import Raw, Struct

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.upstreams.interface import Delta, Logprob, Text, TopLogprob

_IMPOSSIBLE = -9999.0  # OpenAI's stand-in for minus infinity, which JSON lacks.


class _Token(Struct):
    token: str = ""
    logprob: float | None = None
    bytes: list[int] | None = None
    top_logprobs: "list[_Token] | None" = None

    def fields(self) -> tuple[str, float, list[int]]:
        spelling = list(self.token.encode()) if self.bytes is None else self.bytes
        return self.token, _IMPOSSIBLE if self.logprob is None else self.logprob, spelling


class _Reported(Struct):
    content: list[_Token] | None = None


_REPORTED = msgspec.json.Decoder(_Reported)


class LogprobQueue:
    def __init__(self, alternatives: int) -> None:
        self._alternatives = alternatives
        self._spelled = bytearray()
        self._position = 0
        self._waiting: deque[tuple[int, Logprob]] = deque()  # With where each token starts.

    def add(self, reported: Raw) -> None:
        try:
            for token in _REPORTED.decode(reported).content or ():
                others = (token.top_logprobs or [])[: self._alternatives]
                logprob = Logprob(*token.fields(), [TopLogprob(*one.fields()) for one in others])
                start = len(self._spelled)
                self._spelled += bytes(logprob.bytes)
                self._waiting.append((start, logprob))
        except (*DECODE_FAULTS, ValueError):  # Null, or a shape of the server's own.
            return

    def attach(self, deltas: list[Delta]) -> None:
        for delta in deltas:
            if not isinstance(delta, Text):
                continue
            spelling = delta.text.encode()
            start = self._spelled.find(spelling, self._position)
            if delta.channel != "output_text":
                if start >= 0:
                    self._take(start, start + len(spelling))
            elif start >= 0:
                delta.logprobs = self._take(start, start + len(spelling))
            else:  # The tokens do not spell the text, so only their order can be trusted.
                delta.logprobs = self._take(self._position, len(self._spelled))

    def _take(self, start: int, end: int) -> list[Logprob]:
        self._position = end
        taken = []
        while self._waiting and self._waiting[0][0] < end:
            place, logprob = self._waiting.popleft()
            if place + len(logprob.bytes) > start:
                taken.append(logprob)
        return taken
