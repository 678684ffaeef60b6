"""The ways to ask a model: straight, straight with tools in a prompt, and through Callwright."""

import json
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import openai
from msgspec import Struct
from msgspec.structs import replace
from openai import AsyncOpenAI, DefaultAsyncHttpxClient
from yarl import URL

from callwright.commands.evaluation.cases import Case
from callwright.commands.evaluation.scoring import Call, Reply
from callwright.config.proxies import is_this_machine
from callwright.config.settings import Config, UpstreamConfig
from callwright.errors import SetupError, excerpt
from callwright.server.app import serving
from callwright.upstreams.chat.endpoint import Endpoint
from callwright.upstreams.recovery import calls_made_in

STRAIGHT, PROMPT, CALLWRIGHT = "straight", "prompt", "callwright"
TOOLS_MARK = "{{ tools }}"

CUT_OFF = "cut off by the token limit"

Ask = Callable[[Case], Awaitable[Reply]]


class Settings(Struct):
    """What every way sends alike. None leaves a setting to the model's server."""

    temperature: float | None
    max_output_tokens: int | None
    prompt: str | None


class Ways(Struct):
    model: str
    ask: dict[str, Ask]


def chosen(names: Sequence[str], prompt: str | None) -> list[str]:
    """The ways that were named, or else all that can run."""
    if (prompt is not None or PROMPT in names) and TOOLS_MARK not in (prompt or ""):
        raise SetupError(f"--prompt must name a file that has {TOOLS_MARK} where the tools go.")
    possible = [STRAIGHT, PROMPT, CALLWRIGHT] if prompt else [STRAIGHT, CALLWRIGHT]
    return [name for name in possible if not names or name in names]


def upstream_to_score(config: Config) -> UpstreamConfig:
    """A name from `[models]` stands for its own model alone, without its fallbacks."""
    upstream, name = config.upstream, config.upstream.model
    if name and (routed := config.models.get(name)):
        upstream = config.upstreams.get(routed.upstream or "", upstream)
        return replace(upstream, model=routed.model or upstream.model or name)
    if config.upstreams and not upstream.url:
        raise SetupError(f"Name one of these with --model: {', '.join(config.models)}.")
    return upstream


@asynccontextmanager
async def open_ways(
    upstream: UpstreamConfig, names: list[str], settings: Settings
) -> AsyncIterator[Ways]:
    if upstream.url is None and settings.temperature is None:
        settings = replace(settings, temperature=0)  # The embedded model's default.
    async with AsyncExitStack() as stack:
        client, model = await stack.enter_async_context(own_callwright(upstream))
        ways: dict[str, Ask] = {CALLWRIGHT: partial(_through_callwright, client, model, settings)}
        if names != [CALLWRIGHT]:
            server, key = await stack.enter_async_context(model_server(upstream))
            direct = await stack.enter_async_context(chat_client(server, key))
            ways[STRAIGHT] = partial(_straight, direct, model, settings)
            ways[PROMPT] = partial(_with_prompt, direct, model, settings)
        yield Ways(model, {name: partial(_catching, ways[name]) for name in names})


@asynccontextmanager
async def own_callwright(upstream: UpstreamConfig) -> AsyncIterator[tuple[AsyncOpenAI, str]]:
    """A client of a Callwright that is started for the purpose, and the name of its model."""
    with tempfile.TemporaryDirectory() as folder:
        async with (
            serving(Config(port=0, store=str(Path(folder, "eval.db")), upstream=upstream)) as url,
            # Callwright has its own retries and its own limit on waiting.
            AsyncOpenAI(
                base_url=url,
                api_key="unused",
                max_retries=0,
                timeout=None,
                http_client=_http_client(url),
            ) as client,
        ):
            yield client, await _only_model(client)


async def _only_model(client: AsyncOpenAI) -> str:
    try:
        names = [model.id for model in (await client.models.list()).data]
    except openai.APIError as fault:
        raise SetupError(f"{cause(fault)} Check --upstream.") from None
    if len(names) != 1:
        raise SetupError(f"Name a model with --model. The upstream has: {excerpt(str(names))}")
    return names[0]


