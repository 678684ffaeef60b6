"""Builds the catalog from a request and its history. Each part is compiled once, then looked up."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

import msgspec

from callwright.concurrency.memo import Memo
from callwright.concurrency.offload import expect
from callwright.errors import InvalidRequest, costly
from callwright.protocol.items import AdditionalTools, Item, ListedTool, ToolSearchOutput
from callwright.protocol.tool_lists import ToolList
from callwright.protocol.tools import McpServerTool, ToolChoice, mcp_name
from callwright.tools.catalog import Catalog, Inventory
from callwright.tools.offer import allowed_in_kept_programs
from callwright.tools.tool import Tool
from callwright.tools.toolset import Toolset

T = TypeVar("T")

_FOOTPRINT = attrgetter("footprint")
_SECONDS_PER_ITEM = 20e-6
# For each cache. An entry counts all that it keeps alive, and the three mostly share that.
_CACHED_BYTES = 96 * 2**20


class ToolCache:
    def __init__(self, max_tools: int) -> None:
        self._max_tools = max_tools
        self._toolsets = Memo[Toolset](_CACHED_BYTES, _FOOTPRINT)
        self._inventories = Memo[Inventory](_CACHED_BYTES, _FOOTPRINT)
        self._catalogs = Memo[Catalog](_CACHED_BYTES, _FOOTPRINT)

    def toolset(self, listed: ToolList) -> Toolset:
        return self._toolsets.get(listed, lambda: _built(Toolset.declared, listed, self._max_tools))

    def catalog(
        self,
        declared: Toolset,
        listings: Mapping[str, list[ListedTool]],
        news: Sequence[Item],
        *,
        offers_programs: bool = False,
        choice: ToolChoice | None = None,
    ) -> Catalog:
        """`listings` has the tools of each MCP server, and `news` the items that add others."""
        expect(len(news) * _SECONDS_PER_ITEM)
        parts = [declared]
        for label, listing in listings.items():
            parts.append(self._listed(declared.servers[label][0], listing))
        for item in news:
            if isinstance(item, AdditionalTools):
                parts.append(self._added_by(item))
                _require_declared_servers(parts[-1], declared)
        inventory = self._inventories.get(
            (offers_programs, *parts), lambda: Inventory(parts, offers_programs=offers_programs)
        )
        searches = [item for item in news if isinstance(item, ToolSearchOutput)]
        loaded = tuple(tool for item in searches for tool in self._loaded(item, inventory))
        whole = self._catalogs.get((inventory, loaded), lambda: _built(Catalog, inventory, loaded))
        if (allowed := allowed_in_kept_programs(whole, choice)) is None:
            return whole
        key = inventory, loaded, allowed
        return self._catalogs.get(key, lambda: _built(Catalog, *key))

    def _added_by(self, item: AdditionalTools | ToolSearchOutput) -> Toolset:
        return self.toolset(ToolList(bytes(item.tools), "input.tools"))

    def _listed(self, server: McpServerTool, listing: list[ListedTool]) -> Toolset:
        source = msgspec.json.encode((server.without_secrets(), listing))
        return self._toolsets.get(source, lambda: _built(Toolset.listed, source))

    def _loaded(self, search: ToolSearchOutput, inventory: Inventory) -> Iterator[Tool]:
        """A client's search may define tools. A hosted one only points at declared tools."""
        found = self._added_by(search)
        for key, tool in found.tools.items():
            if search.execution == "client":
                yield tool
            elif key in inventory.tools:
                yield inventory.tools[key]
        for label, (server, _) in found.servers.items():
            if isinstance(server.allowed_tools, list):
                keys = [(None, mcp_name(label, name)) for name in server.allowed_tools]
                yield from (inventory.tools[key] for key in keys if key in inventory.tools)
            else:
                yield from (one for one in inventory.deferred if one.server_label == label)


def _built(build: Callable[..., T], *arguments: object) -> T:
    try:
        with costly("compile the tools", "Send fewer or simpler ones.", "tools"):
            return build(*arguments)
    except RecursionError:
        raise InvalidRequest("A schema is nested too deeply.", param="tools") from None


def _require_declared_servers(added: Toolset, declared: Toolset) -> None:
    for label in added.servers.keys() - declared.servers.keys():
        message = f"The MCP server '{label}' belongs in 'tools', not in an item."
        raise InvalidRequest(message, param="input")
