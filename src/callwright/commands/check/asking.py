"""Sends the server one request as it is, with none of Callwright's help, and tells what came."""

from dataclasses import dataclass, field
from typing import Any

from callwright.config.profiles import Profile
from callwright.errors import excerpt
from callwright.protocol.model import Call, Delta, Finish, Text
from callwright.upstreams.chat.body import encode_body
from callwright.upstreams.chat.endpoint import NETWORK_FAULTS, Endpoint
from callwright.upstreams.chat.faults import ServerFault, fault_in
from callwright.upstreams.chat.reply import EventStream, ReplyReader

_TOKENS = 128
_TOKENS_TO_REASON = 2048


@dataclass
class Heard:
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    input_tokens: int = 0
    was_streamed: bool = False
    refusal: str | None = None
    is_inconclusive: bool = False  # Cut off, or refused for a passing cause.

    def __str__(self) -> str:
        if self.refusal:
            return f"refused: {one_line(self.refusal, 120)}"
        if self.calls:
            return "called " + ", ".join(one_line(call.name, 30) for call in self.calls[:3])
        return f"{'ran on with' if self.is_inconclusive else 'wrote'} '{one_line(self.text, 50)}'"


class Asker:
    def __init__(self, endpoint: Endpoint, model: str, profile: Profile) -> None:
        self.profile = profile
        self._endpoint = endpoint
        self._model = model
        self.tokens = _TOKENS

    async def ask(self, prompt: str, *later: dict[str, Any], **fields: Any) -> Heard:
        body = self.profile.defaults | fields
        body |= {"model": self._model, "messages": [{"role": "user", "content": prompt}, *later]}
        if self.profile.token_limit_field != "none":
            body[self.profile.token_limit_field] = self.tokens
        try:
            heard = await self._exchange(encode_body(body, self.profile))
        except ServerFault as refusal:
            said = refusal.message.replace(self._endpoint.key or "\0", "***")
            return Heard(
                refusal=said, is_inconclusive=refusal.status == 429 or refusal.status > 501
            )
        except NETWORK_FAULTS as fault:
            raise self._endpoint.explain(fault) from None
        is_thinking = heard.reasoning or "<think>" in heard.text or not (heard.text or heard.calls)
        if heard.is_inconclusive and is_thinking and self.tokens < _TOKENS_TO_REASON:
            self.tokens = _TOKENS_TO_REASON
            return await self.ask(prompt, *later, **fields)
        return heard

    async def _exchange(self, body: bytes) -> Heard:
        async with await self._endpoint.post_chat(body, keep_alive=False) as answer:
            if answer.status != 200:
                raise await fault_in(answer)
            data = await answer.read()
        heard = Heard(was_streamed=not data.lstrip().startswith(b"{"))
        reader = ReplyReader((), None)
        deltas: list[Delta] = []
        for payload in EventStream().feed(data + b"\n") if heard.was_streamed else [data]:
            reader.read(payload, deltas)
        for delta in deltas + reader.finish():
            match delta:
                case Text(channel="reasoning_text"):
                    heard.reasoning += delta.text
                case Text():
                    heard.text += delta.text
                case Call():
                    heard.calls.append(delta)
                case Finish():
                    heard.input_tokens = delta.usage.input_tokens
                    heard.is_inconclusive = delta.reason == "length"
        return heard


def one_line(text: str, limit: int = 400) -> str:
    """A server's or a model's words, made safe to print on a terminal."""
    printable = "".join(one if one.isprintable() else " " for one in text)
    return excerpt(" ".join(printable.split()), limit)
