"""Reads the log probabilities that a Chat Completions server reports."""

import msgspec
from msgspec import Raw, Struct

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.model import Logprob, TopLogprob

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


def read_logprobs(reported: Raw, alternatives: int) -> list[Logprob]:
    try:
        return [
            Logprob(
                *token.fields(),
                [TopLogprob(*one.fields()) for one in (token.top_logprobs or [])[:alternatives]],
            )
            for token in _REPORTED.decode(reported).content or ()
        ]
    except DECODE_FAULTS:  # Null, or a shape of the server's own.
        return []
