"""What the parts of the loop share while they write one response."""

import asyncio
from dataclasses import dataclass, field
from typing import Protocol

from callwright.auth.seal import Seal
from callwright.concurrency.offload import offload
from callwright.loop.services import Services
from callwright.loop.transcript.pending import Transcript
from callwright.mcp.servers import Server
from callwright.protocol.ids import key_in
from callwright.protocol.items import Item, ListedTool, McpCall
from callwright.protocol.request import Extras, Request
from callwright.protocol.writer import EventWriter
from callwright.schema.validate import Schema
from callwright.telemetry.timeline import CallRecord, Timeline
from callwright.tools.catalog import Catalog
from callwright.tools.toolset import Toolset
from callwright.upstreams.interface import Route


class Watcher(Protocol):
    """Whoever started the loop, and must know how far it has gone."""

    @property
    def is_streamed(self) -> bool: ...

    async def flush(self) -> None:
        """The response has begun, and its events so far can go out."""

    def note_effect(self) -> None:
        """A tool is about to run."""


class Ledger(Protocol):
    """Keeps what a response with MCP servers has done, for a retry and for its conversation."""

    @property
    def lease(self) -> str:
        """Held for as long as a call of this try may be running."""

    @property
    def secret(self) -> tuple[str, ...]:
        """What only the tries at this response know."""

    async def plan(self, writer: EventWriter, items: list[Item]) -> None:
        """Commits the output so far, and the round that comes next."""

    async def settle(self) -> None:
        """That round is in the output now."""

    def outlast(self, task: asyncio.Task[None], call: McpCall) -> None:
        """The response ends, and this call runs on."""


class Tab(Protocol):
    def add(self, model: str, input_tokens: int, output_tokens: int) -> None:
        """Counts one request to a model against whoever asked for the response."""


@dataclass(slots=True, kw_only=True)
class Context:
    services: Services
    request: Request
    extras: Extras
    tenant: str
    seal: Seal
    route: Route
    declared: Toolset
    servers: dict[str, Server]
    text_schema: Schema | None
    transcript: Transcript
    writer: EventWriter
    watcher: Watcher
    tab: Tab
    has_key: bool
    ledger: Ledger | None = None
    timeline: Timeline = field(default_factory=Timeline)
    listings: dict[str, list[ListedTool]] = field(default_factory=dict)
    _catalog: Catalog | None = None
    _catalog_saw: tuple[int, int] = (0, 0)

    @property
    def catalog(self) -> Catalog:
        """As of now: a listing or a search adds tools in the middle of a response."""
        news = self.transcript.tool_news
        if self._catalog is None or self._catalog_saw != (len(news), len(self.listings)):
            self._catalog = self.services.tool_cache.catalog(
                self.declared,
                self.listings,
                news,
                offers_programs=self.route.programs != "asked",
                choice=self.request.tool_choice,
            )
            self._catalog_saw = len(news), len(self.listings)
        return self._catalog

    async def load_catalog(self) -> None:
        """Call it after tools were added, so that many are not compiled on the event loop."""
        await offload(lambda: self.catalog)

    def record(self, call: CallRecord, **content: object) -> None:
        if self.writer.hides_programs or not self.writer.response.store:
            conceal(call, self.seal)
        self.timeline.calls.append(call)
        self.audit(call, **content)

    def audit(self, call: CallRecord, **content: object) -> None:
        response = self.writer.response
        self.services.audit.write(self.tenant, response.id, call, content, is_stored=response.store)


def conceal(call: CallRecord, seal: Seal) -> None:
    """Puts an alias in place of the id that opens what is kept of a program."""
    if secret := call.program or key_in(call.call_id):
        mark = seal.sign("alias", secret)[:24]
        call.program = call.program and f"program_{mark}"
        call.call_id = call.call_id.replace(secret, call.program or f"_{mark}")
