"""Turns the messages of Chat Completions into items."""

from itertools import takewhile
from typing import Any, Literal

from msgspec import Struct

from callwright.frontends import attachments, call_ids
from callwright.protocol.decoding import missing_parameter
from callwright.protocol.encoding import encode
from callwright.protocol.items import (
    Content,
    CustomToolCall,
    FunctionCall,
    FunctionCallOutput,
    InputFile,
    InputImage,
    InputText,
    Item,
    Message,
    Part,
    Reasoning,
    ReasoningText,
    Refusal,
    Tagged,
    images_of,
    text_of,
)


class _Text(Tagged, tag="text"):
    text: str


class _Url(Struct):
    url: str
    detail: str | None = None


class _Image(Tagged, tag="image_url"):
    image_url: _Url | str


class _File(Tagged, tag="file"):
    file: InputFile


class _Audio(Tagged, tag="input_audio"):
    pass


class _Video(Tagged, tag="video_url"):
    pass


_Part = _Text | Refusal | _Image | _File | _Audio | _Video


class _Called(Struct):
    name: str
    arguments: str | dict[str, Any] | None = None
    input: str = ""


class _Call(Struct):
    id: str
    function: _Called | None = None
    custom: _Called | None = None


class ChatMessage(Struct, gc=False):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    encrypted_reasoning: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


def history_of(messages: list[ChatMessage]) -> tuple[str | None, list[Item]]:
    """The instructions that open the messages, and the items after them."""
    items: list[Item] = []
    for index, message in enumerate(messages):
        at = f"messages[{index}]"
        is_question = index == len(messages) - 1 and message.role != "tool"
        content = _content(message, at, refuses=is_question)
        if message.role == "assistant":
            items += _reply(message, content, at)
        elif message.role != "tool":
            items.append(Message(message.role, content))
        elif message.tool_call_id is None:
            raise missing_parameter(f"{at}.tool_call_id")
        else:
            items.append(FunctionCallOutput(content, call_id=call_ids.read(message.tool_call_id)))
    opening = list(takewhile(lambda text: text is not None, map(_instruction, items)))
    return "\n\n".join(filter(None, opening)) or None, items[len(opening) :]


def _instruction(item: Item) -> str | None:
    if isinstance(item, Message) and item.role in ("system", "developer"):
        return None if images_of(item.content) else text_of(item.content)
    return None


def _reply(message: ChatMessage, content: Content, at: str) -> list[Item]:
    items: list[Item] = []
    if thought := message.reasoning_content or message.reasoning:
        items.append(Reasoning([], [ReasoningText(thought)]))
    if content:
        items.append(Message("assistant", content))
    if message.refusal:
        items.append(Message("assistant", [Refusal(message.refusal)]))
    if message.encrypted_reasoning:
        items.append(Reasoning([], encrypted_content=message.encrypted_reasoning))
    for index, call in enumerate(message.tool_calls or ()):
        call_id = call_ids.read(call.id)
        if call.function:
            given = call.function.arguments or "{}"
            arguments = given if isinstance(given, str) else encode(given)
            items.append(FunctionCall(arguments, call.function.name, call_id=call_id))
        elif call.custom:
            items.append(CustomToolCall(call.custom.input, call.custom.name, call_id=call_id))
        else:
            raise missing_parameter(f"{at}.tool_calls[{index}].function")
    return items


def _content(message: ChatMessage, at: str, *, refuses: bool) -> Content:
    if not isinstance(message.content, list):
        return message.content or ""
    return [
        _part(part, f"{at}.content[{index}]", message.role, refuses=refuses)
        for index, part in enumerate(message.content)
    ]


def _part(part: _Part, at: str, role: str, *, refuses: bool) -> Part:
    match part:
        case _Text():
            return InputText(part.text)
        case Refusal():
            return part
        case _Image(given):
            url = _Url(given) if isinstance(given, str) else given
            return attachments.shown(InputImage(url.url, url.detail), at, role, refuses=refuses)
        case _File():
            return attachments.shown(part.file, at, role, refuses=refuses)
    return attachments.left_out(attachments.NO_RECORDINGS, at, refuses=refuses)
