"""An upstream that describes tools in the prompt, and reads calls and programs out of the text."""

from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from callwright.concurrency.offload import offload
from callwright.config.profiles import Profile
from callwright.protocol.items import FunctionCall, FunctionCallOutput, Message, text_of
from callwright.protocol.model import RUN_PROGRAM, Call, Delta, Finish, Text, Turn
from callwright.upstreams.interface import Budget, Deltas, Upstream, whole_reply
from callwright.upstreams.prompted.after_values import UNFINISHED
from callwright.upstreams.prompted.aims import Aims
from callwright.upstreams.prompted.calls import as_forced_calls, as_text, as_written_calls
from callwright.upstreams.prompted.programs import as_script, may_continue, resumed
from callwright.upstreams.prompted.wording import OPENING
from callwright.upstreams.recovery import calls_made_in, identity


@dataclass(slots=True)
class Prompted:
    upstream: Upstream
    profile: Profile
    aims: Aims

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        wants_code = turn.programs_first or not self.profile.native_tools
        if turn.program_tools and wants_code and turn.forced_name in (None, RUN_PROGRAM):
            return self._with_programs(turn, budget)
        return self._with_calls(turn, budget)

    def _with_calls(self, turn: Turn, budget: Budget) -> Deltas:
        if self.profile.native_tools:
            # A model that was not trained on its past calls in the text is apt to make them again.
            is_apt = self.profile.past_calls != "native" and turn.functions and not turn.must_call
            if is_apt and isinstance(
                turn.history[-1] if turn.history else None, FunctionCallOutput
            ):
                return self._calling_or_answering(turn, turn, budget)
            return self.upstream.generate(turn, budget)
        if turn.must_call:
            return forced_by_schema(self.upstream, turn, self.profile, budget)
        if turn.functions:
            return self._calling_or_answering(turn, as_written_calls(turn, self.profile), budget)
        return self.upstream.generate(as_text(turn, self.profile), budget)

    async def _with_programs(self, turn: Turn, budget: Budget) -> Deltas:
        aim, earlier = None, None
        if may_continue(self.profile):
            aim, earlier = await self.aims.of(turn, self.upstream, budget)
        asked, reader = as_script(turn, self.profile, aim)
        async with aclosing(self._with_calls(asked, budget)) as batches:
            async for batch in batches:
                if earlier and batch and isinstance(batch[-1], Finish):
                    batch[-1].usage.add(earlier.usage)
                read = reader.feed(batch)
                finish = read[-1] if read else None
                if not (isinstance(finish, Finish) and finish.reason == "stop"):
                    yield read
                elif reader.was_interrupted and self.profile.continues_replies:
                    rest, going_on = resumed(asked, reader.written, turn.sampling), None
                    break
                elif aim and reader.promise and not any(isinstance(one, Call) for one in read):
                    rest = resumed(asked, f"{reader.promise}\n\n{OPENING}", asked.sampling)
                    going_on = reader.inside_a_script()
                    break
                else:
                    yield read
            else:
                return
        yield read[:-1]
        async with aclosing(self._after(finish, rest, budget)) as further:
            async for more in further:
                yield going_on.feed(more) if going_on else more

    async def _calling_or_answering(self, turn: Turn, calling: Turn, budget: Budget) -> Deltas:
        """With tools in view, a small model would call for ever.

        So one that has no new call is asked again without them. If it still calls, it means it.
        """
        has_spoken, finish = False, None
        async with aclosing(self.upstream.generate(calling, budget)) as batches:
            async for batch in batches:
                has_spoken = has_spoken or any(map(_is_speech, batch))
                last = batch[-1] if batch else None
                is_silent = isinstance(last, Finish) and last.reason == "stop" and not has_spoken
                if is_silent and not _has_new_call(batch, turn):
                    assert isinstance(last, Finish)
                    finish, batch = last, [one for one in batch[:-1] if not isinstance(one, Call)]
                yield batch
        if finish:
            async with aclosing(self._after(finish, as_text(turn, self.profile), budget)) as more:
                async for batch in more:
                    yield batch

    async def _after(self, finish: Finish, turn: Turn, budget: Budget) -> Deltas:
        """A second request for one reply, which shares its limit and its usage with the first."""
        allowed = turn.sampling.max_tokens
        left = None if allowed is None else max(1, allowed - finish.usage.output_tokens)
        turn = replace(turn, sampling=replace(turn.sampling, max_tokens=left))
        async with aclosing(self.upstream.generate(turn, budget)) as batches:
            async for batch in batches:
                if batch and isinstance(batch[-1], Finish):
                    batch[-1].usage.add(finish.usage)
                yield batch


async def forced_by_schema(
    upstream: Upstream, turn: Turn, profile: Profile, budget: Budget
) -> Deltas:
    forced = await offload(as_forced_calls, turn, profile)
    deltas, finish = await whole_reply(upstream, forced, budget)
    text, others = "", []
    for delta in deltas:
        if isinstance(delta, Text) and delta.channel == "output_text":
            text += delta.text
        else:
            others.append(delta)
    yield [*others, *(call for call in calls_made_in(text) if call.name), finish]


def _is_speech(delta: Delta) -> bool:
    return isinstance(delta, Text) and delta.channel != "reasoning_text"


def _has_new_call(deltas: list[Delta], turn: Turn) -> bool:
    """One that has not been made since the user last spoke, or any while something is awaited."""
    calls = {identity(one) for one in deltas if isinstance(one, Call)}
    for item in reversed(turn.history):
        if isinstance(item, Message) and item.role == "user":
            break
        if isinstance(item, FunctionCallOutput) and UNFINISHED.search(text_of(item.output)):
            break
        if isinstance(item, FunctionCall):
            calls.discard(identity(Call(item.name, item.arguments)))
    return bool(calls)
