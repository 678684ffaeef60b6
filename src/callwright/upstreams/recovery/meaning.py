"""Decides which of the calls written in one reply are meant as calls."""

import re
from itertools import groupby

from callwright.protocol.model import Call, Delta, Finish, Rethought, Text, Tokens, Turn
from callwright.upstreams.recovery.known import Written
from callwright.upstreams.recovery.leads import Tools
from callwright.upstreams.recovery.logprobs import LogprobQueue
from callwright.upstreams.recovery.planted import Prompt, identity
from callwright.upstreams.recovery.scanner import Scanner
from callwright.upstreams.recovery.thinking import ThinkingSplitter

_AS_CODE = re.compile(r"\s*(?:```\w*\s+)?(?:await )?(?:tools\.|\w+\([{)])")
_SECONDS_PER_CHARACTER = 0.2e-6
_SECONDS_PER_MARK = 60e-6  # At each, the scanner may look for a call.
_MARKS = ("<", "[", "{", "\n", "fun")


class Recovery:
    """Deltas in, deltas out: without markup in the text, and with its calls before `Finish`."""

    def __init__(self, turn: Turn, *, opens_reasoning: bool = False) -> None:
        functions = turn.functions or turn.withheld
        self._tools = Tools(functions) if functions else None
        self._turn = turn
        self._prompt = Prompt(turn)
        self._thinking = ThinkingSplitter(self._prompt, expects_closing=opens_reasoning)
        self._answer: Scanner | None = None
        self._reasoning: Scanner | None = None
        self._has_answered = self._has_let_out = self._has_had_marks = False
        self._waits = opens_reasoning
        self.needs_waiting = False  # Its reasoning shows only by waiting for the closing mark.
        self._native: list[Call] = []
        self._seconds = 0.0  # For all text so far.
        self._logprobs = None if turn.sampling.top_logprobs is None else LogprobQueue()

    def seconds_for(self, deltas: list[Delta]) -> float:
        """What feeding these may take. Ask once for each batch.

        Text that was held back is read when its reasoning or the reply ends, and if it has a call,
        the prompt is searched for that.
        """
        text = "".join([one.text for one in deltas if isinstance(one, Text)])
        marks = sum(map(text.count, _MARKS)) if text and self._tools else 0
        seconds = len(text) * _SECONDS_PER_CHARACTER + marks * _SECONDS_PER_MARK
        self._seconds += seconds
        if deltas and isinstance(deltas[-1], Finish):
            may_call = self._tools and (marks or self._has_had_marks)
            return self._seconds + (self._prompt.size * _SECONDS_PER_CHARACTER if may_call else 0)
        self._has_had_marks |= bool(marks)
        if self._reasoning and self._reasoning.is_holding:
            is_answer = (
                isinstance(one, Text) and one.channel != "reasoning_text" for one in deltas
            )
            return self._seconds if any(is_answer) else seconds
        return self._seconds if self._thinking.may_rethink(text) else seconds

    def feed(self, deltas: list[Delta]) -> list[Delta]:
        out: list[Delta] = []
        for delta in deltas:
            if isinstance(delta, Text) and delta.channel == "output_text":
                for piece in self._thinking.feed(delta.text):
                    if isinstance(piece, Text):
                        self._scan(piece, out)
                    else:
                        self._rethink(piece, out)
            elif isinstance(delta, Text):
                self._thinking.server_parted_it()
                self._scan(delta, out)
            elif isinstance(delta, Call):
                self._native.append(delta)
            elif isinstance(delta, Finish):
                self._finish(delta, out)
                out.append(delta)
            elif isinstance(delta, Tokens) and self._logprobs:
                self._logprobs.add(delta.logprobs)
        if self._logprobs:
            self._logprobs.attach(out)
        self._has_let_out = self._has_answered
        return out

    def _scan(self, delta: Text, out: list[Delta]) -> None:
        if self._tools and delta.channel == "reasoning_text":
            self._reasoning = self._reasoning or Scanner(self._tools, bare=False)
            delta.text = self._reasoning.feed(delta.text)
        elif self._tools and delta.channel == "output_text":
            self._answer = self._answer or Scanner(self._tools, bare=not self._turn.format)
            delta.text = self._answer.feed(delta.text)
        if delta.text:
            if not self._has_answered and delta.channel != "reasoning_text":
                self._end_reasoning(out, may_call=False)
                self._has_answered = True
            out.append(delta)

    def _rethink(self, rethought: Rethought, out: list[Delta]) -> None:
        """What has not left yet is taken back, with any call that was drafted in it."""
        out[:] = [
            one for one in out if not (isinstance(one, Text) and one.channel == "output_text")
        ]
        out.append(rethought)
        self.needs_waiting = self._waits or self._has_let_out
        self._answer, self._has_answered = None, False

    def _finish(self, finish: Finish, out: list[Delta]) -> None:
        for piece in self._thinking.finish(was_cut=finish.reason == "length"):
            self._scan(piece, out)
        pieces = self._answer.finish(self._is_meant) if self._answer else []
        written = [one for one in pieces if isinstance(one, Written)]
        calls = [call for one in written if not one.is_doubtful for call in one.calls]
        words = "".join(one for one in pieces if isinstance(one, str))
        is_silent = not (self._has_answered or words.strip())
        finish.lost_call |= any(one.is_doubtful or (is_silent and not one.calls) for one in written)
        has_calls = bool(calls or self._native)
        was_calling = has_calls or finish.lost_call or finish.reason == "length"
        runs = groupby(pieces, key=lambda piece: isinstance(piece, str) or not was_calling)
        texts = [
            "".join(one if isinstance(one, str) else one.source for one in run)
            for is_text, run in runs
            if is_text
        ]
        calls += self._end_reasoning(out, may_call=is_silent and not has_calls)
        if calls or has_calls or (written and was_calling):
            _trim(texts, start=not self._has_answered)
        out += [Text("output_text", text) for text in texts if text]
        if calls and self._native:
            sent_natively = set(map(identity, self._native))
            calls = [call for call in calls if identity(call) not in sent_natively]
        out += calls + self._native

    def _end_reasoning(self, out: list[Delta], *, may_call: bool) -> list[Call]:
        """Lets the reasoning out. If it may call, the calls at its very end are taken."""
        scanner, self._reasoning = self._reasoning, None
        pieces = scanner.finish(lambda one: may_call and self._is_sure(one)) if scanner else []
        end = len(pieces)
        for index in reversed(range(end)):
            piece = pieces[index]
            if isinstance(piece, Written):
                end = index
            elif piece.strip():
                break
        text = "".join(one if isinstance(one, str) else one.source for one in pieces[:end])
        if text:
            out.append(Text("reasoning_text", text))
        return [call for one in pieces[end:] if isinstance(one, Written) for call in one.calls]

    def _is_meant(self, written: Written) -> bool:
        if self._turn.programs_first and _AS_CODE.match(written.source):
            return False  # It is a program, for the prompted mode to take.
        return not ((written.calls or written.body) and self._prompt.has_call(written))

    def _is_sure(self, written: Written) -> bool:
        return not written.is_doubtful and self._is_meant(written)


def _trim(texts: list[str], *, start: bool) -> None:
    """Strips the white space that only set the calls apart."""
    for index in reversed(range(len(texts))):
        texts[index] = texts[index].rstrip()
        if texts[index]:
            break
    for index in range(len(texts) if start else 0):
        texts[index] = texts[index].lstrip()
        if texts[index]:
            break
