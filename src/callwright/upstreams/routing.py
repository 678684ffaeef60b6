"""Says which upstream, and which of its models, serves the name in a request."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from callwright.concurrency.gate import Gate
from callwright.config.settings import Config, ModelConfig, ProgramsMode, UpstreamConfig
from callwright.errors import NotFound, SetupError, UpstreamError, excerpt
from callwright.upstreams.chat.upstream import ChatUpstream
from callwright.upstreams.fallbacks import Fallbacks
from callwright.upstreams.interface import Embed, Route, Upstream
from callwright.upstreams.queued import Queued, queued_embed


class _Served(NamedTuple):
    upstream: Upstream
    only_model: str | None
    list_models: Callable[[], Awaitable[list[str]]]
    programs: ProgramsMode
    embed: Embed | None = None

    def route(self, requested: str) -> Route:
        return Route(self.upstream, self.only_model or requested, self.programs, self.embed)


class Router:
    def __init__(self, named: dict[str, Route], default: _Served | None) -> None:
        self._named = named
        self._default = default

    def route(self, requested: str) -> Route:
        if route := self._named.get(requested):
            return route
        if self._default is None:
            raise unknown_model(requested)
        return self._default.route(requested)

    async def listed_name(self, requested: str) -> str:
        """The name under which `model_names` has the model that serves this one."""
        name = requested if requested in self._named else self.route(requested).model
        if name not in await self.model_names():
            raise unknown_model(requested)
        return name

    async def model_names(self) -> list[str]:
        others: list[str] = []
        if default := self._default:
            try:
                only = default.only_model
                others = [only] if only else await default.list_models()
            except UpstreamError:
                if not self._named:
                    raise
        return list(dict.fromkeys([*self._named, *others]))


def unknown_model(name: str) -> NotFound:
    message = f"There is no model '{excerpt(name, 100)}'. GET /v1/models lists those there are."
    return NotFound(message, param="model", code="model_not_found")


@asynccontextmanager
async def open_router(config: Config) -> AsyncIterator[Router]:
    """`[upstream]` serves the names that `[models]` lacks. With no upstream at all, we do."""
    configs: dict[str | None, UpstreamConfig] = dict(config.upstreams.items())
    if config.upstream.url or config.upstream.model or not configs:
        configs[None] = config.upstream
    _check(config, configs)
    async with AsyncExitStack() as stack:
        served: dict[str | None, _Served] = {}
        for name, one in configs.items():
            served[name] = await _open(one, stack)

        def direct(name: str) -> Route:
            entry = config.models[name]
            route = served[entry.upstream].route(name)
            model = entry.model if configs[entry.upstream].url else None
            return route._replace(
                model=model or route.model, programs=entry.programs or route.programs, name=name
            )

        def with_fallbacks(name: str, model: ModelConfig) -> Route:
            routes = [direct(one) for one in (name, *model.fallbacks)]
            return routes[0]._replace(upstream=Fallbacks(routes)) if model.fallbacks else routes[0]

        named = {name: with_fallbacks(name, model) for name, model in config.models.items()}
        yield Router(named, served.get(None))


def _check(config: Config, upstreams: dict[str | None, UpstreamConfig]) -> None:
    def invalid(key: str, problem: str) -> SetupError:
        return SetupError(f"Invalid setting `{key}`: {problem}.")

    for name, model in config.models.items():
        if model.upstream not in upstreams:
            raise invalid(f"models.{name}.upstream", f"it must be among {list(config.upstreams)}")
        upstream = upstreams[model.upstream]
        if model.model and not upstream.url and model.model != upstream.model:
            raise invalid(f"models.{name}.model", "an upstream without a `url` has only its own")
        for fallback in model.fallbacks:
            if fallback not in config.models:
                raise invalid(f"models.{name}.fallbacks", f"there is no [models.{fallback}]")
    for name, upstream in config.upstreams.items():
        if upstream.api_key_env and not upstream.api_key:
            raise invalid(f"upstreams.{name}.api_key_env", "that variable is not set")
        if all(model.upstream != name for model in config.models.values()):
            raise invalid(f"upstreams.{name}", "no entry of [models] names this upstream")


async def _open(config: UpstreamConfig, stack: AsyncExitStack) -> _Served:
    running = config.concurrent_requests
    if config.url:
        chat = ChatUpstream(config, config.url, config.api_key)
        stack.push_async_callback(chat.close)
        served = _Served(
            chat, config.model, chat.model_names, config.programs or "asked", chat.embed
        )
    else:
        served, running = await _open_embedded(config, stack), running or 1
    if running is None:
        return served
    gate = Gate(
        "requests to the model",
        running=running,
        waiting=config.waiting_requests,
        wait_seconds=config.timeout_seconds,
    )
    embed = served.embed and queued_embed(served.embed, gate)
    return served._replace(upstream=Queued(served.upstream, gate), embed=embed)


async def _open_embedded(config: UpstreamConfig, stack: AsyncExitStack) -> _Served:
    from callwright.upstreams.embedded.upstream import (
        DEFAULT_MODEL,
        DEFAULT_PROGRAMS,
        EmbeddedUpstream,
    )
    from callwright.upstreams.embedded.weights import locate

    model = config.model or DEFAULT_MODEL
    weights = locate(model)  # Blocks, so that Ctrl-C ends a download. Nothing is served yet.
    name = Path(model).stem if model.endswith(".gguf") else model
    embedded = EmbeddedUpstream(config, name, weights)
    stack.push_async_callback(embedded.close)
    await embedded.start()
    programs = config.programs or (DEFAULT_PROGRAMS if model == DEFAULT_MODEL else "asked")
    return _Served(embedded, name, embedded.model_names, programs)
