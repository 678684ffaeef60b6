"""Starts the engine, starts it again if it dies, and talks to it as to any llama.cpp server."""

import asyncio
import re
from contextlib import aclosing
from pathlib import Path

from msgspec.structs import replace

from callwright.config.profiles import GENERIC
from callwright.config.settings import ProgramsMode, UpstreamConfig
from callwright.errors import SetupError, UpstreamError
from callwright.protocol.model import Turn
from callwright.upstreams.chat.upstream import ChatUpstream
from callwright.upstreams.embedded.process import Engine
from callwright.upstreams.interface import Budget, Deltas

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_PROGRAMS: ProgramsMode = "first"

# Greedy, and without reasoning, which takes a CPU minutes and makes calls no better.
_DEFAULTS = {"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}}


class EmbeddedUpstream:
    def __init__(self, config: UpstreamConfig, name: str, weights: Path) -> None:
        self._config = config
        self._name = name
        self._weights = weights
        self._engine: Engine | None = None
        self._chat: ChatUpstream | None = None
        self._starting = asyncio.Lock()

    async def start(self) -> ChatUpstream:
        async with self._starting:
            if self._chat and self._engine and self._engine.is_running:
                return self._chat
            await self.close()
            self._engine = engine = await Engine.start(self._weights)
            self._chat = ChatUpstream(engine_config(self._config, engine), engine.url, engine.key)
            return self._chat

    async def generate(self, turn: Turn, budget: Budget) -> Deltas:
        chat = await self._running()
        async with aclosing(chat.generate(turn, budget)) as deltas:
            async for batch in deltas:
                yield batch

    async def model_names(self) -> list[str]:
        return [self._name]

    async def close(self) -> None:
        chat, engine, self._chat, self._engine = self._chat, self._engine, None, None
        if chat:
            await chat.close()
        if engine:
            await engine.stop()

    async def _running(self) -> ChatUpstream:
        try:
            return await self.start()
        except SetupError as fault:
            raise UpstreamError(str(fault)) from None


def engine_config(config: UpstreamConfig, engine: Engine) -> UpstreamConfig:
    overrides = {"defaults": _DEFAULTS, "special_tokens": _patterns(engine.special_tokens)}
    return replace(config, overrides=overrides | config.overrides)


def _patterns(tokens: list[str]) -> list[str]:
    """The common patterns, and each of this vocabulary's marks that they do not cover."""
    common = re.compile("|".join(GENERIC.special_tokens))
    marks = [one for one in tokens if one.startswith(("<", "[")) and not common.fullmatch(one)]
    return [*GENERIC.special_tokens, *map(re.escape, marks)]
