"""Decides which of the calls written in one reply are meant as calls."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from callwright.protocol.items import FunctionCallOutput, Message, text_of
from callwright.protocol.model import Call, Delta, Finish, Text, Tokens, Turn
from callwright.schema.repair import parse_leniently
from callwright.upstreams.recovery.bodies import call_in
from callwright.upstreams.recovery.logprobs import LogprobQueue
from callwright.upstreams.recovery.scanner import Scanner, Written, calls_written_in
from callwright.upstreams.recovery.thinking import ThinkingSplitter

Identity = tuple[str, bytes]


class Recovery:
    """Deltas in, deltas out: without markup in the text, and with its calls before `Finish`."""

    def __init__(self, turn: Turn) -> None:
        self.names = {function.name for function in turn.functions}
        self._turn = turn
        self._thinking = ThinkingSplitter()
        self._answer: Scanner | None = None
        self._reasoning: Scanner | None = None
        self._has_answered = False
        self._native: list[Call] = []
        self._logprobs = None if turn.sampling.top_logprobs is None else LogprobQueue()

    def feed(self, deltas: list[Delta]) -> list[Delta]:
        out: list[Delta] = []
        for delta in deltas:
            if isinstance(delta, Text):
                if delta.channel == "output_text" and not self._thinking.is_answering:
                    for piece in self._thinking.feed(delta.text):
                        self._scan(piece, out)
                else:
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
        return out

    def _scan(self, delta: Text, out: list[Delta]) -> None:
        if self.names and delta.channel == "reasoning_text":
            self._reasoning = self._reasoning or Scanner(self.names, bare=False)
            delta.text = self._reasoning.feed(delta.text)
        elif self.names and delta.channel == "output_text":
            self._answer = self._answer or Scanner(self.names, bare=not self._turn.format)
            delta.text = self._answer.feed(delta.text)
        if delta.text:
            if delta.channel != "reasoning_text" and not self._has_answered:
                self._end_reasoning(out, may_call=False)
                self._has_answered = True
            out.append(delta)

    def _finish(self, finish: Finish, out: list[Delta]) -> None:
        for piece in self._thinking.finish():
            self._scan(piece, out)
        pieces = self._answer.finish(self._is_meant) if self._answer else []
        calls = [call for one in pieces if isinstance(one, Written) for call in one.calls]
        has_calls = bool(calls or self._native)
        was_calling = has_calls or finish.lost_call or finish.reason == "length"
        texts = [
            piece if isinstance(piece, str) else piece.source
            for piece in pieces
            if isinstance(piece, str) or not was_calling
        ]
        is_silent = not (self._has_answered or has_calls or "".join(texts).strip())
        calls += self._end_reasoning(out, may_call=is_silent)
        if calls or has_calls or any(isinstance(one, Written) and was_calling for one in pieces):
            _trim(texts, start=not self._has_answered)
        out += [Text("output_text", text) for text in texts if text]
        if calls and self._native:
            sent_natively = set(map(identity, self._native))
            calls = [call for call in calls if identity(call) not in sent_natively]
        out += calls + self._native

    def _end_reasoning(self, out: list[Delta], *, may_call: bool) -> list[Call]:
        """Lets the reasoning out. If it may call, the calls at its very end are taken."""
        scanner, self._reasoning = self._reasoning, None
        pieces = scanner.finish(lambda one: may_call and self._is_meant(one)) if scanner else []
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
        return not any(identity(call) in self._planted for call in written.calls)

    @cached_property
    def _planted(self) -> set[Identity]:
        """The calls written in users' text and tool results. To repeat one is to quote it."""
        texts = []
        for item in self._turn.history:
            if isinstance(item, FunctionCallOutput):
                texts.append(text_of(item.output))
            elif isinstance(item, Message) and item.role == "user":
                texts.append(text_of(item.content))
        return {identity(call) for call in _calls_within(texts) if call.name in self.names}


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


def identity(call: Call) -> Identity:
    """Equal for two spellings of one call, also where repair would make them equal."""
    try:
        value = _untyped(parse_leniently(call.arguments or "{}"))
    except (ValueError, RecursionError):
        value = call.arguments
    return call.name, msgspec.json.encode(value, order="sorted")


def _untyped(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            return _untyped(parse_leniently(value))
        return value.replace("\u200b", "")  # The model read special tokens with this in them.
    if isinstance(value, dict):
        return {key: _untyped(inner) for key, inner in value.items()}
    return [_untyped(inner) for inner in value] if isinstance(value, list) else value


def _calls_within(pending: list[Any]) -> Iterator[Call]:
    """The calls in these texts and, where a text is JSON, in its objects and its strings."""
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            yield call_in(value)
            pending += value.values()
        elif isinstance(value, str) and any(mark in value for mark in "<[{"):
            yield from calls_written_in(value)
            with suppress(ValueError):
                pending.append(parse_leniently(value))
