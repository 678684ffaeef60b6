"""A model behind a Chat Completions server."""

import asyncio
import random
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

import aiohttp
from msgspec.structs import replace

from callwright.config import UpstreamConfig
from callwright.errors import UpstreamError
from callwright.profiles import Profile
from callwright.protocol.response import Usage
from callwright.upstreams import prompted
from callwright.upstreams.chat import forcing, special_tokens, truncation
from callwright.upstreams.chat.body import Body, build_body, encode_body
from callwright.upstreams.chat.counting import count_prompt
from callwright.upstreams.chat.detection import Profiles, listed_models
from callwright.upstreams.chat.endpoint import NETWORK_FAULTS, Endpoint
from callwright.upstreams.chat.faults import Refused, refusal_in
from callwright.upstreams.chat.logprobs import LogprobQueue
from callwright.upstreams.chat.pacing import Metronome, is_trickle
from callwright.upstreams.chat.reply import EventStream, ReplyReader
from callwright.upstreams.interface import Call, Delta, Deltas, Finish, Text, Turn
from callwright.upstreams.recovery import Recovery, calls_written_in

_BACKOFF_SECONDS = (0.2, 0.8)
_LONGEST_WAIT_SECONDS = 20
_LINGER_SECONDS = 0.5  # For the end of the body after `[DONE]`, which frees the connection.
_FEWEST_TOKENS_OF_A_CALL = 8
_NOT_STREAMS = ("application/json", "text/html")


