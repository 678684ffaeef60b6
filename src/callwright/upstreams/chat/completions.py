"""One request to a Chat Completions server. Leaving early hangs up, which stops the model."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import aiohttp
import msgspec
from msgspec.structs import replace

from callwright.concurrency.offload import offload
from callwright.config.profiles import Profile
from callwright.errors import UpstreamError
from callwright.protocol.model import Delta, Finish, Text, Turn
from callwright.protocol.response import Usage
from callwright.upstreams.chat import truncation
from callwright.upstreams.chat.body import Body, build_body, encode_body
from callwright.upstreams.chat.counting import count_prompt
from callwright.upstreams.chat.endpoint import NETWORK_FAULTS, Endpoint
from callwright.upstreams.chat.faults import ServerFault, fault_in
from callwright.upstreams.chat.lessons import lesson_of
from callwright.upstreams.chat.pacing import Metronome, is_trickle
from callwright.upstreams.chat.reply import EventStream, ReplyReader
from callwright.upstreams.chat.token_limits import hides_the_prompts_length
from callwright.upstreams.interface import Budget, Deltas, whole_reply
from callwright.upstreams.recovery import calls_written_in
from callwright.upstreams.retrying import Setback

_LINGER_SECONDS = 0.5  # For the end of the body after `[DONE]`, which frees the connection.
_LIMITS_TO_COUNT = (1, 64)  # A reasoning model may refuse the first, and report nothing.
_NOT_STREAMS = ("application/json", "text/html")


@dataclass(slots=True)
class Completions:
    endpoint: Endpoint
    profile: Profile
    metronome: Metronome
    on_unreachable: Callable[[], None]

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        return self._measure(turn, budget) if turn.only_counts else self._complete(turn, budget)

    async def count_prompt(self, turn: Turn) -> int | None:
        """None if the server cannot say without generating."""
        return await count_prompt(
            self.endpoint, await offload(build_body, turn, self.profile), self.profile
        )

    async def _measure(self, turn: Turn, budget: Budget) -> Deltas:
        count = await self.count_prompt(turn)
        for limit in _LIMITS_TO_COUNT if count is None else ():
            short = replace(turn.sampling, max_tokens=limit)
            _, finish = await whole_reply(
                self, replace(turn, sampling=short, only_counts=False), budget
            )
            count = finish.usage.input_tokens
            if count or finish.reason != "length":
                break
        if not count:
            raise UpstreamError("The upstream does not report how many tokens a prompt has.")
        yield [Finish("length", Usage(input_tokens=count))]

    async def _complete(self, turn: Turn, budget: Budget) -> Deltas:
        profile = self.profile
        sent, body = await offload(_request_for, turn, profile)
        budget.spend()
        reader = ReplyReader({one.name for one in turn.functions}, turn.sampling.top_logprobs)
        # llama.cpp hangs up after a stream without saying so, and the next request would be lost.
        keep_alive = profile.keeps_alive_after_stream or not turn.stream
        hides_lost_calls = profile.drops_bad_calls and bool(turn.functions)
        deltas: list[Delta] = []
        try:
            if profile.dry_run != "none":
                await truncation.try_first(self.endpoint, body)
            async with await self.endpoint.post_chat(body, keep_alive=keep_alive) as answer:
                if answer.status != 200:
                    raise await fault_in(answer)
                if not _is_event_stream(answer, turn):
                    reader.read(await answer.read(), deltas)
                    if turn.continues:
                        _drop_echo(deltas, msgspec.json.decode(body)["messages"][-1]["content"])
                else:
                    events, reads = EventStream(), 0
                    while data := await _more_of(answer, reader):
                        for payload in events.feed(data):
                            reader.read(payload, deltas)
                        if not answer.content.at_eof():
                            batch, deltas = deltas, []
                            yield batch
                            reads += bool(batch) or reader.has_said
                            if is_trickle(reads, data):
                                self.metronome.rest(answer)
                    for payload in events.feed(b"\n"):
                        reader.read(payload, deltas)
            deltas += reader.finish(hides_lost_calls=hides_lost_calls)
        except (ServerFault, UpstreamError, *NETWORK_FAULTS) as fault:
            if not (attempt := _refused_attempt(fault, turn, hides_lost_calls)):
                if deltas:
                    yield deltas
                raise await self._setback(fault, sent) from None
            deltas += attempt
        finish = deltas[-1]
        assert isinstance(finish, Finish)
        if profile.truncates_silently:
            truncation.check_count(sent, finish.usage.input_tokens)
        yield deltas

    async def _setback(self, fault: Exception, sent: Body) -> Setback:
        if isinstance(fault, UpstreamError):
            return Setback(fault)
        if isinstance(fault, ServerFault):
            counted = None
            if hides_the_prompts_length(fault):
                counted = await count_prompt(self.endpoint, sent, self.profile)
            error = fault.for_client(self.endpoint.key)
            lesson = lesson_of(fault, sent, self.profile, counted)
            is_loading = fault.status == 503
            return Setback(error, lesson, fault.is_transient, fault.retry_after, is_loading)
        if isinstance(fault, aiohttp.ClientConnectorError):
            self.on_unreachable()
        was_silent = isinstance(fault, TimeoutError)
        return Setback(
            self.endpoint.explain(fault), is_transient=not was_silent, may_have_restarted=True
        )


def _request_for(turn: Turn, profile: Profile) -> tuple[Body, bytes]:
    sent = build_body(turn, profile)
    return sent, encode_body(sent, profile)


def _drop_echo(deltas: list[Delta], begun: str) -> None:
    """Unless it streams, llama.cpp repeats the message that it has gone on with."""
    for delta in deltas:
        if isinstance(delta, Text) and delta.text.lstrip().startswith(begun.strip()):
            delta.text = delta.text.lstrip().removeprefix(begun.strip())


def _is_event_stream(answer: aiohttp.ClientResponse, turn: Turn) -> bool:
    kind = answer.headers.get("Content-Type", "")
    return "event-stream" in kind or (turn.stream and not kind.startswith(_NOT_STREAMS))


async def _more_of(answer: aiohttp.ClientResponse, reader: ReplyReader) -> bytes:
    try:
        if reader.is_over and not answer.content.at_eof():
            return await asyncio.wait_for(answer.content.readany(), _LINGER_SECONDS)
        return await answer.content.readany()
    except NETWORK_FAULTS:
        if reader.is_finished:  # However the connection ends now, the reply is whole.
            return b""
        raise


def _refused_attempt(fault: Exception, turn: Turn, hides_lost_calls: bool) -> list[Delta]:
    """What the model wrote and its server refused, so that it is judged like any other try."""
    if not isinstance(fault, ServerFault):
        return []
    if fault.is_cut_off:
        return [Finish("length", Usage())]
    written = fault.failed_generation
    if fault.is_about_a_call or (hides_lost_calls and fault.may_be_a_parsers):
        calls = [call for call in calls_written_in(written) if call.name]
        return [*calls, Finish("stop", Usage(), lost_call=True)]
    if written and turn.format:
        return [Text("output_text", written), Finish("stop", Usage())]
    return []
