"""Builds the catalog from a request and its history. Each part is compiled once, then looked up."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from cachetools import LRUCache

from callwright.errors import InvalidRequest
from callwright.protocol.items import AdditionalTools, Item, ListedTool, ToolSearchOutput
from callwright.protocol.tool_lists import ToolList
from callwright.protocol.tools import McpServerTool, ToolChoice, mcp_name
from callwright.tools.catalog import Catalog, Inventory
from callwright.tools.offer import allowed_in_kept_programs
from callwright.tools.tool import Tool
from callwright.tools.toolset import Toolset

T = TypeVar("T")

# Each entry counts all the JSON that it keeps alive, so a request's tools count three times.
_CACHED_SOURCE_BYTES = 32 * 1024 * 1024
_ENTRY_OVERHEAD_BYTES = 8192


class ToolCache:
    def __init__(self, max_tools: int) -> None:
        self._max_tools = max_tools
        self._cache: LRUCache[Hashable, tuple[Any, int]] = LRUCache(
            _CACHED_SOURCE_BYTES, getsizeof=lambda entry: entry[1]
        )

    def toolset(self, listed: ToolList) -> Toolset:
        size = len(listed.source)
        return self._cached(listed, size, lambda: Toolset.declared(listed, self._max_tools))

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
        parts = [declared]
        for label, listing in listings.items():
            parts.append(self._listed(declared.servers[label][0], listing))
        for item in news:
            if isinstance(item, AdditionalTools):
                parts.append(self._added_by(item))
                _require_declared_servers(parts[-1], declared)
        size = sum(part.size for part in parts)
        inventory = self._cached(
            (offers_programs, *parts),
            size,
            lambda: Inventory(parts, offers_programs=offers_programs),
        )
        searches = [item for item in news if isinstance(item, ToolSearchOutput)]
        loaded = tuple(tool for item in searches for tool in self._loaded(item, inventory))
        size += sum(len(item.tools) for item in searches)
        whole = self._cached((inventory, loaded), size, lambda: Catalog(inventory, loaded))
        if (allowed := allowed_in_kept_programs(whole, choice)) is None:
            return whole
        return self._cached((whole, allowed), size, lambda: Catalog(inventory, loaded, allowed))

    def _added_by(self, item: AdditionalTools | ToolSearchOutput) -> Toolset:
        return self.toolset(ToolList(bytes(item.tools), "input.tools"))

    def _listed(self, server: McpServerTool, listing: list[ListedTool]) -> Toolset:
        source = msgspec.json.encode((server.without_secrets(), listing))
        return self._cached(("listed", source), len(source), lambda: Toolset.listed(source))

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

    def _cached(self, key: Hashable, size: int, build: Callable[[], T]) -> T:
        entry: tuple[T, int] | None = self._cache.get(key)
        if entry is None:
            try:
                entry = build(), min(size + _ENTRY_OVERHEAD_BYTES, _CACHED_SOURCE_BYTES // 4)
            except RecursionError:
                raise InvalidRequest("A schema is nested too deeply.", param="tools") from None
            self._cache[key] = entry
        return entry[0]


def _require_declared_servers(added: Toolset, declared: Toolset) -> None:
    for label in added.servers.keys() - declared.servers.keys():
        message = f"The MCP server '{label}' belongs in 'tools', not in an item."
        raise InvalidRequest(message, param="input")
