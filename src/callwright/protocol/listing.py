"""Items as they are listed: with all that a request may leave out filled in."""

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
