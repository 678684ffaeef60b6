"""One model turn, asked for until it is valid.

Text streams at once, unless the turn could still be rejected for it. Calls are held back and
released together. The client sees nothing of a failed try but the first one's text and its usage.
"""

from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from callwright.errors import ApiError, InvalidModelOutput, excerpt
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message
from callwright.protocol.response import IncompleteReason
from callwright.protocol.writer import EventWriter
from callwright.schema.validate import Invalid, Schema
from callwright.tools.catalog import Catalog
from callwright.tools.dispatch import ValidCall, admit_from_model
from callwright.tools.names import alias
from callwright.tools.offer import Offer
from callwright.upstreams.interface import (
    MAX_REQUESTS_PER_TURN,
    BudgetSpent,
    Call,
    Finish,
    HistoryItem,
    Signature,
    Text,
    Thought,
    Turn,
    Upstream,
)

_SEND_AGAIN = "No call of this turn was run. Send them all again, corrected."
_UNREADABLE = "Your tool call could not be read. Send it again, in exactly the required format."


@dataclass(slots=True)
class Outcome:
    calls: list[ValidCall] = field(default_factory=list)
    signature: Signature | None = None
    cut_off: IncompleteReason | None = None


class Repair(NamedTuple):
    name: str
    before: str
    after: str


@dataclass(slots=True)
class _Reply:
    finish: Finish
    texts: list[Text]
    calls: list[Call]

    def said(self, channel: str) -> str:
        return "".join([piece.text for piece in self.texts if piece.channel == channel])


class _Rejected(Exception):
    """Holds what the model did, and the items that tell it so."""

    def __init__(self, fault: str, feedback: list[HistoryItem]) -> None:
        self.fault = fault
        self.feedback = feedback