@asynccontextmanager
async def model_server(
    upstream: UpstreamConfig,
) -> AsyncIterator[tuple[UpstreamConfig, str | None]]:
    """The upstream with a URL, and its key. The embedded model is started for that."""
    if upstream.url:
        yield upstream, upstream.api_key
        return
    from callwright.upstreams.embedded.process import Engine
    from callwright.upstreams.embedded.upstream import DEFAULT_MODEL, engine_config
    from callwright.upstreams.embedded.weights import locate

    model = upstream.model or DEFAULT_MODEL
    engine = await Engine.start(locate(model))
    try:
        yield replace(engine_config(upstream, engine), url=engine.url, model=model), engine.key
    finally:
        await engine.stop()


@asynccontextmanager
async def chat_client(server: UpstreamConfig, key: str | None) -> AsyncIterator[AsyncOpenAI]:
    assert server.url
    endpoint = Endpoint(server.url, key, server.timeout_seconds)
    await endpoint.close()  # It is only asked how it reads the URL.
    async with AsyncOpenAI(
        base_url=str(endpoint.base.with_query(None)),
        default_query=dict(endpoint.base.query),
        api_key=key or "unused",
        timeout=server.timeout_seconds,
        http_client=_http_client(server.url),
    ) as client:
        yield client


def _http_client(url: str) -> DefaultAsyncHttpxClient:
    """The SDK would send even a request for this machine through a proxy."""
    return DefaultAsyncHttpxClient(trust_env=not is_this_machine(URL(url).host or ""))


async def _catching(ask: Ask, case: Case) -> Reply:
    try:
        return await ask(case)
    except openai.APIError as fault:
        return Reply(error=cause(fault))


async def _straight(client: AsyncOpenAI, model: str, settings: Settings, case: Case) -> Reply:
    messages = msgspec.to_builtins(case.messages)
    return await _chat(client, model, settings, messages, _chat_tools(case))


async def _with_prompt(client: AsyncOpenAI, model: str, settings: Settings, case: Case) -> Reply:
    assert settings.prompt
    system = settings.prompt.replace(TOOLS_MARK, json.dumps(_chat_tools(case)))
    messages = [{"role": "system", "content": system}, *msgspec.to_builtins(case.messages)]
    reply = await _chat(client, model, settings, messages, [])
    reply.calls += [Call(one.name, one.arguments) for one in calls_made_in(reply.text)]
    return reply


async def _chat(
    client: AsyncOpenAI, model: str, settings: Settings, messages: list[Any], tools: list[Any]
) -> Reply:
    completion = await client.chat.completions.create(
        model=model,
        messages=messages,
        tools=tools or openai.omit,
        temperature=openai.omit if settings.temperature is None else settings.temperature,
        max_tokens=settings.max_output_tokens or openai.omit,
    )
    if not getattr(completion, "choices", None):
        return Reply(error="The upstream's answer is not a chat completion.")
    choice = completion.choices[0]
    calls = [
        Call(one.function.name or "", as_text(one.function.arguments))
        for one in choice.message.tool_calls or ()
        if one.type != "custom"
    ]
    return _reply(calls, choice.message.content or "", choice.finish_reason == "length")


async def _through_callwright(
    client: AsyncOpenAI, model: str, settings: Settings, case: Case
) -> Reply:
    tools: list[Any] = [{"type": "function", **msgspec.to_builtins(one)} for one in case.functions]
    response = await client.responses.create(
        model=model,
        input=msgspec.to_builtins(case.messages),
        tools=tools,
        temperature=settings.temperature,
        max_output_tokens=settings.max_output_tokens,
        store=False,
    )
    if response.error:
        return Reply(unfinished=response.error.message)
    calls = [
        Call(item.name, item.arguments)
        for item in response.output
        if item.type == "function_call" and item.status == "completed"
    ]
    return _reply(calls, response.output_text, response.status == "incomplete")


def _reply(calls: list[Call], text: str, is_cut_off: bool) -> Reply:
    """A model that is cut off before a word or a whole call has not declined to call."""
    return Reply(calls, text, CUT_OFF if is_cut_off and not (calls or text) else None)


def _chat_tools(case: Case) -> list[Any]:
    return [{"type": "function", "function": msgspec.to_builtins(one)} for one in case.functions]


def as_text(arguments: object) -> str:
    """Some servers send an object where the protocol has a string."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def cause(fault: openai.APIError) -> str:
    message = fault.body.get("message") if isinstance(fault.body, dict) else None
    return excerpt(" ".join(str(message or fault.message).split()))
