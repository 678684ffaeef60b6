"""Gives each piece of text the log probabilities of its own tokens.

A server reports tokens as the model writes them, but text is held back, and reasoning and calls
are taken out of it. So each piece is looked up in what the tokens spell, from the last piece on.
"""

from collections import deque

from callwright.protocol.model import Delta, Logprob, Text


class LogprobQueue:
    def __init__(self) -> None:
        self._spelled = bytearray()
        self._position = 0
        self._waiting: deque[tuple[int, Logprob]] = deque()  # With where each token starts.

    def add(self, logprobs: list[Logprob]) -> None:
        for logprob in logprobs:
            self._waiting.append((len(self._spelled), logprob))
            self._spelled += bytes(byte % 256 for byte in logprob.bytes)  # Some are signed.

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