class ChatUpstream:
    def __init__(self, config: UpstreamConfig, url: str, key: str | None) -> None:
        self.endpoint = Endpoint(url, key, config.timeout_seconds)
        self.profiles = Profiles(self.endpoint, config)
        self._metronome = Metronome()

    def generate(self, turn: Turn) -> Deltas:
        return self._ask(turn, self._complete)

    async def count_tokens(self, turn: Turn) -> int:
        batches = [batch async for batch in self._ask(replace(turn, stream=False), self._measure)]
        finish = batches[-1][-1]
        assert isinstance(finish, Finish)
        return finish.usage.input_tokens

    async def _ask(self, turn: Turn, request: Callable[[Profile, Body, Turn], Deltas]) -> Deltas:
        """Asks until the model has begun to answer. From then on, a fault is final."""
        profile = await self.profiles.of(turn.model)
        backoff = iter(_BACKOFF_SECONDS)
        lessons: dict[str, object] = {}
        while True:
            sent: Body = {}
            begun = False
            complete = partial(request, profile, sent)
            deltas = self._in_its_mode(turn, profile, complete)
            try:
                async with aclosing(deltas):
                    async for batch in deltas:
                        begun = begun or bool(batch)
                        yield batch
            except Refused as refusal:
                may_retry = not begun and turn.budget.left > 0
                if may_retry and (rule := refusal.adaptation(sent, profile)):
                    profile = replace(profile, **rule.settings)
                    lessons |= rule.settings if rule.lasting else {}
                elif not (
                    may_retry
                    and refusal.is_transient
                    and await _wait(next(backoff, None), refusal.retry_after)
                ):
                    raise refusal.for_client(self.endpoint.key) from None
            except NETWORK_FAULTS as fault:
                if isinstance(fault, aiohttp.ClientConnectorError):
                    self.profiles.forget()
                may_retry = not begun and turn.budget.left > 0
                was_silent = isinstance(fault, TimeoutError)
                if not may_retry or was_silent or not await _wait(next(backoff, None)):
                    raise self.endpoint.explain(fault) from None
                profile = await self.profiles.of(turn.model)
            else:
                if lessons:  # Only now is it shown that they were the cause.
                    self.profiles.learn(turn.model, lessons)
                return

    def _in_its_mode(
        self, turn: Turn, profile: Profile, complete: Callable[[Turn], Deltas]
    ) -> Deltas:
        if not profile.native_tools or forcing.is_due(turn, profile):
            return prompted.generate(turn, complete)
        if turn.must_call and profile.required_lets_talk:
            return forcing.interrupted(
                complete(replace(turn, stream=True)),
                lambda: count_prompt(self.endpoint, build_body(turn, profile), profile),
            )
        return complete(turn)

    async def model_names(self) -> list[str]:
        listing = await self.endpoint.metadata(self.endpoint.url("models"))
        if not listing:
            problem = "cannot be reached" if listing is None else "did not list its models"
            raise UpstreamError(f"The upstream at {self.endpoint.base.origin()} {problem}.")
        return [str(entry["id"]) for entry in listed_models(listing) if "id" in entry]

    async def close(self) -> None:
        await self.endpoint.close()

    async def _measure(self, profile: Profile, sent: Body, turn: Turn) -> Deltas:
        """Stands in for a request: reports its input tokens, and ends the turn there."""
        count = await count_prompt(self.endpoint, build_body(turn, profile), profile)
        if count is None:
            shortest = replace(turn, sampling=replace(turn.sampling, max_tokens=1))
            async for batch in self._complete(profile, sent, shortest):
                if batch and isinstance(batch[-1], Finish):
                    count = batch[-1].usage.input_tokens
        if not count:
            raise UpstreamError("The upstream does not report how many tokens a prompt has.")
        yield [Finish("length", Usage(input_tokens=count))]

    async def _complete(self, profile: Profile, sent: Body, turn: Turn) -> Deltas:
        """One request. Leaving early closes the connection, which stops the model."""
        sent.clear()
        sent |= build_body(turn, profile)
        body = encode_body(sent, profile)
        turn.budget.spend()
        if profile.dry_run != "none":
            await truncation.try_first(self.endpoint, body)
        recovery = Recovery(turn)
        wanted = turn.sampling.top_logprobs
        logprobs = None if wanted is None else LogprobQueue(wanted)
        reader = ReplyReader(recovery.names, logprobs)
        # llama.cpp hangs up after a stream without saying so, and the next request would be lost.
        keep_alive = profile.keeps_alive_after_stream or not turn.stream
        deltas: list[Delta] = []
        try:
            async with await self.endpoint.post_chat(body, keep_alive=keep_alive) as answer:
                if answer.status != 200:
                    raise await refusal_in(answer)
                if not _is_event_stream(answer, turn):
                    reader.read(await answer.read(), deltas)
                else:
                    events, reads = EventStream(), 0
                    while data := await _more_of(answer, reader):
                        for payload in events.feed(data):
                            reader.read(payload, deltas)
                        if not answer.content.at_eof():
                            batch, deltas = recovery.feed(deltas), []
                            if logprobs:
                                logprobs.attach(batch)
                            yield batch
                            reads += bool(batch) or reader.has_said
                            if is_trickle(reads, data):
                                self._metronome.rest(answer)
                    for payload in events.feed(b"\n"):
                        reader.read(payload, deltas)
            deltas += reader.finish()
        except (Refused, UpstreamError, *NETWORK_FAULTS) as fault:
            if not (isinstance(fault, Refused) and (attempt := _refused_attempt(fault, turn))):
                if deltas:
                    yield recovery.feed(deltas)
                raise
            deltas += attempt
        finish = deltas[-1]
        assert isinstance(finish, Finish)
        if profile.truncates_silently:
            truncation.check_count(sent, finish.usage.input_tokens)
        if profile.drops_bad_calls and turn.functions and reader.is_blank:
            finish.lost_call |= finish.usage.output_tokens >= _FEWEST_TOKENS_OF_A_CALL
        batch = recovery.feed(deltas)
        if logprobs:
            logprobs.attach(batch)
        for delta in batch:
            if isinstance(delta, Call):
                delta.arguments = special_tokens.restore(delta.arguments, profile.special_tokens)
        yield batch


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


def _refused_attempt(refusal: Refused, turn: Turn) -> list[Delta]:
    """What the model wrote and its server refused, so that it is judged like any other try."""
    written = refusal.failed_generation
    if refusal.is_about_a_call:
        calls = [call for call in calls_written_in(written) if call.name]
        return [*calls, Finish("stop", Usage(), lost_call=True)]
    if written and turn.format:
        return [Text("output_text", written), Finish("stop", Usage())]
    return []


async def _wait(backoff: float | None, demanded: float | None = None) -> bool:
    """Waits for another try, or says that there will be none."""
    if backoff is None or (demanded or 0) > _LONGEST_WAIT_SECONDS:
        return False
    await asyncio.sleep(backoff * random.uniform(1, 1.5) if demanded is None else demanded)
    return True
