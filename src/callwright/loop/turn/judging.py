"""Judges the replies of one model turn, and says what to tell the model of one that is not valid.

Text streams at once, unless the turn could still be rejected for it. Calls are held back and
released together. The client sees nothing of a failed try but the first one's text and its usage.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from callwright.errors import InvalidModelOutput, excerpt
from callwright.loop.context import Context
from callwright.loop.turn.asking import Reply, ask
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message
from callwright.protocol.model import Call, HistoryItem, Signature, Text, Thought, Turn
from callwright.protocol.response import IncompleteReason
from callwright.schema.validate import Invalid
from callwright.tools.admission import ValidCall, admit_from_model
from callwright.tools.names import alias
from callwright.tools.offer import Offer
from callwright.upstreams.interface import MAX_REQUESTS_PER_TURN, Budget, BudgetSpent

_SEND_AGAIN = "No call of this turn was run. Send them all again, corrected."
_UNREADABLE = "Your tool call could not be read. Send it again, in exactly the required format."


class TurnResult(NamedTuple):
    calls: Sequence[ValidCall] = ()
    signature: Signature | None = None
    cut_off: IncompleteReason | None = None


@dataclass
class _Rejected(Exception):
    """Holds what the model did, and the items that tell it so."""

    fault: str
    feedback: list[HistoryItem]
    keeps_tools: bool = True


class TurnJudge:
    is_for_client = True

    def __init__(self, context: Context, offer: Offer) -> None:
        self._context = context
        self._offer = offer
        self._text_schema = context.text_schema
        self._faults: list[str] = []
        self._repairs: list[tuple[str, str, str]] = []
        self._is_live = not (offer.must_call or context.text_schema)
        self.has_spoken = False

    async def take(self, turn: Turn, budget: Budget) -> TurnResult:
        context = self._context
        with context.timeline.turn(context.writer) as record:
            record.reasks, record.repairs = self._faults, self._repairs
            try:
                return await ask(context, turn, budget, self)
            except BudgetSpent:
                faults = " ".join(dict.fromkeys(self._faults[:1] + self._faults[-1:]))
                message = (
                    f"The model gave no valid reply in {MAX_REQUESTS_PER_TURN} requests. {faults}"
                )
                raise InvalidModelOutput(message.strip()) from None

    def overhear(self, piece: Text) -> None:
        is_thought = piece.channel == "reasoning_text"
        if self._is_live or (is_thought and not self._faults):
            self._context.writer.write(piece.channel, piece.text, piece.logprobs)
            self.has_spoken |= not is_thought

    def judge(self, turn: Turn, reply: Reply) -> TurnResult | Turn:
        allowed, used = turn.sampling.max_tokens, reply.finish.usage.output_tokens
        # Some servers close a call that ran into the limit, and report it as whole.
        if reply.finish.reason != "stop" or (reply.calls and used == allowed):
            return self._cut_off(reply)
        try:
            return self._accept(turn, reply)
        except _Rejected as rejected:
            self._faults.append(rejected.fault)
            self._is_live = False
            if allowed is not None and used >= allowed:  # Some servers do not say that they cut.
                return self._cut_off(reply)
            sampling = replace(turn.sampling, max_tokens=allowed and allowed - used)
            turn = replace(
                turn, corrections=turn.corrections + rejected.feedback, sampling=sampling
            )
            return turn if rejected.keeps_tools else replace(turn, functions=(), program_tools=None)

    def _accept(self, turn: Turn, reply: Reply) -> TurnResult:
        text = reply.said("output_text")
        if reply.said("refusal") and not reply.calls:
            self._release(reply, text)
        elif reply.calls and (self._offer.tools or not text.strip()):
            calls = self._admit(turn, reply, text)
            # Words beside a call are commentary, which would break a client that parses the text.
            self._release(reply, "" if self._text_schema or self._faults else text)
            return TurnResult(calls, reply.finish.signature)
        elif reply.finish.lost_call or not text.strip():
            advice = _UNREADABLE if self._offer.tools else "Answer in words."
            raise _Rejected("Its server could not read its call.", _told(reply, text, advice))
        else:
            self._release(reply, self._answer(reply, text))
        return TurnResult(signature=reply.finish.signature)

    def _admit(self, turn: Turn, reply: Reply, text: str) -> list[ValidCall]:
        calls = reply.calls if turn.parallel else reply.calls[:1]
        valid, faults = [], {}
        for index, call in enumerate(calls):
            try:
                valid.append(admit_from_model(call, self._offer, self._context.catalog))
            except Invalid as fault:
                faults[index] = str(fault)
            else:
                self._note_repair(call, valid[-1])
        if not faults:
            return valid
        feedback = _as_said(reply, text)
        advice = _SEND_AGAIN if self._offer.tools else "Answer in words."
        ids = [f"retry_{len(self._faults)}_{index}" for index in range(len(calls))]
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
            self._repairs.append((valid.tool.function.name, call.arguments, arguments))

    def _answer(self, reply: Reply, text: str) -> str:
        """The text of a reply without calls, if the turn may end with it."""
        gave_up = bool(self._faults) and not self._text_schema and (self.has_spoken or not text)
        if self._offer.must_call or gave_up:
            wanted = (
                f"the tool '{self._offer.forced_name}'" if self._offer.forced_name else "a tool"
            )
            fault = f"It had to call {wanted}, and wrote: {excerpt(text)!r}."
            raise _Rejected(fault, _told(reply, text, f"You must call {wanted} now."))
        if not self._text_schema:
            return text
        try:
            return self._text_schema.conform(text)
        except Invalid as fault:
            advice = f"That reply is invalid: {fault}. Send only the corrected JSON."
            feedback = _told(reply, text, advice)
            # It has chosen to answer, and without tools the upstream can constrain it.
            problem = f"Its text does not fit text.format: {fault}."
            raise _Rejected(problem, feedback, keeps_tools=False) from None

    def _release(self, reply: Reply, text: str) -> None:
        if self._is_live or self.has_spoken:
            return
        if text:
            logprobs = [one for piece in reply.texts for one in piece.logprobs]
            if logprobs and text != reply.said("output_text"):
                logprobs = []  # The model did not write the repaired text.
            self._context.writer.write("output_text", text, logprobs)
        if refusal := reply.said("refusal"):
            self._context.writer.write("refusal", refusal)

    def _cut_off(self, reply: Reply) -> TurnResult:
        if not self._offer.must_call:
            self._release(reply, reply.said("output_text"))
        filtered = reply.finish.reason == "content_filter"
        return TurnResult(cut_off="content_filter" if filtered else "max_output_tokens")


def _as_said(reply: Reply, text: str) -> list[HistoryItem]:
    thought = Thought(reply.said("reasoning_text"), reply.finish.signature)
    return [thought, Message("assistant", text)] if text else [thought]


def _told(reply: Reply, text: str, advice: str) -> list[HistoryItem]:
    return [*_as_said(reply, text), Message("user", advice)]
