"""Finds the stored response that wrote each item of a history, however a client has kept it."""

from collections.abc import Iterable
from itertools import groupby

from callwright.protocol import items
from callwright.protocol.ids import output_place_in
from callwright.protocol.items import Item
from callwright.store.entry import Entry
from callwright.store.summaries import awaited_call_id


def written_by(entry: Entry) -> list[tuple[int, Item]]:
    """Its output with its kept programs in their places, each item after its place."""
    written = [*entry.response.output, *entry.timeline.hidden]
    placed = [((output_place_in(item.id or "") or ("", 0))[1], item) for item in written]
    return sorted(placed, key=lambda pair: pair[0])


def authors_of(history: list[Item], stored: Iterable[Entry]) -> list[Entry | None]:
    """By an item's id, or else by its call's. Words with neither belong to the call beside them."""
    by_id = {entry.response.id: entry for entry in stored}
    by_call = {
        key: entry
        for entry in by_id.values()
        for item in entry.response.output
        if (key := _call_key(item))
    }

    def named_by(item: Item) -> Entry | None:
        place, key = output_place_in(item.id or ""), _call_key(item)
        return by_id.get(place[0]) if place else key and by_call.get(key)

    authors: list[Entry | None] = []
    for _, together in groupby(history, key=_is_the_clients):
        reply = [(item, named_by(item)) for item in together]
        first = next((author for _, author in reply if author), None)
        authors += [first if _is_nameless_talk(item) else author for item, author in reply]
    return authors


def _call_key(item: Item) -> tuple[str, str] | None:
    if isinstance(item, items.Program | items.ProgramOutput):
        return item.type, item.call_id
    return ("call", call_id) if (call_id := awaited_call_id(item)) else None


def _is_the_clients(item: Item) -> bool:
    if isinstance(item, items.Message):
        return item.role != "assistant"
    return isinstance(item, items.ToolOutput | items.McpApprovalResponse)


def _is_nameless_talk(item: Item) -> bool:
    is_talk = isinstance(item, items.Message | items.Reasoning) and not _is_the_clients(item)
    return is_talk and not output_place_in(item.id or "")
