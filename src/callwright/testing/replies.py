"""What a scripted model can say, and how that looks in the Chat Completions protocol."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from callwright.protocol.model import RUN_PROGRAM

Json = dict[str, Any]


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str


@dataclass(frozen=True)
class ScriptedText:
    field: str
    text: str


Part = str | ScriptedText | ScriptedCall


def call(name: str, raw_arguments: str | None = None, /, **arguments: Any) -> ScriptedCall:
    """A tool call. `raw_arguments` is sent as it is, so it may be broken."""
    return ScriptedCall(name, json.dumps(arguments) if raw_arguments is None else raw_arguments)


def program(code: str) -> ScriptedCall:
    return call(RUN_PROGRAM, code=code)


def reasoning(text: str) -> ScriptedText:
    return ScriptedText("reasoning_content", text)


def refusal(text: str) -> ScriptedText:
    return ScriptedText("refusal", text)


@dataclass(frozen=True)
class HttpError:
    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


class Chunks:
    """An exact event stream: a dict is one event, bytes go as they are, a number is a pause."""

    def __init__(self, *steps: Json | bytes | float) -> None:
        self.steps = steps


class Reply:
    """One turn of the model. `usage` is its input and output tokens."""

    def __init__(
        self, *parts: Part, finish_reason: str | None = None, usage: tuple[int, int] = (10, 5)
    ) -> None:
        said = [ScriptedText("content", part) if isinstance(part, str) else part for part in parts]
        self._texts = [part for part in said if isinstance(part, ScriptedText)]
        self._calls = [part for part in said if isinstance(part, ScriptedCall)]
        self._reason = finish_reason or ("tool_calls" if self._calls else "stop")
        self._usage = dict(zip(("prompt_tokens", "completion_tokens"), usage, strict=True))

    def whole(self) -> Json:
        message: Json = {"role": "assistant"}
        for part in self._texts:
            message[part.field] = message.get(part.field, "") + part.text
        if self._calls:
            message["tool_calls"] = [
                _opening(index, one.name, one.arguments) for index, one in enumerate(self._calls)
            ]
        choice = {"index": 0, "message": message, "finish_reason": self._reason}
        return {"choices": [choice], "usage": self._usage}

    def streamed(self) -> Chunks:
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in self._deltas()]
        last = {"choices": [{"index": 0, "delta": {}, "finish_reason": self._reason}]}
        return Chunks(*chunks, last, {"choices": [], "usage": self._usage}, b"data: [DONE]\n\n")

    def _deltas(self) -> Iterator[Json]:
        yield {"role": "assistant"}
        for part in self._texts:
            yield from ({part.field: word} for word in _words(part.text))
        for index, one in enumerate(self._calls):
            yield {"tool_calls": [_opening(index, one.name, "")]}
            for word in _words(one.arguments):
                yield {"tool_calls": [{"index": index, "function": {"arguments": word}}]}


def _opening(index: int, name: str, arguments: str) -> Json:
    function = {"name": name, "arguments": arguments}
    return {"index": index, "id": f"call_{index}", "type": "function", "function": function}


def _words(text: str) -> Sequence[str]:
    return re.findall(r"\s+\S*|\S+", text)
