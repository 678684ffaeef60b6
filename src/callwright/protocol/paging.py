"""Lists of items, as clients page through them."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from callwright.errors import InvalidRequest
from callwright.protocol.decoding import explain
from callwright.protocol.ids import item_id
from callwright.protocol.items import InputText, Item, Message, OutputText, ToolCall, ToolOutput


class PageQuery(Struct):
    after: str | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    order: Literal["asc", "desc"] = "desc"


class Page(Struct):
    data: list[Item]
    first_id: str | None
    last_id: str | None
    has_more: bool
    object: str = "list"


def page_query(parameters: Mapping[str, str]) -> PageQuery:
    try:
        return msgspec.convert(dict(parameters), PageQuery, strict=False)
    except msgspec.ValidationError as fault:
        raise explain(fault, "") from None


def page_of(items: list[Item], query: PageQuery) -> Page:
    ordered = items if query.order == "asc" else items[::-1]
    start = 0
    if query.after is not None:
        ids = [item.id for item in ordered]
        if query.after not in ids:
            raise InvalidRequest(f"No item with id '{query.after}' is in this list.", param="after")
        start = ids.index(query.after) + 1
    data = ordered[start : start + query.limit]
    first, last = (data[0].id, data[-1].id) if data else (None, None)
    return Page(data, first, last, has_more=start + query.limit < len(ordered))


def spell_out(inputs: list[Item], response_id: str) -> list[Item]:
    """Fills in what a request may leave out and a listed item must have."""
    for index, item in enumerate(inputs):
        item.id = item.id or item_id(item.id_prefix, response_id, f"i{index}")
        if isinstance(item, Message | ToolCall | ToolOutput):
            item.status = item.status or "completed"
        if isinstance(item, Message) and isinstance(item.content, str):
            part = OutputText if item.role == "assistant" else InputText
            item.content = [part(item.content)]
    return inputs
