"""Says which upstream, and which of its models, serves the name in a request."""

from pathlib import Path

from callwright.config import UpstreamConfig
from callwright.upstreams.chat.upstream import ChatUpstream
from callwright.upstreams.interface import Route, Upstream


class Router:
    def __init__(self, upstream: Upstream, only_model: str | None) -> None:
        self._upstream = upstream
        self._only_model = only_model

    def route(self, requested: str) -> Route:
        return Route(self._upstream, self._only_model or requested)

    async def model_names(self) -> list[str]:
        return [self._only_model] if self._only_model else await self._upstream.model_names()

    async def close(self) -> None:
        await self._upstream.close()


async def open_router(config: UpstreamConfig) -> Router:
    if config.url:
        return Router(ChatUpstream(config, config.url, config.api_key), config.model)

    from callwright.upstreams.embedded.upstream import DEFAULT_MODEL, EmbeddedUpstream
    from callwright.upstreams.embedded.weights import locate

    model = config.model or DEFAULT_MODEL
    weights = locate(model)  # Blocks, so that Ctrl-C ends a download. Nothing is served yet.
    name = Path(model).stem if model.endswith(".gguf") else model
    embedded = EmbeddedUpstream(config, name, weights)
    await embedded.start()
    return Router(embedded, name)
