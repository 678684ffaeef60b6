"""Lists of items, as clients page through them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.ids import item_id
from callwright.protocol.items import (
    CustomToolCallOutput,
    FunctionCallOutput,
    InputFile,
    InputImage,
    InputText,
    Item,
    Message,
    OutputText,
    Part,
    Refusal,
    ToolCall,
    ToolOutput,
    parts_of,
    text_of,
)

_Result = FunctionCallOutput | CustomToolCallOutput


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


def spell_out(inputs: list[Item], response_id: str) -> list[Item]:
    """Fills in what a request may leave out and a listed item must have."""
    for index, item in enumerate(inputs):
        item.id = item.id or item_id(item.id_prefix, response_id, f"i{index}")
        if isinstance(item, Message | ToolCall | ToolOutput):
            item.status = item.status or "completed"
        if isinstance(item, Message):
            item.content = [_as_listed(part, item.role) for part in parts_of(item.content)]
        elif isinstance(item, _Result) and not isinstance(item.output, str):
            item.output = [_as_listed(part, "tool") for part in item.output]
    return inputs


def _as_listed(part: Part, role: str) -> Part:
    """Clients mix up the parts of input and of output, and leave nulls in them."""
    if isinstance(part, InputImage):
        return InputImage(part.image_url, part.detail or "auto")
    if role != "assistant":
        return part if isinstance(part, InputText | InputFile) else InputText(text_of([part]))
    if isinstance(part, OutputText):
        return OutputText(part.text, part.annotations or [], part.logprobs or [])
    return part if isinstance(part, Refusal) else OutputText(part.text)
