"""Judges the replies of one model turn. It ends only when the model has answered or called.

Text streams at once, unless the turn could still be rejected for it. Calls are held back and
released together. The client sees nothing of a failed try but the first one's text and its usage.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from callwright.concurrency.offload import offload
from callwright.errors import InvalidModelOutput, costly, excerpt
from callwright.loop.context import Context
from callwright.loop.turn import corrections
from callwright.loop.turn.asking import Reply, ask
from callwright.loop.turn.corrections import Rejected, told
from callwright.protocol.model import Call, Rethought, Signature, Text, Turn
from callwright.protocol.response import IncompleteReason
from callwright.schema.validate import Invalid
from callwright.tools.admission import Doubtful, ValidCall, verdicts_on_model
from callwright.tools.offer import Offer
from callwright.upstreams.interface import MAX_REQUESTS_PER_TURN, Budget, BudgetSpent


class TurnResult(NamedTuple):
    calls: Sequence[ValidCall] = ()
    signature: Signature | None = None
    cut_off: IncompleteReason | None = None


class TurnJudge:
    is_for_client = True

    def __init__(self, context: Context, offer: Offer) -> None:
        self._context = context
        self._offer = offer
        self._text_schema = context.text_schema
        self._faults: list[str] = []
        self._rejected: list[str] = []
        self._repairs: list[tuple[str, str, str]] = []
        self._wording: list[str] = []
        self._last_resort: TurnResult | None = None  # Goes out if the tries run out.
        self._has_doubted = False
        self._is_live = not (offer.must_call or context.text_schema)
        self._space: list[Text] = []  # White space is no answer, so it waits for one.
        self.has_spoken = False

    async def take(self, turn: Turn, budget: Budget) -> TurnResult:
        context = self._context
        with context.timeline.turn(context.writer) as record:
            record.reasks, record.rejected = self._faults, self._rejected
            record.repairs = self._repairs
            with suppress(BudgetSpent):
                return await ask(context, turn, budget, self)
        if self._last_resort:
            return self._last_resort
        faults = " ".join(dict.fromkeys(self._faults[:1] + self._faults[-1:]))
        message = f"The model gave no valid reply in {MAX_REQUESTS_PER_TURN} requests. {faults}"
        raise InvalidModelOutput(message.strip())

    def overhear(self, piece: Text | Rethought) -> None:
        writer = self._context.writer
        if isinstance(piece, Rethought):
            self._rethink(piece.text)
        elif piece.channel == "reasoning_text":
            if not self._faults:
                writer.write(piece.channel, piece.text)
        elif self._is_live and self.has_spoken:
            writer.write(piece.channel, piece.text, piece.logprobs)
        elif self._is_live:
            self._space.append(piece)
            self.has_spoken = not piece.text.isspace()
            for one in self._space if self.has_spoken else ():
                writer.write(one.channel, one.text, one.logprobs)

    async def judge(self, turn: Turn, reply: Reply) -> TurnResult | Turn:
        allowed, used = turn.sampling.max_tokens, reply.finish.usage.output_tokens
        # Some servers close a call that ran into the limit, and report it as whole.
        if reply.finish.reason != "stop" or (reply.calls and used == allowed):
            return self._cut_off(reply)
        try:
            return await self._accept(turn, reply)
        except Rejected as rejected:
            self._faults.append(rejected.fault)
            self._rejected.append(reply.quoted())
            self._wording += rejected.wording
            self._is_live = False
            if allowed is not None:
                if used >= allowed:  # Some servers do not say that they cut.
                    return self._cut_off(reply)
                turn = replace(turn, sampling=replace(turn.sampling, max_tokens=allowed - used))
            if not rejected.keeps_tools:
                withheld = turn.functions or turn.withheld
                turn = replace(turn, functions=(), withheld=withheld, program_tools=None)
            return replace(turn, corrections=turn.corrections + rejected.feedback)

    def _rethink(self, thought: str) -> None:
        """What the client has heard cannot be taken back, so it stays a message of its own."""
        if self._faults:
            return
        if self.has_spoken:
            self._context.writer.close()
        elif thought.strip():
            self._context.writer.write("reasoning_text", thought)
        self.has_spoken, self._space = False, []

    async def _accept(self, turn: Turn, reply: Reply) -> TurnResult:
        text, has_tools = reply.said("output_text"), bool(self._offer.tools)
        # Where a server has parsed a call that it was not asked for, the words beside it do.
        is_aside = not has_tools and text.strip() and not any(call.format for call in reply.calls)
        if reply.calls and not is_aside:
            calls = await self._admit(reply, reply.calls if turn.parallel else reply.calls[:1])
            # Words beside a call are commentary, which would break a client that parses the text.
            self._release(reply, "" if self._text_schema or self._faults else text)
            return TurnResult(calls, reply.finish.signature)
        self._release(reply, text if reply.said("refusal") else await self._answer(reply, text))
        return TurnResult(signature=reply.finish.signature)

    async def _admit(self, reply: Reply, calls: list[Call]) -> list[ValidCall]:
        valid, faults = [], {}
        had_doubted = self._has_doubted
        verdicts = await offload(verdicts_on_model, calls, self._offer, self._context.catalog)
        for index, (call, verdict) in enumerate(zip(calls, verdicts, strict=True)):
            if isinstance(verdict, Doubtful):
                valid.append(verdict.call)
                self._has_doubted |= verdict.asks_once
                if not (verdict.asks_once and had_doubted):
                    faults[index] = str(verdict)
            elif isinstance(verdict, Invalid):
                faults[index] = str(verdict)
            else:
                valid.append(verdict)
                await self._note_repair(call, verdict)
        if not faults:
            return valid
        if len(valid) == len(calls):
            self._last_resort = TurnResult(valid, reply.finish.signature)
        advice = corrections.SEND_AGAIN if self._offer.tools else corrections.IN_WORDS
        raise corrections.bad_calls(reply, calls, faults, advice, len(self._faults))

    async def _note_repair(self, call: Call, valid: ValidCall) -> None:
        arguments = valid.payload
        if valid.tool.type != "function" and arguments != call.arguments:
            with suppress(Invalid):  # The payload of other tools is a part of their arguments.
                arguments = await offload(valid.tool.schema.conform, call.arguments)
        if arguments != call.arguments:
            self._repairs.append((valid.tool.function.name, call.arguments, arguments))

    async def _answer(self, reply: Reply, text: str) -> str:
        """The text of a reply without calls, if the turn may end with it."""
        offer = self._offer
        if reply.finish.lost_call:
            advice = corrections.UNREADABLE if offer.tools else corrections.IN_WORDS
            raise told(reply, "Its call could not be read.", advice)
        if offer.must_call:
            wanted = f"the tool '{offer.forced_name}'" if offer.forced_name else "a tool"
            fault = f"It had to call {wanted}, and wrote: {excerpt(text)!r}."
            raise told(reply, fault, f"You must call {wanted} now.")
        if not (text.strip() or reply.finish.stop_text):
            advice = corrections.SILENT if offer.tools else corrections.SILENT_WITHOUT_TOOLS
            raise told(reply, "Its reply was empty, or only reasoning.", advice)
        if self._text_schema:
            try:
                with costly("check the model's text", "Make the schema simpler.", "text.format"):
                    return await offload(self._text_schema.conform, text)
            except Invalid as fault:
                problem = f"Its text does not fit text.format: {fault}."
                advice = f"That reply is invalid: {fault}. Send only the corrected JSON."
                # It has chosen to answer, and without tools the upstream can constrain it.
                raise told(reply, problem, advice, keeps_tools=False) from None
        if self._faults:
            advice = corrections.CALL_OR_ASK if offer.tools else corrections.IN_WORDS
            if corrections.repeats(text, self._wording):
                raise told(reply, "It only repeated what it was told.", advice)
            if (
                self.has_spoken
                and offer.tools
                and not corrections.turns_to_user(text, self._faults)
            ):
                raise told(
                    reply, f"It announced a call, and then wrote: {excerpt(text)!r}.", advice
                )
        return text

    def _release(self, reply: Reply, text: str) -> None:
        if self._is_live:
            return
        writer = self._context.writer
        if text.strip():
            logprobs = [one for piece in reply.texts for one in piece.logprobs]
            if logprobs and text != reply.said("output_text"):
                logprobs = []  # The model did not write the repaired text.
            writer.write("output_text", f"\n\n{text}" if self.has_spoken else text, logprobs)
        if refusal := reply.said("refusal"):
            writer.write("refusal", refusal)

    def _cut_off(self, reply: Reply) -> TurnResult:
        if not (self._offer.must_call or self.has_spoken):
            self._release(reply, reply.said("output_text"))
        filtered = reply.finish.reason == "content_filter"
        return TurnResult(cut_off="content_filter" if filtered else "max_output_tokens")
