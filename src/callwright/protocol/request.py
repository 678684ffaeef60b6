"""The request to create a response. Unknown fields are ignored; known ones are never."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from callwright.errors import InvalidRequest, unsupported
from callwright.protocol.decoding import DECODE_FAULTS, decode, explain
from callwright.protocol.items import InputImage, Item, Message, Tagged, ToolOutput
from callwright.protocol.tools import FreeText, JsonSchema, ToolChoice

Metadata = Annotated[
    dict[Annotated[str, Meta(max_length=64)], Annotated[str, Meta(max_length=512)]],
    Meta(max_length=16),
]
Penalty = Annotated[float, Meta(ge=-2, le=2)]


class JsonObjectFormat(Tagged, tag="json_object"):
    pass


class JsonSchemaFormat(Tagged, tag="json_schema"):
    name: str
    schema: JsonSchema
    description: str | None = None
    strict: bool | None = None


JsonFormat = JsonObjectFormat | JsonSchemaFormat


class TextOptions(Struct, omit_defaults=True):
    format: FreeText | JsonFormat | None = None
    verbosity: str | None = None


class ReasoningOptions(Struct):
    effort: str | None = None
    summary: str | None = None


class Request(Struct):
    model: Annotated[str, Meta(min_length=1, max_length=512)]
    input: str | list[Raw] | None = None
    instructions: str | None = None
    previous_response_id: str | None = None
    # Left as bytes: they are the key under which a compiled catalog is cached.
    tools: Raw = Raw(b"null")
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions | None = None
    reasoning: ReasoningOptions | None = None
    max_output_tokens: Annotated[int, Meta(ge=1)] | None = None
    max_tool_calls: Annotated[int, Meta(ge=0)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    stream: bool | None = None
    store: bool | None = None
    include: list[str] | None = None
    metadata: Metadata | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None
    user: str | None = None
    background: bool | None = None
    conversation: Any = None
    context_management: Any = None
    moderation: Any = None
    prompt: Any = None
    top_logprobs: int | None = None
    truncation: str | None = None

    @property
    def json_format(self) -> JsonFormat | None:
        wanted = self.text and self.text.format
        return wanted if isinstance(wanted, JsonFormat) else None


_UNSUPPORTED = (
    "background",
    "conversation",
    "context_management",
    "moderation",
    "prompt",
    "top_logprobs",
)
_REQUEST = msgspec.json.Decoder(Request)
_ITEM = msgspec.json.Decoder[Item](Item)
_MESSAGE = msgspec.json.Decoder(Message)


def decode_request(body: bytes) -> Request:
    request = decode(_REQUEST, body)
    for name in _UNSUPPORTED:
        if getattr(request, name):
            raise unsupported(f"'{name}'", name)
    if request.truncation not in (None, "disabled"):
        raise unsupported(f"truncation '{request.truncation}'", "truncation")
    return request


def decode_input(source: str | list[Raw] | None) -> list[Item]:
    if isinstance(source, str):
        return [Message(role="user", content=source)]
    items = []
    for index, raw in enumerate(source or ()):
        try:
            item = _ITEM.decode(raw)
        except DECODE_FAULTS as fault:
            if str(fault) != "Object missing required field `type`":
                raise explain(fault, f"input[{index}]") from None
            item = decode(_MESSAGE, raw, f"input[{index}]")
        _require_image_urls(item, index)
        items.append(item)
    return items


def _require_image_urls(item: Item, index: int) -> None:
    if isinstance(item, Message):
        content = item.content
    elif isinstance(item, ToolOutput):
        content = item.output
    else:
        return
    if isinstance(content, list):
        for part in content:
            if isinstance(part, InputImage) and not part.image_url:
                message = "An image needs an 'image_url': Callwright stores no files."
                raise InvalidRequest(message, param=f"input[{index}]")
