"""A conversation through an official SDK, with the same few steps in every protocol.

Each keeps its history as the SDK's users do, and has the SDK check every reply against its types.
"""

import json
from itertools import groupby
from typing import NamedTuple

import anthropic
import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from support.client import Client
from support.tools import output, user


class Said(NamedTuple):
    text: str
    thought: str
    calls: list
    usage: tuple


class Talk:
    """`tools` are in the form of the Responses API. `fields` are in the protocol's own."""

    def __init__(self, sdk, *, stream=False, model="scripted", tools=(), system=None, **fields):
        self.sdk = self.connect(sdk)
        self.stream, self.system, self.history, self.last = stream, system, [], None
        self.fields = {"model": model} | fields
        if tools:
            self.fields["tools"] = list(map(self.declared, tools))

    def connect(self, sdk):
        return sdk

    def say(self, content="Hello", **fields):
        self.history.append(user(content))
        return self.go_on(**fields)

    def answer(self, *results, **fields):
        self.history += self.results(results)
        return self.go_on(**fields)


class ResponsesTalk(Talk):
    def declared(self, tool):
        return tool

    def results(self, results):
        return [output(*pair) for pair in zip(self.last.made, results, strict=True)]

    def go_on(self, **fields):
        fields = {"store": False, "instructions": self.system} | self.fields | fields
        self.last = last = Client(self.sdk, stream=self.stream).ask(self.history, **fields)
        self.history += last.items
        thought = "".join(part.text for one in last.of_type("reasoning") for part in one.content)
        usage = last.usage.input_tokens, last.usage.output_tokens
        return Said(last.text, thought, last.calls, usage)


class ChatTalk(Talk):
    Refused = openai.APIStatusError

    def connect(self, sdk):
        strictly = {"_strict_response_validation": True}
        return sdk.copy(max_retries=0, _extra_kwargs=strictly)

    def declared(self, tool):
        return {"type": "function", "function": {key: tool[key] for key in tool if key != "type"}}

    @property
    def message(self):
        return self.last.choices[0].message

    def results(self, results):
        pairs = zip(self.message.tool_calls, results, strict=True)
        return [{"role": "tool", "tool_call_id": one.id, "content": said} for one, said in pairs]

    def go_on(self, **fields):
        system = [{"role": "system", "content": self.system}] if self.system else []
        fields = {"messages": system + self.history} | self.fields | fields
        self.last = self._streamed(fields) if self.stream else self._whole(fields)
        message, usage = self.message, self.last.usage
        self.history.append(message.model_dump(exclude_none=True))
        made = [one.function for one in message.tool_calls or () if one.type == "function"]
        return Said(
            message.content or "",
            getattr(message, "reasoning_content", ""),
            [(one.name, json.loads(one.arguments)) for one in made],
            (usage.prompt_tokens, usage.completion_tokens),
        )

    def _whole(self, fields):
        return self.sdk.chat.completions.create(**fields)

    def _streamed(self, fields):
        options = {"stream": True, "stream_options": {"include_usage": True}}
        self.chunks = list(self.sdk.chat.completions.create(**options | fields))
        state = ChatCompletionStreamState()
        for chunk in self.chunks:
            state.handle_chunk(chunk)
        return state.current_completion_snapshot


def anthropic_sdk(sdk, **options):
    """For the server and the key that an OpenAI client has."""
    url = str(sdk.base_url).removesuffix("/v1/")
    options = {"max_retries": 0, "_strict_response_validation": True} | options
    return anthropic.Anthropic(base_url=url, api_key=sdk.api_key, **options)


class MessagesTalk(Talk):
    Refused = anthropic.APIStatusError

    def connect(self, sdk):
        return anthropic_sdk(sdk)

    def declared(self, tool):
        if "parameters" not in tool:
            return tool
        rest = {key: tool[key] for key in tool if key not in ("type", "parameters")}
        return rest | {"input_schema": tool["parameters"]}

    @property
    def kinds(self):
        return [block.type for block in self.last.content]

    def blocks(self, kind):
        return [block for block in self.last.content if block.type == kind]

    def results(self, results):
        pairs = zip(self.blocks("tool_use"), results, strict=True)
        answer = {"type": "tool_result"}
        return [user([answer | {"tool_use_id": one.id, "content": said} for one, said in pairs])]

    def go_on(self, **fields):
        system = {"system": self.system} if self.system else {}
        fields = {"messages": self.history, "max_tokens": 1000} | system | self.fields | fields
        self.last = self._streamed(fields) if self.stream else self._whole(fields)
        content = [block.model_dump(exclude_none=True) for block in self.last.content]
        self.history.append({"role": "assistant", "content": content})
        return Said(
            "".join(one.text for one in self.blocks("text")),
            "".join(one.thinking for one in self.blocks("thinking")),
            [(one.name, one.input) for one in self.blocks("tool_use")],
            (self.last.usage.input_tokens, self.last.usage.output_tokens),
        )

    def _whole(self, fields):
        return self.sdk.beta.messages.create(**fields)

    def _streamed(self, fields):
        with self.sdk.beta.messages.stream(**fields) as events:
            self.events = [one for one in events if one.type.startswith(("message", "content"))]
            _check_order(self.events)
            return events.get_final_message()


def _check_order(events):
    """Blocks are numbered from 0, and each is closed before the next is opened."""
    first, *middle, ending, last = events
    assert (first.type, ending.type, last.type) == (
        "message_start",
        "message_delta",
        "message_stop",
    )
    blocks = [list(steps) for _, steps in groupby(middle, key=lambda event: event.index)]
    for index, (start, *deltas, stop) in enumerate(blocks):
        assert (start.type, stop.type) == ("content_block_start", "content_block_stop")
        assert start.index == index
        assert all(one.type == "content_block_delta" for one in deltas)