@dataclass(slots=True)
class ModelTurn:
    upstream: Upstream
    turn: Turn
    offer: Offer
    catalog: Catalog
    text_schema: Schema | None
    writer: EventWriter
    flush: Callable[[], Awaitable[None]]
    # However the turn ends, these say why each try was rejected, and what was mended.
    faults: list[str] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)
    _has_spoken: bool = False

    async def take(self) -> Outcome:
        try:
            while True:
                reply = await self._listen()
                if reply.finish.reason != "stop":
                    return self._cut_off(reply)
                try:
                    return self._judge(reply)
                except _Rejected as rejected:
                    self.faults.append(rejected.fault)
                    self.turn.corrections += rejected.feedback
                if self.turn.sampling.max_tokens == 0:  # Some servers do not say that they cut.
                    return self._cut_off(reply)
        except BudgetSpent:
            faults = " ".join(dict.fromkeys(self.faults[:1] + self.faults[-1:]))
            message = f"The model gave no valid reply in {MAX_REQUESTS_PER_TURN} requests. {faults}"
            raise InvalidModelOutput(message.strip()) from None
        except ApiError:
            if self._has_spoken:  # Another try, with less history, would say it all again.
                self.turn.budget.left = 0
            raise

    @property
    def _is_live(self) -> bool:
        return not (self.faults or self.offer.must_call or self.text_schema)

    async def _listen(self) -> _Reply:
        texts: list[Text] = []
        calls: list[Call] = []
        finish = None
        is_live, is_first = self._is_live, not self.faults
        async with aclosing(self.upstream.generate(self.turn)) as batches:
            async for batch in batches:
                for delta in batch:
                    if isinstance(delta, Text):
                        texts.append(delta)
                        if is_live or (is_first and delta.channel == "reasoning_text"):
                            self.writer.write(delta.channel, delta.text, delta.logprobs)
                            self._has_spoken |= delta.channel != "reasoning_text"
                    elif isinstance(delta, Call):
                        calls.append(delta)
                    else:
                        finish = delta
                if finish is None:  # The last events go out in one write with the terminal one.
                    await self.flush()
        assert finish
        self.writer.usage.add(finish.usage)
        if (allowed := self.turn.sampling.max_tokens) is not None:
            # Some servers close a call that ran into the limit, and report it as whole.
            if calls and finish.usage.output_tokens == allowed and finish.reason == "stop":
                finish.reason = "length"
            self.turn.sampling.max_tokens = max(0, allowed - finish.usage.output_tokens)
        return _Reply(finish, texts, calls)

    def _judge(self, reply: _Reply) -> Outcome:
        text = reply.said("output_text")
        if reply.said("refusal") and not reply.calls:
            self._release(reply, text)
        elif reply.calls and (self.offer.tools or not text.strip()):
            calls = self._admit(reply, text)
            # Words beside a call are commentary, which would break a client that parses the text.
            self._release(reply, "" if self.text_schema or self.faults else text)
            return Outcome(calls, reply.finish.signature)
        elif reply.finish.lost_call:
            advice = _UNREADABLE if self.offer.tools else "Answer in words."
            raise _Rejected("Its server could not read its call.", _told(reply, text, advice))
        else:
            self._release(reply, self._answer(reply, text))
        return Outcome(signature=reply.finish.signature)

    def _admit(self, reply: _Reply, text: str) -> list[ValidCall]:
        calls = reply.calls if self.turn.parallel else reply.calls[:1]
        valid, faults = [], {}
        for index, call in enumerate(calls):
            try:
                valid.append(admit_from_model(call, self.offer, self.catalog))
            except Invalid as fault:
                faults[index] = str(fault)
            else:
                self._note_repair(call, valid[-1])
        if not faults:
            return valid
        feedback = _as_said(reply, text)
        advice = _SEND_AGAIN if self.offer.tools else "Answer in words."
        ids = [f"retry_{len(self.faults)}_{index}" for index in range(len(calls))]
        for call_id, call in zip(ids, calls, strict=True):
            name = alias(None, call.name)
            feedback.append(FunctionCall(call.arguments, call_id=call_id, name=name))
        for index, call_id in enumerate(ids):
            verdict = "This call is valid."
            if index in faults:
                verdict = f"Error: {faults[index]} You sent: {excerpt(calls[index].arguments, 600)}"
            feedback.append(FunctionCallOutput(call_id=call_id, output=f"{verdict}\n{advice}"))
        raise _Rejected(next(iter(faults.values())), feedback)

    def _note_repair(self, call: Call, valid: ValidCall) -> None:
        arguments = valid.payload
        if valid.tool.type != "function" and arguments != call.arguments:
            with suppress(Invalid):  # The payload of other tools is a part of their arguments.
                arguments = valid.tool.schema.conform(call.arguments)
        if arguments != call.arguments:
            self.repairs.append(Repair(valid.tool.function.name, call.arguments, arguments))

    def _answer(self, reply: _Reply, text: str) -> str:
        """The text of a reply without calls, if the turn may end with it."""
        gave_up = bool(self.faults) and not self.text_schema and (self._has_spoken or not text)
        if self.offer.must_call or gave_up:
            wanted = f"the tool '{self.offer.forced_name}'" if self.offer.forced_name else "a tool"
            fault = f"It had to call {wanted}, and wrote: {excerpt(text)!r}."
            raise _Rejected(fault, _told(reply, text, f"You must call {wanted} now."))
        if not self.text_schema:
            return text
        try:
            return self.text_schema.conform(text)
        except Invalid as fault:
            # It has chosen to answer, and without tools the upstream can constrain it.
            self.turn.functions, self.turn.program_tools = (), None
            advice = f"That reply is invalid: {fault}. Send only the corrected JSON."
            feedback = _told(reply, text, advice)
            raise _Rejected(f"Its text does not fit text.format: {fault}.", feedback) from None

    def _release(self, reply: _Reply, text: str) -> None:
        if self._is_live or self._has_spoken:
            return
        if text:
            logprobs = [one for piece in reply.texts for one in piece.logprobs]
            if logprobs and text != reply.said("output_text"):
                logprobs = []  # The model did not write the repaired text.
            self.writer.write("output_text", text, logprobs)
        if refusal := reply.said("refusal"):
            self.writer.write("refusal", refusal)

    def _cut_off(self, reply: _Reply) -> Outcome:
        if not self.offer.must_call:
            self._release(reply, reply.said("output_text"))
        filtered = reply.finish.reason == "content_filter"
        return Outcome(cut_off="content_filter" if filtered else "max_output_tokens")


def _as_said(reply: _Reply, text: str) -> list[HistoryItem]:
    thought = Thought(reply.said("reasoning_text"), reply.finish.signature)
    return [thought, Message("assistant", text)] if text else [thought]


def _told(reply: _Reply, text: str, advice: str) -> list[HistoryItem]:
    return [*_as_said(reply, text), Message("user", advice)]
