"""Runs a check: first contact, the probes, and last a forced call through a real server."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import aiohttp
from msgspec.structs import replace

from callwright.commands.check import probes
from callwright.commands.check.asking import Asker, one_line
from callwright.commands.check.report import Finding, Report
from callwright.config.settings import Config, UpstreamConfig
from callwright.errors import ApiError, SetupError
from callwright.protocol.items import Message
from callwright.protocol.model import Sampling, Turn
from callwright.server.app import serving
from callwright.upstreams.chat.upstream import ChatUpstream
from callwright.upstreams.interface import Budget, whole_reply

_NAMES_SHOWN = 10
_FEWEST_OUTPUT_TOKENS = 1024


def has_upstream(config: Config) -> bool:
    return bool(_chosen_upstream(config).url)


async def run_check(config: Config, on_finding: Callable[[], object]) -> Report:
    upstream = _chosen_upstream(config)
    if not upstream.url:
        raise SetupError(
            "Name the server to check, as in --upstream http://localhost:11434/v1 or "
            "--mcp-servers mcp.json."
        )
    chat = ChatUpstream(upstream, upstream.url, upstream.api_key)
    findings = []
    try:
        model = upstream.model or await _only_model(chat)
        await _greet(chat, model)
        asker = Asker(chat.endpoint, model, await chat.profiles.of(model))
        async for finding in probes.probe(asker):
            findings.append(finding)
            on_finding()
    except ApiError as error:
        said, remedy = one_line(error.message), await _remedy(error, chat)
        raise SetupError(
            f"{said if said.endswith(('.', '?')) else said + '.'} {remedy}".strip()
        ) from None
    finally:
        await chat.close()
    findings.append(whole := await _forced_call(replace(upstream, model=model), asker.tokens))
    address = str(chat.endpoint.base.with_query(None))
    return Report(address, model, asker.profile, findings, works=whole.supported == "yes")


def _chosen_upstream(config: Config) -> UpstreamConfig:
    """`--model` may be a name that the config routes to one of its upstreams."""
    name = config.upstream.model
    route = config.models.get(name or "")
    if route is None:
        return config.upstream
    upstream = config.upstreams.get(route.upstream or "")
    if upstream is None:
        return replace(config.upstream, model=route.model or name)
    return replace(upstream, model=route.model or upstream.model or name)


async def _only_model(chat: ChatUpstream) -> str:
    names = await chat.model_names()
    if len(names) != 1:
        raise SetupError(f"Name a model with --model. {_listing(names)}")
    return names[0]


async def _greet(chat: ChatUpstream, model: str) -> None:
    """An ordinary request, from whose refusals the profile learns the server's field names."""
    hello, sampling = Message("user", "Say hello."), Sampling(max_tokens=16)
    turn = Turn(model=model, history=[hello], sampling=sampling, stream=True)
    await whole_reply(chat, turn, Budget())


async def _remedy(error: ApiError, chat: ChatUpstream) -> str:
    if error.code == "model_not_found":
        try:
            return f"Check --model. {_listing(await chat.model_names())}"
        except ApiError:
            return "Check --model."
    if "CALLWRIGHT_" in error.message:
        return ""
    if error.status == 429:
        return "Check the account's limits, or try later."
    return "Check --upstream: it is the address before /chat/completions, and often ends in /v1."


def _listing(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return one_line(f"The server has: {', '.join(names[:_NAMES_SHOWN]) or 'none'}{more}.")


async def _forced_call(upstream: UpstreamConfig, tokens: int) -> Finding:
    request = {
        "model": upstream.model,
        "input": probes.QUESTION,
        "tools": [{"type": "function", **probes.WEATHER["function"]}],
        "tool_choice": "required",
        "parallel_tool_calls": False,  # A weak model would repeat its call without end.
        "max_output_tokens": max(tokens, _FEWEST_OUTPUT_TOKENS),
    }
    with tempfile.TemporaryDirectory() as folder:
        config = Config(port=0, store=str(Path(folder, "check.db")), upstream=upstream)
        async with (
            serving(config) as base_url,
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session,
            session.post(f"{base_url}/responses", json=request) as reply,
        ):
            response = await reply.json()
    feature = "A forced call through Callwright"
    for item in response.get("output", ()):
        if item["type"] == "function_call":
            seen = one_line(f"{item['name']}({item['arguments']})", 80)
            return Finding(feature, "yes", seen, "Releases only valid calls.")
    fault = (response.get("error") or {}).get("message", "it ran out of tokens")
    return Finding(feature, "no", one_line(fault, 160), "Fails the response, and sends no call.")
