"""The requests of the overhead benchmark, and a client that checks what comes back."""

import itertools
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache

import aiohttp
import msgspec

from benchmarks.harness import Json
from benchmarks.instant_model import WORDS

_VOCABULARY = [
    "the",
    "order",
    "of",
    "a",
    "customer",
    "returns",
    "value",
    "(path)",
    "self.items[0]",
    "42",
    "if",
    "café,",
    "=",
    "{}",
]
_numbers = itertools.count()


def prose(words: int, seed: int) -> str:
    """Text like a coding agent's: lines with quotes, brackets and some that is not ASCII."""
    chosen = random.Random(seed).choices([*_VOCABULARY, '"name"', "end\n"], k=words)
    return " ".join(chosen)


def tool(number: int, words: int = 12) -> Json:
    properties = {
        "query": {"type": "string", "description": prose(words, number)},
        "limit": {"type": "integer", "minimum": 1},
        "order": {"type": "string", "enum": ["newest", "oldest"]},
    }
    parameters = {"type": "object", "properties": properties, "required": ["query"]}
    described = {"name": f"tool_{number}", "description": prose(words, -number)}
    return {"type": "function", **described, "parameters": parameters}


def history(items: int) -> list[Json]:
    """Rounds of a question, a call, its result and an answer."""
    rounds = []
    for number in range(items // 4):
        call = {"call_id": f"call_{number}"}
        arguments = msgspec.json.encode({"query": prose(12, number)}).decode()
        answer = [{"type": "output_text", "text": prose(80, number)}]
        rounds += [
            {"type": "message", "role": "user", "content": prose(40, number)},
            {"type": "function_call", "name": "tool_1", "arguments": arguments} | call,
            {"type": "function_call_output", "output": prose(480, number)} | call,
            {"type": "message", "role": "assistant", "content": answer},
        ]
    return rounds


@cache
def _encoded(tools: int, words: int, items: int) -> tuple[msgspec.Raw, list[msgspec.Raw]]:
    def raw(value: object) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(value))

    return raw([tool(number, words) for number in range(tools)]), list(map(raw, history(items)))


def question() -> Json:
    return {"type": "message", "role": "user", "content": f"Find order {next(_numbers)}."}


@dataclass
class Client:
    session: aiohttp.ClientSession
    url: str
    model: str
    first_delta_seconds: list[float] = field(default_factory=list)

    async def respond(self, **fields: object) -> Json:
        began, body = time.perf_counter(), msgspec.json.encode({"model": self.model} | fields)
        async with self.session.post(f"{self.url}/responses", data=body) as reply:
            if reply.status != 200:
                raise RuntimeError(f"{reply.status}: {await reply.text()}")
            if not fields.get("stream"):
                return msgspec.json.decode(await reply.read())
            data, has_delta = bytearray(), False
            async for piece in reply.content.iter_any():
                data += piece
                if not has_delta and (has_delta := b'.delta"' in data):
                    self.first_delta_seconds.append(time.perf_counter() - began)
        last = data[data.rindex(b"data: {") + 6 :].split(b"\n")[0]
        return msgspec.json.decode(last)["response"]


def _call_in(response: Json) -> Json:
    [made] = [item for item in response["output"] if item["type"] == "function_call"]
    assert msgspec.json.decode(made["arguments"])["limit"] == 5, made
    return made


def _text_in(response: Json) -> str:
    return "".join(part["text"] for part in response["output"][-1]["content"])


async def call(client: Client) -> None:
    tools, _ = _encoded(8, 12, 0)
    _call_in(await client.respond(input=[question()], tools=tools, store=False))


async def turn(client: Client) -> None:
    tools, _ = _encoded(8, 12, 0)
    first = await client.respond(input=[question()], tools=tools, store=True)
    result = {"type": "function_call_output", "call_id": _call_in(first)["call_id"], "output": "5"}
    follow = {"previous_response_id": first["id"], "store": True}
    assert "five" in _text_in(await client.respond(input=[result], tools=tools, **follow))


async def stream(client: Client) -> None:
    assert _text_in(await client.respond(input=[question()], stream=True)).count("word") == WORDS


async def agent(client: Client) -> None:
    tools, items = _encoded(60, 40, 200)
    given = [*items, question()]
    _call_in(await client.respond(input=given, tools=tools, stream=True, store=False))


Workload = Callable[[Client], Awaitable[None]]
WORKLOADS: dict[str, Workload] = {one.__name__: one for one in (call, turn, stream, agent)}
