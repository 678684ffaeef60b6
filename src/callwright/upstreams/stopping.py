"""Ends an answer at a stop text.

A server would also stop in the middle of reasoning, of a call or of JSON, and few say which text it
was. So it is told the texts only where that does no harm, and the answer is searched here anyway.
"""

import re
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from callwright.errors import ApiError
from callwright.protocol.model import Delta, Finish, Logprob, Rethought, Text, Turn
from callwright.protocol.response import Usage
from callwright.upstreams.interface import Budget, Deltas, Upstream, count_tokens


@dataclass(slots=True)
class Stopping:
    upstream: Upstream

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        texts = [text for text in turn.sampling.stop.texts if text]
        if not texts or turn.format or turn.must_call or turn.only_counts:
            return self.upstream.generate(turn, budget)
        return self._stopped(turn, texts, budget)

    async def _stopped(self, turn: Turn, texts: list[str], budget: Budget) -> Deltas:
        sampling, scanner = turn.sampling, _Scanner(texts)
        # A reply that needed a correction may have been stopped in its reasoning.
        if sampling.stop.must_name or turn.functions or turn.corrections:
            asked = replace(turn, stream=True)  # To hang up is the only way to stop the model.
        else:
            fields = sampling.server_fields | {"stop": texts}
            asked = replace(turn, sampling=replace(sampling, server_fields=fields))
        async with aclosing(self.upstream.generate(asked, budget)) as batches:
            async for batch in batches:
                yield scanner.feed(batch)
                if batch and isinstance(batch[-1], Finish):
                    return
                if scanner.found:
                    break
        read, written = 0, scanner.pieces  # No usage has come, so a piece counts as a token.
        with suppress(ApiError):
            read = await count_tokens(self.upstream, turn)
        yield scanner.feed([Finish("stop", Usage(read, output_tokens=written))])


class _Scanner:
    """Gives the same answer however it is cut, and holds back only what may begin a stop text."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._openers = re.compile("|".join({re.escape(text[0]) for text in texts}))
        self._longest = max(map(len, texts))
        self._skips_space = any(map(str.isspace, texts))  # Models open with it, also before a call.
        self._held = ""
        self._logprobs: list[Logprob] = []
        self.found: str | None = None
        self.pieces = 0

    def feed(self, deltas: list[Delta]) -> list[Delta]:
        out: list[Delta] = []
        for delta in deltas:
            self.pieces += isinstance(delta, Text)
            if self.found:
                if isinstance(delta, Finish):
                    out.append(Finish("stop", delta.usage, stop_text=self.found))
            elif isinstance(delta, Text) and delta.channel == "output_text":
                self._held += delta.text.lstrip() if self._skips_space else delta.text
                self._skips_space &= not self._held
                self._logprobs += delta.logprobs
                out += self._release(self._end_of_answer())
            elif isinstance(delta, Rethought):
                self._held, self._logprobs = "", []
                out.append(delta)
            else:
                out += [*self._release(len(self._held)), delta]
        return out

    def _end_of_answer(self) -> int:
        """How much of the held text is sure to be a part of it."""
        held = self._held
        if hits := [(at + len(one), at, one) for one in self._texts if (at := held.find(one)) >= 0]:
            _, start, self.found = min(hits)  # The first to be complete.
            return start
        for opener in self._openers.finditer(held, max(0, len(held) - self._longest)):
            if any(text.startswith(held[opener.start() :]) for text in self._texts):
                return opener.start()
        return len(held)

    def _release(self, length: int) -> list[Text]:
        if not length:
            return []
        text = Text("output_text", self._held[:length], self._logprobs)
        self._held, self._logprobs = self._held[length:], []
        return [text]
