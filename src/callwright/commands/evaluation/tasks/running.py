"""Runs tasks way by way, so that the model's server can keep its prompt cache."""

import asyncio
import re
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

import openai
from msgspec import Struct
from msgspec.structs import asdict, replace
from tqdm import tqdm

import callwright
from callwright.commands.evaluation import ways
from callwright.commands.evaluation.journal import Journal, digest
from callwright.commands.evaluation.runner import ask_all
from callwright.commands.evaluation.tasks.loading import Task
from callwright.commands.evaluation.tasks.loops import Unfinished, bare_loop, responses_loop
from callwright.commands.evaluation.tasks.relay import Relay
from callwright.commands.evaluation.tasks.report import BARE, Attempt, Report
from callwright.commands.evaluation.tasks.world import World
from callwright.config.folders import cache_folder
from callwright.config.profiles import HOSTS, PROFILES
from callwright.config.settings import ProgramsMode, UpstreamConfig

Loop = Callable[[World, list[Any]], Awaitable[str]]


class Settings(Struct):
    """What holds alike in every way, for each request to the model and for each task."""

    temperature: float
    max_output_tokens: int
    max_requests: int


async def evaluate(
    upstream: UpstreamConfig,
    tasks: Sequence[Task],
    names: list[str],
    settings: Settings,
    *,
    results: Path | None,
    fresh: bool,
) -> Report:
    """When cancelled, this reports the attempts so far."""
    versions = {way: _version(way) for way in names}
    async with AsyncExitStack() as stack:
        server, key = await stack.enter_async_context(ways.model_server(upstream))
        async with ways.own_callwright(server) as (_, model):
            server = replace(server, model=model)
        assert server.url
        relay = Relay(server.url, key, server.timeout_seconds, settings.max_requests)
        relayed = _through(await stack.enter_async_context(relay.serving()), server, settings)
        loops: dict[str, Loop] = {}
        for mode in [name for name in names if name != BARE]:
            in_mode = replace(relayed, programs=cast(ProgramsMode, mode))
            client, _ = await stack.enter_async_context(ways.own_callwright(in_mode))
            loops[mode] = partial(responses_loop, client, model)
        direct = await stack.enter_async_context(ways.chat_client(relayed, None))
        direct.max_retries = 0  # They would count as requests that the model needed.
        loops[BARE] = partial(bare_loop, direct, model, defaults=relayed.overrides["defaults"])

        conditions = (upstream.url, upstream.profile, upstream.overrides, model, settings)
        path = results or cache_folder() / f"tasks-{digest(conditions)}.jsonl"
        journal = Journal(path, conditions, Attempt, versions)
        plan = [(task, way) for way in names for task in tasks]
        if fresh:
            journal.forget(plan)
        report = Report(model, path, tasks, {way: {} for way in names})
        for task, way in plan:
            if attempt := journal.find(task, way):
                report.attempts[way][task.id] = attempt
        if kept := sum(map(len, report.attempts.values())):
            _tell(f"{kept} attempts are taken from {path}. --fresh makes them again.")

        async def ask(task: Task, way: str) -> Attempt:
            attempt = report.attempts[way][task.id] = await _attempt(task, loops[way], relay)
            score = report.score(way)
            verdict = attempt.mistake or "solved"
            _tell(f"{way} {score.solved}/{score.tasks} {task.id}: {verdict}")
            return attempt

        with suppress(asyncio.CancelledError):
            await ask_all(plan, ask, journal, concurrency=1)
    return report


def _through(relay_url: str, server: UpstreamConfig, settings: Settings) -> UpstreamConfig:
    """As defaults, the settings hold for each request, however many a response takes."""
    host = urlsplit(server.url or "").hostname or ""
    by_host = next((kind for pattern, kind in HOSTS.items() if re.fullmatch(pattern, host)), None)
    kind = server.profile or by_host  # The relay hides the host from Callwright.
    profile = asdict(PROFILES[kind or "generic"]) | server.overrides
    defaults = profile["defaults"] | {"temperature": settings.temperature}
    if (field := profile["token_limit_field"]) != "none":
        defaults[field] = settings.max_output_tokens
    overrides = server.overrides | {"defaults": defaults}
    return replace(server, url=relay_url, profile=kind, overrides=overrides)


async def _attempt(task: Task, loop: Loop, relay: Relay) -> Attempt:
    world = World(task.file)
    history = [{"role": "system", "content": world.instructions}] if world.instructions else []
    history.append({"role": "user", "content": task.question.text})
    relay.begin()
    answer, error, start = "", None, time.monotonic()
    try:
        # Some servers leave a model's reasoning in its text.
        answer = (await loop(world, history)).rpartition("</think>")[2].strip()
        mistake = task.mistake(answer, world)
    except (Unfinished, openai.APIError) as fault:
        mistake = ways.cause(fault) if isinstance(fault, openai.APIError) else str(fault)
        if relay.has_refused:
            mistake = f"no answer after {len(relay.exchanges)} requests"
        elif not relay.exchanges or relay.exchanges[-1].status != 200:
            error = mistake
    seconds = round(time.monotonic() - start, 2)
    unwanted = list(map(str, task.unwanted(world)))
    return Attempt(mistake, error, answer, unwanted, seconds, history, relay.exchanges)


def _version(way: str) -> str:
    """Of the code that a way runs, so that no result outlives a change to a prompt or the judge."""
    here = Path(__file__).parent
    files = here.glob("*.py") if way == BARE else Path(callwright.__file__).parent.rglob("*")
    code = [file for file in files if file.is_file() and file.suffix != ".pyc"]
    return digest([file.read_bytes() for file in sorted(code) if file.parent.parent != here])


def _tell(line: str) -> None:
    tqdm.write(line, file=sys.stderr)
