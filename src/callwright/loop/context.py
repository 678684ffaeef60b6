"""What the parts of the loop share while they write one response."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from callwright.mcp.servers import Server
from callwright.protocol.items import ListedTool
from callwright.protocol.request import Request
from callwright.protocol.writer import EventWriter
from callwright.schema.validate import Schema
from callwright.seal import Seal
from callwright.services import Services
from callwright.timeline import CallRecord, Timeline
from callwright.tools.catalog import Catalog
from callwright.tools.toolset import Toolset
from callwright.transcript.pending import Transcript
from callwright.upstreams.interface import Route

Listener = Callable[[], Awaitable[None]]


@dataclass(slots=True)
class Context:
    services: Services
    request: Request
    tenant: str
    seal: Seal
    route: Route
    declared: Toolset
    servers: dict[str, Server]
    text_schema: Schema | None
    transcript: Transcript
    writer: EventWriter
    timeline: Timeline = field(default_factory=Timeline)
    listings: dict[str, list[ListedTool]] = field(default_factory=dict)
    listener: Listener | None = None
    has_begun: bool = False  # From then on, a fault is a `failed` response and no HTTP error.
    has_run_tools: bool = False
    _catalog: Catalog | None = None
    _catalog_saw: tuple[int, int] = (0, 0)

    @property
    def catalog(self) -> Catalog:
        """As of now: a listing or a search adds tools in the middle of a response."""
        news = self.transcript.tool_news
        if self._catalog is None or self._catalog_saw != (len(news), len(self.listings)):
            self._catalog = self.services.catalogs.catalog(self.declared, self.listings, news)
            self._catalog_saw = len(news), len(self.listings)
        return self._catalog

    async def flush(self) -> None:
        """Lets the listener take the events so far."""
        self.has_begun = True
        if self.listener:
            await self.listener()

    def record(self, call: CallRecord, **content: object) -> None:
        self.timeline.calls.append(call)
        self.services.audit.write(self.tenant, self.writer.response, call, **content)
