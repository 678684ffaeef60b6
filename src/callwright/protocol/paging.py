"""Lists of items, as clients page through them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.items import (
    Item,
)


class PageQuery(Struct):
    after: str | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    order: Literal["asc", "desc"] = "desc"


class Page(Struct):
    data: list[Item]
    first_id: str  # Both are empty on an empty page, since the SDK's type has no null here.
    last_id: str
    has_more: bool
    object: str = "list"


def page_of(items: list[Item], query: PageQuery) -> Page:
    ordered = items if query.order == "asc" else items[::-1]
    if query.after is not None:
        ids = [item.id for item in ordered]
        if query.after not in ids:
            raise not_in_list(query.after)
        ordered = ordered[ids.index(query.after) + 1 :]
    return first_page(ordered, query.limit)


def first_page(items: list[Item], limit: int) -> Page:
    data = items[:limit]
    first, last = (data[0].id, data[-1].id) if data else (None, None)
    return Page(data, first or "", last or "", has_more=len(items) > limit)


def not_in_list(after: str) -> InvalidRequest:
    message = f"No item with id '{excerpt(after, 100)}' is in this list."
    return InvalidRequest(message, param="after")
