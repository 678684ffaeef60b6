"""Renders history as chat messages that the strictest template accepts.

There is one system message, first. Roles alternate, and an assistant's calls are followed at once
by their results, in the same order. Earlier messages never depend on later ones, so that the
upstream's prompt cache holds.
"""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from callwright.config.profiles import Profile
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.items import (
    Content,
    FunctionCall,
    FunctionCallOutput,
    InputImage,
    Message,
    images_of,
    text_of,
)
from callwright.protocol.model import HistoryItem, Signature, Thought
from callwright.protocol.surrogates import mended

ChatMessage = dict[str, Any]

_PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
_AN_OBJECT = msgspec.json.Decoder(msgspec.defstruct("AnObject", []))


@dataclass(slots=True)
class _Reply:
    """One turn of the assistant, with the results that its calls got."""

    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    signature: Signature | None = None
    calls: list[FunctionCall] = field(default_factory=list)
    results: dict[str, Content] = field(default_factory=dict)


def render_messages(
    instructions: str | None, history: list[HistoryItem], profile: Profile
) -> list[ChatMessage]:
    system = [instructions] if instructions else []
    renderer = _Renderer(profile)
    for entry in _group(history):
        if isinstance(entry, _Reply):
            renderer.add_reply(entry)
        elif entry.role == "user":
            renderer.add_user(entry.content)
        elif renderer.messages or images_of(entry.content):
            renderer.add_note(entry.content)
        else:
            system.append(text_of(entry.content))
    if not profile.blank_messages:
        for message in renderer.messages:
            if not ("tool_calls" in message or str(message["content"]).strip()):
                message["content"] = "(empty)"
    return _opened("\n\n".join(system), renderer.messages, profile)


def _opened(system: str, messages: list[ChatMessage], profile: Profile) -> list[ChatMessage]:
    starts_with_user = bool(messages) and messages[0]["role"] == "user"
    if system and not profile.system_role:
        content = joined(system, messages.pop(0)["content"]) if starts_with_user else system
        return [{"role": "user", "content": content}, *messages]
    if profile.user_first and not starts_with_user:
        messages.insert(0, {"role": "user", "content": "Begin."})
    return [{"role": "system", "content": system}, *messages] if system else messages


def _group(history: list[HistoryItem]) -> list[Message | _Reply]:
    entries: list[Message | _Reply] = []
    awaited: dict[str, _Reply] = {}
    reply: _Reply | None = None
    for item in history:
        if isinstance(item, FunctionCallOutput):
            awaited.pop(item.call_id).results[item.call_id] = item.output
            reply = None
            continue
        if isinstance(item, Message) and item.role != "assistant":
            entries.append(item)
            reply = None
            continue
        if reply is None:
            entries.append(reply := _Reply())
        if isinstance(item, FunctionCall):
            reply.calls.append(item)
            awaited[item.call_id] = reply
        elif isinstance(item, Thought):
            reply.thoughts.append(item.text)
            reply.signature = item.signature or reply.signature
        else:
            reply.texts.append(text_of(item.content))
    return entries


class _Renderer:
    def __init__(self, profile: Profile) -> None:
        self.messages: list[ChatMessage] = []
        self._profile = profile
        self._ids: set[str] = set()

    def add_user(self, content: Content) -> None:
        rendered = self._content(content)
        last_role = self.messages[-1]["role"] if self.messages else None
        if last_role == "user":
            self.messages[-1]["content"] = joined(self.messages[-1]["content"], rendered)
            return
        if last_role == "tool" and not self._profile.user_after_tool:
            self.messages.append({"role": "assistant", "content": "I have the results."})
        self.messages.append({"role": "user", "content": rendered})

    def add_note(self, content: Content) -> None:
        """A later system or developer message, which many templates take only from the user."""
        self.add_user("[Instructions from the developer]")
        self.add_user(content)

    def add_reply(self, reply: _Reply) -> None:
        if not any(reply.texts) and not reply.calls:
            return
        text = "\n\n".join(reply.texts)
        message: ChatMessage = {"role": "assistant", "content": text}
        self.messages.append(message)
        signature = reply.signature if self._profile.signatures else None
        if signature:
            message |= signature.message
        is_required = self._profile.reasoning_required and reply.calls
        thought = "".join(reply.thoughts) or (" " if is_required else "")
        if thought and self._profile.reasoning_field != "none":
            message[self._profile.reasoning_field] = thought
        if not reply.calls:
            return
        message["tool_calls"] = calls = [self._call(call) for call in reply.calls]
        calls[0] |= (signature and signature.call) or self._profile.unsigned_call
        images: list[InputImage] = []
        for call, rendered in zip(reply.calls, calls, strict=True):
            result = reply.results[call.call_id]
            shown = images_of(result)
            images += shown
            content = text_of(result) or ("The result is the image below." if shown else "")
            self.messages.append(
                {"role": "tool", "tool_call_id": rendered["id"], "content": content}
            )
        if images:  # A tool message can hold only text.
            self.add_user([*images])

    def _call(self, call: FunctionCall) -> ChatMessage:
        function = {"name": call.name, "arguments": _parsable(call.arguments)}
        return {"id": self._id(call), "type": "function", "function": function}

    def _id(self, call: FunctionCall) -> str:
        style, call_id = self._profile.call_ids, call.call_id
        if style == "numbered":
            call_id = f"functions.{call.name}:{len(self._ids)}"
        elif style != "any" or call_id in self._ids or not _PORTABLE_ID.fullmatch(call_id):
            call_id = hashlib.sha256(f"{len(self._ids)} {call_id}".encode()).hexdigest()[:9]
        self._ids.add(call_id)
        return call_id

    def _content(self, content: Content) -> str | list[ChatMessage]:
        if isinstance(content, str) or not images_of(content):
            return text_of(content)
        return [
            {"type": "image_url", "image_url": _image(part)}
            if isinstance(part, InputImage)
            else {"type": "text", "text": text_of([part])}
            for part in content
        ]


def _parsable(arguments: str) -> str:
    """Servers parse past arguments, and refuse the request if they fail."""
    try:
        _AN_OBJECT.decode(arguments)
    except DECODE_FAULTS:
        whole = mended(arguments)
        return "{}" if whole == arguments else _parsable(whole)
    return arguments


def _image(image: InputImage) -> ChatMessage:
    detail = {"detail": image.detail} if image.detail in ("low", "high") else {}
    return {"url": image.image_url} | detail


def joined(first: str | list[ChatMessage], second: str | list[ChatMessage]) -> Any:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [
        part
        for content in (first, second)
        for part in ([{"type": "text", "text": content}] if isinstance(content, str) else content)
    ]
